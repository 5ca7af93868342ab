package dev.berth.benchmark;

import static dev.berth.benchmark.Options.wants;
import static dev.berth.benchmark.Report.figure;
import static java.lang.Double.NaN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.berth.benchmark.Options.Measure;
import dev.berth.model.Ids;
import dev.berth.model.ImageStatus;
import dev.berth.model.Status;
import dev.berth.testing.Api;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;

/** Each feature small and large, on a node of its own. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
final class ScaleBenchmark extends Part {

  /** The SDK wakes for each local activity's 10 s timeout, even one that it has cancelled. */
  private static final Duration TIMERS_LAPSE = Duration.ofSeconds(12);

  ScaleBenchmark() throws IOException {
    super("scale");
  }

  @Test
  @Order(1)
  void idle() throws Exception {
    assumeTrue(wants(Measure.IDLE));
    try (Berth berth = new Berth()) {
      berth.warmUp();
      Thread.sleep(TIMERS_LAPSE.toMillis());
      ProcessHandle worker = ProcessHandle.of(berth.api.node().pid()).orElseThrow();
      ProcessHandle temporal = berth.node.temporalProcess().orElseThrow();
      double workerBefore = cpuSeconds(worker);
      double temporalBefore = cpuSeconds(temporal);
      Thread.sleep(Options.IDLE_SECONDS * 1000L);
      double workerLoad = (cpuSeconds(worker) - workerBefore) * 100 / Options.IDLE_SECONDS;
      double temporalLoad = (cpuSeconds(temporal) - temporalBefore) * 100 / Options.IDLE_SECONDS;
      report.table("Idle, after " + Options.WARM_UP + " cycles", "RSS", "Of a core");
      report.row("The worker", figure(resident(worker), " MiB"), figure(workerLoad, "%"));
      report.row(
          "The embedded Temporal", figure(resident(temporal), " MiB"), figure(temporalLoad, "%"));
      report.atMost("Idle worker's memory", resident(worker), " MiB", 250, 150);
      report.atMost("Idle worker's share of a core", workerLoad, "%", 1, NaN);
    }
  }

  @Test
  @Order(2)
  void crowd() throws Exception {
    assumeTrue(
        wants(
            Measure.CYCLE,
            Measure.RESTART,
            Measure.EXEC,
            Measure.RESIZE,
            Measure.CLAIM,
            Measure.GANG));
    try (Berth berth = new Berth()) {
      new Crowd(berth).measure(report);
    }
  }

  @Test
  @Order(3)
  void ps() throws Exception {
    assumeTrue(wants(Measure.PS));
    Growth growth = new Growth();
    try (Berth berth = new Berth()) {
      String id = berth.api.run(Berth.spec(Contender.TRUE, "name", Records.ORIGINAL)).id();
      int held = 1;
      for (int size : sizes(Options.RECORDS)) {
        berth.killWorker();
        Records.copy(berth.node.home(), id, size - held);
        berth.node.start();
        held = size;
        assertThat(berth.api.get("/v1/containers?all").as(Status[].class)).hasSize(size);
        growth.thrice("`ps --all`, API", () -> berth.get("/v1/containers?all"));
        growth.thrice(
            "`ps --all`, CLI", () -> assertThat(berth.cli("ps", "--all")).hasLineCount(size + 1));
        growth.thrice("Jobs, dashboard", berth.page("/jobs"));
        growth.often("`ps`, API", berth.api::live);
        growth.often("`inspect` by name, API", () -> berth.api.status(Records.ORIGINAL));
        growth.often(
            "`inspect` by the start of an id, API", () -> berth.api.status(id.substring(0, 10)));
      }
    }
    print(growth, "Records of gone jobs", Options.RECORDS, "");
  }

  @Test
  @Order(4)
  void logs() throws Exception {
    assumeTrue(wants(Measure.LOGS));
    Growth growth = new Growth();
    try (Berth berth = new Berth("--log-limit=" + (2 * Options.LOG_MEGABYTES + 8) + "M")) {
      berth.cycle();
      for (int megabytes : sizes(Options.LOG_MEGABYTES)) {
        String id = Ids.random();
        long bytes = megabytes * 1_000_000L;

        Map<String, Object> writer = Api.job(Berth.writing(bytes), "id", id);
        growth.add(
            "The job that writes it",
            ((Work) () -> Berth.ended(berth.api.run(writer), 0)).sample(1));
        Path file = newDirectory().resolve("output");
        Map<String, Object> toFile = Api.job(Berth.writing(bytes), "output", file.toString());
        growth.add(
            "The same, with an output file",
            ((Work) () -> Berth.ended(berth.api.run(toFile), 0)).sample(1));
        assertThat(file).hasSize(bytes);
        ProcessBuilder curl =
            new ProcessBuilder(
                "curl",
                "--silent",
                "--unix-socket",
                berth.node.home().resolve("berth.sock").toString(),
                "http://localhost/v1/containers/" + id + "/logs");
        ProcessBuilder cli = berth.node.command(List.of(), "logs", id);
        growth.thrice(
            "`logs`, API through curl", () -> assertThat(bytesFrom(curl)).isEqualTo(bytes));
        growth.thrice("`logs`, CLI", () -> assertThat(bytesFrom(cli)).isEqualTo(bytes));
      }
    }
    print(
        growth, "Output in lines of " + Berth.LINE_BYTES + " bytes", Options.LOG_MEGABYTES, " MB");
  }

  @Test
  @Order(5)
  void pull() throws Exception {
    assumeTrue(wants(Measure.PULL));
    Growth growth = new Growth();
    try (Registry registry = new Registry();
        Berth berth = new Berth()) {
      berth.temporal.launches().cycle();
      berth.cli("image", "pull", registry.push(1));
      for (int megabytes : sizes(Options.IMAGE_MEGABYTES)) {
        String first = registry.push(megabytes);
        String second = registry.push(megabytes);
        String third = registry.push(megabytes);
        growth.add(
            "Pull, API",
            ((Work)
                    () ->
                        berth
                            .api
                            .send("POST", "/v1/images/pull?name=" + first, null)
                            .as(ImageStatus.class))
                .sample(1));
        growth.add("Pull, CLI", ((Work) () -> berth.cli("image", "pull", second)).sample(1));
        growth.add(
            "Pull and cycle, Temporal",
            ((Work) () -> berth.temporal.job(Berth.spec(Contender.TRUE, "image", third)).await())
                .sample(1));
      }
    }
    print(growth, "A new layer", Options.IMAGE_MEGABYTES, " MB");
  }

  @Test
  @Order(6)
  void sweeps() throws Exception {
    assumeTrue(wants(Measure.SWEEP));
    Growth running = new Growth();
    Growth held = new Growth();
    int few = Math.max(1, Options.TASKS / 50);
    int many = Options.TASKS * 10;
    try (Berth berth = new Berth()) {
      berth.warmUp();
      for (int times : List.of(1, 10)) {
        new Sweeps(berth, running).run(few * times);
        new Sweeps(berth, held).hold(many * times);
      }
    }
    running.print(report, "Tasks that run", "" + few, "" + few * 10);
    held.print(report, "Tasks on hold", "%,d".formatted(many), "%,d".formatted(many * 10));
  }

  @Test
  @Order(7)
  void shares() throws Exception {
    assumeTrue(wants(Measure.SHARE));
    Growth growth = new Growth();
    int few = Math.max(1, Options.PARKED / 20);
    try (Berth berth = new Berth("--simulate-gpus=1")) {
      berth.warmUp();
      new Shares(berth, growth).measure(few);
      new Shares(berth, growth).measure(few * 10);
    }
    growth.print(report, "Shares of one simulated GPU", "" + few, "" + few * 10);
  }

  /** It comes last, since it leaves its queue to end with the test host. */
  @Test
  @Order(8)
  void queue() throws Exception {
    assumeTrue(wants(Measure.QUEUE));
    Growth growth = new Growth();
    Berth berth = new Berth();
    berth.warmUp();
    new Backlog(berth, growth).measure(sizes(Options.QUEUED));
    berth.killWorker();
    print(growth, "Queued jobs", Options.QUEUED, "");
  }

  private static List<Integer> sizes(int large) {
    return List.of(Math.max(1, large / 100), large);
  }

  private void print(Growth growth, String title, int large, String unit) throws IOException {
    growth.print(report, title, sizes(large).get(0) + unit, "%,d%s".formatted(large, unit));
  }

  private static long bytesFrom(ProcessBuilder command) throws Exception {
    Process process = command.redirectError(ProcessBuilder.Redirect.DISCARD).start();
    long bytes = process.getInputStream().transferTo(OutputStream.nullOutputStream());
    assertThat(process.waitFor()).isZero();
    return bytes;
  }

  private static double cpuSeconds(ProcessHandle process) {
    return process.info().totalCpuDuration().orElseThrow().toMillis() / 1e3;
  }

  private static double resident(ProcessHandle process) {
    return Footprint.mebibytes(List.of(process.pid()), "Rss");
  }
}
