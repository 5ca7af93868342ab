package dev.berth.worker.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.worker.config.Home;
import dev.berth.worker.config.Membership;
import dev.berth.worker.config.RootFiles;
import dev.berth.worker.temporal.Pipe;
import java.io.IOException;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.channels.Channels;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.PublicKey;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A real gateway and real TLS, in front of a server that echoes. */
@Timeout(120)
final class GatewayTest {
  private static final Duration YEAR = Duration.ofDays(365);
  private static final Duration HOUR = Duration.ofHours(1);
  private static final String SPENT = "has been used or has expired";

  private final FakeRecords records = new FakeRecords();
  private final AtomicInteger reached = new AtomicInteger();

  @TempDir Path homes;
  private volatile Instant now = Instant.now();
  private Address address;
  private Membership membership;
  private Authority authority;
  private Gateway gateway;

  @BeforeEach
  void found() throws IOException {
    try (ServerSocket free = new ServerSocket(0)) {
      address = new Address("127.0.0.1", free.getLocalPort());
    }
    membership = Authority.establish(home("first"), "first", address, YEAR, now);
    authority = new Authority(home("first"), membership, YEAR, records, () -> now);
    gateway = new Gateway(home("first"), address.port(), authority, this::echo);
    gateway.listen();
  }

  @AfterEach
  void close() throws IOException {
    gateway.close();
  }

  @Test
  void aTokenLetsOneOfManyInAndStaysSpentAfterARestart() throws Exception {
    Token token = Token.parse(authority.token(HOUR).text());
    List<Callable<Credentials>> racers =
        IntStream.range(0, 6)
            .<Callable<Credentials>>mapToObj(i -> () -> GatewayClient.join(token, "n" + i))
            .toList();

    try (ExecutorService threads = Executors.newCachedThreadPool()) {
      assertThat(threads.invokeAll(racers))
          .filteredOn(racer -> racer.state() == Future.State.FAILED)
          .hasSize(5)
          .allSatisfy(racer -> assertThat(racer.exceptionNow()).hasMessageContaining(SPENT));
    }
    Authority next = new Authority(home("first"), membership, YEAR, records, () -> now);
    assertThat(next.members()).hasSize(1);
    assertThatThrownBy(() -> next.roster().checkToken(token.secret(), now))
        .hasMessageContaining(SPENT);
  }

  @Test
  void aTokenExpiresAndIsNotStored() throws IOException {
    Token token = authority.token(HOUR);
    assertThat(home("first").cluster().resolve("roster.json"))
        .content()
        .doesNotContain(token.secret());

    now = now.plus(HOUR);

    assertThatThrownBy(() -> GatewayClient.join(token, "late")).hasMessageContaining(SPENT);
  }

  @Test
  void aTokensSecretGoesOnlyToItsOwnClustersGateway() throws IOException {
    Token token = authority.token(HOUR);
    Token foreign = new Token(address, Certificates.newAuthority(now).pin(), token.secret());
    assertThatThrownBy(() -> GatewayClient.join(foreign, "n"))
        .hasMessageContaining("belongs to another cluster");

    // A member has a certificate from the right authority, but not one for a gateway.
    RootFiles.write(Credentials.file(home("first")), Credentials.of(join("member").home()));

    assertThatThrownBy(() -> GatewayClient.join(token, "n")).hasMessageContaining("not trusted");
    authority.roster().checkToken(token.secret(), now);
  }

  @Test
  void onlyAMembersValidCertificateLeadsToTemporal() throws IOException {
    GatewayClient member = join("member");
    Credentials own = Credentials.of(member.home());
    PublicKey key = Keys.certificate(own.certificate()).getPublicKey();
    Credentials other = Certificates.newAuthority(now);
    Credentials forged =
        new Credentials(
            own.key(),
            new Certificates(other, YEAR).forClient("member", key, now),
            own.authority());
    now = now.minus(YEAR.multipliedBy(2));
    Credentials expired = new Credentials(own.key(), member.renew(), own.authority());

    for (Credentials shown : new Credentials[] {null, forged, expired, authority.certify("old")}) {
      assertThatThrownBy(
              () -> {
                try (Socket socket = new Socket(address.host(), address.port())) {
                  Pipe pipe = Tls.pipe(Tls.asClient(socket, shown, own.pin()), socket);
                  Request.send(pipe, Request.of(Request.Kind.TUNNEL));
                  Request.receive(pipe, Request.Answer.class).orThrow();
                }
              })
          .as("%s", shown)
          .isInstanceOf(Exception.class);
    }

    assertThat(reached).hasValue(0);
    assertThat(echoes(member.tunnel())).isTrue();
  }

  @Test
  void removalFromAnyNodeClosesConnectionsAndOutlastsTheNamesNextHolder() throws IOException {
    GatewayClient kept = join("kept");
    GatewayClient removed = join("removed");
    records.put("removed", "host", 1, true);
    try (Pipe keptOpen = kept.tunnel();
        Pipe open = removed.tunnel()) {
      assertThat(echoes(open)).isTrue();

      kept.remove("removed");

      assertThat(echoes(open)).isFalse();
      assertThat(echoes(keptOpen)).isTrue();
    }
    assertThat(records.find("removed")).isEmpty();
    GatewayClient.join(authority.token(HOUR), "removed");
    assertThatThrownBy(removed::tunnel).hasMessageContaining("has been removed");
    assertThatThrownBy(removed::renew).hasMessageContaining("has been removed");
    assertThatThrownBy(() -> removed.remove("kept")).hasMessageContaining("has been removed");
    assertThatThrownBy(() -> kept.remove("first")).hasMessageContaining("cannot be removed");
    assertThatThrownBy(() -> kept.remove("nobody")).hasMessageContaining("no such node");
  }

