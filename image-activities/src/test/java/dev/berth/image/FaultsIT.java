package dev.berth.image;

import static dev.berth.model.BerthException.Kind.FORBIDDEN;
import static dev.berth.model.BerthException.Kind.INVALID;
import static dev.berth.model.BerthException.Kind.UNAVAILABLE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.berth.image.format.Digests;
import dev.berth.image.format.Tasks;
import dev.berth.image.registry.Progress;
import dev.berth.image.registry.Requester;
import dev.berth.image.store.Image;
import dev.berth.linux.Directories;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Pulls from a registry that misbehaves, and pulls that are shared, stopped or killed. */
class FaultsIT extends StoreFixture {
  private static final byte[] LOWER = Tar.noise("lower", 100_000);
  private static final byte[] UPPER = Tar.noise("upper", 200_000);
  private static final String BLOB = Digests.of(UPPER);
  private static final int PART = 50_000;

  private final ExecutorService callers = Executors.newCachedThreadPool();
  private Proxy proxy;
  private String reference;

  @BeforeEach
  void startProxy() throws Exception {
    CraftedImage.of(LOWER, UPPER, LOWER).push("faults");
    proxy = new Proxy(Registries.open());
    reference = proxy.host() + "/faults";
  }

  @AfterEach
  void stopProxy() {
    callers.shutdownNow();
    if (proxy != null) {
      proxy.close();
    }
  }

  @Test
  void refusesALayerWithTheWrongBytes() {
    proxy.spoil(BLOB, 1, Proxy.send(body -> new byte[body.length]));
    assertRefused(() -> pull(reference), INVALID, "has the wrong digest");
    proxy.spoil(BLOB, 1, Proxy.send(body -> Arrays.copyOf(body, body.length + 1)));
    assertRefused(() -> pull(reference), INVALID, "longer than its manifest says");
    assertStoreIsEmpty();
  }

  @Test
  void refusesABadManifest() {
    proxy.spoil("manifests", 1, Proxy.send(body -> "{}".getBytes(UTF_8)));
    assertRefused(() -> pull(reference + "@" + BLOB), INVALID, "the manifest has the wrong digest");
    proxy.spoil("manifests", 1, Proxy.send(body -> new byte[5 * MEBIBYTE]));
    assertRefused(() -> pull(reference), INVALID, "larger than the limit of 4 MiB");
    proxy.spoil("manifests", 1, Proxy.send(body -> "<html>".getBytes(UTF_8)));
    assertRefused(() -> pull(reference), INVALID, "not valid JSON");
    proxy.spoil("manifests", 1, Proxy.status(302, "Location", "file:///nothing"));
    assertRefused(() -> pull(reference), INVALID, "is not an HTTP address");
    proxy.spoil("manifests", 1, Proxy.status(400, "Content-Type", "application/json"));
    assertRefused(() -> pull(reference), INVALID, "refused to send the manifest (HTTP 400");
    proxy.spoil("manifests", 99, Proxy.status(302, "Location", "latest"));
    assertRefused(() -> pull(reference), INVALID, "redirected more than");
    assertStoreIsEmpty();
  }

  @Test
  void goesOnAfterEveryLostConnectionThatBroughtSomething() throws Exception {
    proxy.spoil(BLOB, 7, Proxy.hangUpAfter(1000));
    assertComplete(pull(reference));
    assertThat(proxy.requests(BLOB))
        .hasSize(8)
        .last()
        .extracting(Proxy.Request::range)
        .isEqualTo("bytes=7000-");
  }

  @Test
  void startsAgainIfTheRegistryIgnoresRanges() throws Exception {
    proxy.spoil(BLOB, 1, Proxy.hangUpAfter(PART));
    proxy.spoil(BLOB, 1, Proxy.send(body -> UPPER));
    assertComplete(pull(reference));
  }

  @Test
  void givesUpOnALayerThatIsAlwaysShort() {
    proxy.spoil(BLOB, 99, Proxy.send(body -> Arrays.copyOf(UPPER, PART)));
    assertRefused(() -> pull(reference), UNAVAILABLE, "ended after 50000 of");
  }

  @Test
  void retriesAStallAndGivesUpOnALastingOne() throws Exception {
    reopen(1L << 30, Duration.ofMillis(250));
    proxy.spoil(BLOB, 1, Proxy.stallAfter(PART));
    assertComplete(pull(reference));
    proxy.spoil("manifests", 99, (exchange, body) -> new CountDownLatch(1).await());
    assertRefused(() -> pull(reference), UNAVAILABLE, "failed 5 times in a row: it stalled");
  }

  @Test
  void waitsAsLongAsARateLimitAsks() throws Exception {
    proxy.spoil("manifests", 1, Proxy.status(429, "Retry-After", "1"));
    proxy.spoil(BLOB, 2, Proxy.status(503, "Server", "busy"));
    Instant start = Instant.now();
    assertComplete(pull(reference));
    assertThat(Instant.now()).isAfter(start.plusSeconds(1));
    proxy.spoil("manifests", 1, Proxy.status(429, "Retry-After", "3600"));
    assertRefused(
        () -> pull(reference),
        UNAVAILABLE,
        "asks to wait 3600 seconds: rate limit reached, HTTP 429 'not now'");
  }

  @Test
  void doesNotRetryARefusal() {
    proxy.spoil(BLOB, 99, Proxy.status(403, "Server", "strict"));
    assertRefused(() -> pull(reference), FORBIDDEN, "HTTP 403 'not now'");
    assertThat(proxy.requests(BLOB)).hasSize(1);
    assertStoreIsEmpty();
  }

