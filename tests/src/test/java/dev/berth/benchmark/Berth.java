package dev.berth.benchmark;

import static dev.berth.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.model.ImageStatus;
import dev.berth.model.State;
import dev.berth.model.Status;
import dev.berth.testing.Api;
import dev.berth.testing.Busybox;
import dev.berth.testing.TestNode;
import java.io.InputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.Statement;
import java.time.Instant;
import java.util.List;
import java.util.Map;

/** A node with the default Temporal, its state on disk and the busybox image, and its local API. */
final class Berth implements Contender, AutoCloseable {
  static final int LINE_BYTES = 100;

  final TestNode node;
  final Api api;
  final TemporalClient temporal;

  Berth(String... flags) throws Exception {
    Path image = Busybox.archive();
    node = new TestNode(flags).in(Part.newDirectory()).open();
    api = node.api();
    api.send("POST", "/v1/images/import", Files.readAllBytes(image)).as(ImageStatus[].class);
    temporal = new TemporalClient(node.home().resolve("temporal.sock"));
  }

  /** The job that every contender runs. The other arguments are field names and values, in turn. */
  static Map<String, Object> spec(List<String> command, Object... fields) {
    Map<String, Object> spec = unlimited(command, "cpus", CPUS, "memory", MEBIBYTES + "Mi");
    spec.putAll(unlimited(command, fields));
    return spec;
  }

  /** A job that reserves nothing, so that any number of them fit. */
  static Map<String, Object> unlimited(List<String> command, Object... fields) {
    Map<String, Object> spec = Api.job("", fields);
    spec.put("command", command);
    spec.putIfAbsent("image", Busybox.NAME);
    return spec;
  }

  /** A script that prints so many bytes. */
  static String writing(long bytes) {
    return "yes " + "x".repeat(LINE_BYTES - 1) + " | head -c " + bytes;
  }

  /** Checks how a job ended, and returns the time. */
  static Instant ended(Status status, int exitCode) {
    Instant now = Instant.now();
    assertThat(status.state()).isEqualTo(State.GONE);
    assertThat(status.outcome().exitCode()).as("%s", status.outcome()).isEqualTo(exitCode);
    return now;
  }

  @Override
  public Job start(List<String> command) throws Exception {
    return job(api.launch(spec(command)).id());
  }

  @Override
  public Job park(List<String> command) throws Exception {
    return job(api.launch(unlimited(command)).id());
  }

  @Override
  public Job array(int tasks) throws Exception {
    return job(api.launch(spec(TRUE, "array", "1-" + tasks)).id());
  }

  /** The same, with a GPU for each job. */
  Contender withOneGpu() {
    return new Contender() {
      @Override
      public Job start(List<String> command) throws Exception {
        return job(api.launch(spec(command, "gpus", 1)).id());
      }

      @Override
      public Job array(int tasks) throws Exception {
        return job(api.launch(spec(TRUE, "gpus", 1, "array", "1-" + tasks)).id());
      }
    };
  }

  /** Temporal is left out, since a site has one for all of its nodes. */
  @Override
  public List<Long> daemons() throws Exception {
    return List.of(api.node().pid());
  }

  Job job(String id) {
    return new Job() {
      @Override
      public Instant await() throws Exception {
        return ended(api.awaitGone(id), 0);
      }

      @Override
      public Instant kill() throws Exception {
        return ended(api.stop(id, "0s"), 128 + 9);
      }
    };
  }

  /** {@code berth run}, as a whole process. */
  Contender commandLine() {
    return command ->
        Client.start(
                node.command(
                    List.of(),
                    Client.words(
                        "run --image %s --cpus %s --memory %dMi --"
                            .formatted(Busybox.NAME, CPUS, MEBIBYTES),
                        command)))
            ::succeed;
  }

  /** Runs {@code berth}, and returns its output. */
  String cli(String... arguments) throws Exception {
    Client client = Client.start(node.command(List.of(), arguments));
    client.succeed();
    return client.output();
  }

  void get(String path) throws Exception {
    assertThat(api.get(path).code()).as(path).isEqualTo(200);
  }

  /** Fetches a page of the dashboard. */
  Work page(String path) throws Exception {
    String url = api.send("POST", "/v1/dashboard", null).as(JsonNode.class).path("url").asText();
    URI page = URI.create(url.replace("/?", path + "?"));
    return () -> {
      try (InputStream html = page.toURL().openStream()) {
        assertThat(html.readAllBytes()).isNotEmpty();
      }
    };
  }

  /** The size of Temporal's database, once its list of workflows has caught up. */
  long temporalBytes() throws Exception {
    Thread.sleep(2000);
    try (Connection database =
            DriverManager.getConnection(
                "jdbc:sqlite:" + node.home().resolve("state/temporal/temporal.db"));
        Statement query = database.createStatement();
        ResultSet size =
            query.executeQuery(
                "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")) {
      return size.getLong(1);
    }
  }

  /** As a crash would. Its Temporal goes with it. */
  void killWorker() throws Exception {
    ProcessHandle server = node.temporalProcess().orElseThrow();
    node.killWorker();
    eventually(() -> assertThat(server.isAlive()).isFalse());
  }

  void warmUp() throws Exception {
    ((Work) this::cycle).repeat(Options.WARM_UP);
  }

  /** Checks the kernel for leaks, too. */
  @Override
  public void close() throws Exception {
    temporal.close();
    node.close();
  }
}