  @Test
  void aClientCannotActAsANode() throws IOException {
    join("node");
    RootFiles.write(Credentials.file(home("client")), authority.certify("client"));
    GatewayClient client = new GatewayClient(home("client"), address);

    assertThatThrownBy(() -> client.remove("node")).hasMessageContaining("only a node");
    assertThatThrownBy(() -> authority.certify("node")).hasMessageContaining("a node's name");
    assertThatThrownBy(() -> authority.revoke("node")).hasMessageContaining("no client");
    authority.revoke("client");
    assertThat(authority.members()).extracting(Roster.Member::name).containsExactly("node");
  }

  @Test
  void aNameIsRefusedUntilItsHolderIsSilentAndTheTokenStaysGood() throws IOException {
    GatewayClient holder = join("gpu");
    Token token = authority.token(HOUR);
    assertThatThrownBy(() -> GatewayClient.join(token, "first")).hasMessageContaining("in use");
    assertThatThrownBy(() -> GatewayClient.join(token, "a/b")).hasMessageContaining("not allowed");
    assertThatThrownBy(() -> GatewayClient.join(token, "gpu"))
        .as("before the holder's first report")
        .hasMessageContaining("in use");
    records.put("gpu", "host", 1, true);
    now = now.plus(HOUR.dividedBy(2));
    assertThatThrownBy(() -> GatewayClient.join(token, "gpu")).hasMessageContaining("in use");

    records.put("gpu", "host", 1, false);
    GatewayClient.join(token, "gpu");

    assertThatThrownBy(holder::tunnel).hasMessageContaining("has been removed");
  }

  @Test
  void certificatesRenewAfterAThirdOfTheirLifeAndConnectionsGoOn() throws IOException {
    now = now.minus(Duration.ofDays(130));
    GatewayClient member = join("member");
    RootFiles.write(
        Credentials.file(home("first")),
        new Credentials(
            Credentials.of(home("first")).key(),
            authority.renew(),
            Credentials.of(home("first")).authority()));
    Instant expiry = Credentials.of(member.home()).expiresAt();
    List<Renewal> renewals =
        List.of(
            new Renewal(member.home(), member, () -> now),
            new Renewal(home("first"), authority, () -> now));
    try (Pipe open = member.tunnel()) {
      for (int days : new int[] {120, 10}) {
        assertThat(Credentials.of(member.home()).expiresAt()).isEqualTo(expiry);
        now = now.plus(Duration.ofDays(days));
        for (Renewal renewal : renewals) {
          renewal.renewIfDue();
        }
      }

      for (Home home : List.of(member.home(), home("first"))) {
        assertThat(Credentials.of(home).expiresAt()).isEqualTo(expiry.plus(Duration.ofDays(130)));
        assertThat(Files.getPosixFilePermissions(Credentials.file(home)))
            .isEqualTo(PosixFilePermissions.fromString("rw-------"));
      }
      assertThat(echoes(open)).isTrue();
      assertThat(echoes(member.tunnel())).isTrue();
    }
    authority.remove("member");
    now = now.plus(Duration.ofDays(130));
    renewals.getFirst().renewIfDue();
    assertThat(renewals.getFirst().trouble()).get().asString().contains("has been removed");
  }

  @Test
  void idleCallersKeepNoMemberOut() throws IOException {
    GatewayClient member = join("member");
    List<Socket> idle = new ArrayList<>();
    try (Pipe open = member.tunnel()) {
      assertThat(echoes(open)).isTrue();
      for (int i = 0; i < 100; i++) {
        idle.add(new Socket(address.host(), address.port()));
      }

      assertThat(echoes(member.tunnel())).isTrue();
      assertThat(echoes(open)).isTrue();
      assertThat(idle.getFirst().getInputStream().read()).isEqualTo(-1);
    } finally {
      for (Socket socket : idle) {
        socket.close();
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "gpu 1", "gpu:0", "gpu:65536", "::1", "http://gpu", "-gpu", "a\nb"})
  void refusesABadAddress(String text) {
    assertThatThrownBy(() -> Address.parse(text)).hasMessageContaining("is not HOST");
  }

  @Test
  void aTokenCarriesAnyAddressAndIsRefusedWhenCutShort() {
    for (String text : List.of("gpu-1.example.org:7443", "[fd00::1]:1", "10.0.0.1:65535")) {
      String token = Token.create(Address.parse(text), "p".repeat(43)).text();

      assertThat(Token.parse(token + "\n").address()).hasToString(text);
      assertThatThrownBy(() -> Token.parse(token.substring(0, token.length() - 1)))
          .hasMessageContaining("not a whole token");
    }
  }

  private GatewayClient join(String name) throws IOException {
    RootFiles.write(Credentials.file(home(name)), GatewayClient.join(authority.token(HOUR), name));
    return new GatewayClient(home(name), address);
  }

  private Home home(String name) {
    return Home.at(homes.resolve(name));
  }

  private Pipe echo() throws IOException {
    reached.incrementAndGet();
    java.nio.channels.Pipe loop = java.nio.channels.Pipe.open();
    return new Pipe(
        Channels.newInputStream(loop.source()), Channels.newOutputStream(loop.sink()), loop.sink());
  }

  private static boolean echoes(Pipe pipe) {
    try {
      pipe.out().write(42);
      return pipe.in().read() == 42;
    } catch (IOException closed) {
      return false;
    }
  }
}