  @Test
  void saysWhenNothingListens() throws Exception {
    // Bound, so that the port stays the test's own, but not listening.
    try (Socket closed = new Socket()) {
      closed.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
      assertRefused(
          () -> pull("127.0.0.1:" + closed.getLocalPort() + "/a"),
          UNAVAILABLE,
          "Connection refused");
    }
  }

  @Test
  void fetchesInParallelAndOnceForAllCallers() throws Exception {
    CountDownLatch gate = new CountDownLatch(1);
    proxy.spoil(Digests.of(LOWER), 1, Proxy.pauseAfter(0, gate));
    List<Future<Image>> pulls = new ArrayList<>();
    for (long uid : List.of(ALICE, ALICE, BOB)) {
      pulls.add(pullUntil(uid, UPPER.length));
    }
    gate.countDown();
    for (Future<Image> pull : pulls) {
      assertComplete(pull.get());
    }
    assertThat(proxy.requests(Digests.of(LOWER))).hasSize(1);
    assertThat(proxy.requests(BLOB)).hasSize(1);
  }

  @Test
  void unpacksALayerWhileTheOneBelowStillDownloadsButStoresItAfter() throws Exception {
    byte[] lower = new Tar().directory("real").link("link", "real").bytes();
    byte[] upper = new Tar().file("link/file", "through the link").bytes();
    CraftedImage.of(lower, upper).push("early");
    CountDownLatch gate = new CountDownLatch(1);
    proxy.spoil(Digests.of(lower), 1, Proxy.pauseAfter(1, gate));
    List<Progress> reports = new ArrayList<>();

    Image image =
        store.pull(
            proxy.host() + "/early",
            new Requester(ALICE, null),
            progress -> {
              reports.add(progress);
              if (progress.unpackedBytes() == upper.length && gate.getCount() > 0) {
                assertThat(store.usedBytes()).isZero();
                gate.countDown();
              }
            });

    assertThat(gate.getCount()).isZero();
    assertThat(read(image, "real/file")).isEqualTo("through the link");
    assertThat(reports.getLast().unpackedBytes()).isEqualTo(lower.length + upper.length);
  }

  @Test
  void reportsProgressToTheEnd() throws Exception {
    List<Progress> reports = new ArrayList<>();
    store.pull(reference, new Requester(ALICE, null), reports::add);
    long total = 2L * LOWER.length + UPPER.length;
    assertThat(reports).last().isEqualTo(new Progress(total, total, total));
  }

  @Test
  void anInterruptedCallerLeavesAndAnotherGoesOn() throws Exception {
    proxy.spoil(BLOB, 1, Proxy.stallAfter(PART));
    Future<Image> first = pullUntil(ALICE, 2L * LOWER.length + PART);
    Future<Image> second = pullUntil(BOB, 2L * LOWER.length + PART);
    first.cancel(true);
    assertComplete(second.get(10, TimeUnit.SECONDS)); // The stall alone would last 30.
    assertThat(proxy.requests(BLOB))
        .extracting(Proxy.Request::range)
        .containsExactly(null, "bytes=" + PART + "-");
    callers.shutdown();
    assertThat(callers.awaitTermination(10, TimeUnit.SECONDS)).isTrue();
    assertThat(store.list(ALICE)).isEmpty();
  }

  @Test
  void closingTheStoreEndsAStalledPull() throws Exception {
    proxy.spoil(BLOB, 1, Proxy.stallAfter(PART));
    Future<Image> pull = pullUntil(ALICE, 2L * LOWER.length + PART);
    reopen(1L << 30);
    assertRefused(() -> Tasks.result(pull), UNAVAILABLE, "cannot pull");
    assertComplete(pull(reference));
    assertThat(proxy.requests(BLOB).get(1).range()).isEqualTo("bytes=" + PART + "-");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void goesOnAfterKillNine(boolean partIsSpoilt) throws Exception {
    store.close();
    proxy.spoil(BLOB, 1, Proxy.stallAfter(PART));
    Process process = new ProcessBuilder(PullProcess.command("64m", directory, reference)).start();
    try {
      await()
          .atMost(Duration.ofSeconds(30))
          .ignoreExceptions()
          .until(() ->
              Files.size(part()) == PART
                  && !Directories.list(directory.resolve("layers")).isEmpty());
    } finally {
      process.destroyForcibly().waitFor();
    }
    if (partIsSpoilt) {
      Files.write(part(), new byte[PART]);
    }
    reopen(1L << 30);
    assertThat(store.list(0)).isEmpty();
    assertComplete(pull(reference));
    assertThat(proxy.requests(BLOB).get(1).range()).isEqualTo("bytes=" + PART + "-");
    assertThat(directory.resolve("downloads")).isEmptyDirectory();
  }

  private Path part() throws IOException {
    return Directories.list(directory.resolve("downloads"))
        .get(0)
        .resolve(Digests.hex(BLOB) + "-" + UPPER.length);
  }

  /** Starts a pull, and returns once it reports that many bytes. */
  private Future<Image> pullUntil(long uid, long downloaded) throws InterruptedException {
    CountDownLatch reached = new CountDownLatch(1);
    Future<Image> pull =
        callers.submit(() ->
            store.pull(
                reference,
                new Requester(uid, null),
                progress -> {
                  if (progress.downloadedBytes() >= downloaded) {
                    reached.countDown();
                  }
                }));
    assertThat(reached.await(20, TimeUnit.SECONDS)).isTrue();
    return pull;
  }

  private void assertComplete(Image image) {
    assertThat(store.readFile(image, "upper").orElseThrow())
        .isEqualTo(Arrays.copyOfRange(UPPER, 512, 512 + 200_000));
    assertThat(image.lowerDirectories()).hasSize(3);
  }
}
