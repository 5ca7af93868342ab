package dev.berth.benchmark;

import static dev.berth.testing.Api.job;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.cluster.Cluster;
import dev.berth.cluster.Worker;
import dev.berth.model.Json;
import dev.berth.model.RunStatus;
import dev.berth.model.Status;
import dev.berth.testing.Shell;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** A cluster of three nodes, as it is used from one of them, small and large. */
final class ClusterBenchmark extends Part {
  private static final String USER = "nobody";

  private Cluster cluster;
  private Worker near;
  private Worker far;

  ClusterBenchmark() throws IOException {
    super("cluster");
  }

  @BeforeAll
  void form() throws Exception {
    cluster = new Cluster(3);
    near = cluster.worker("n0");
    far = cluster.worker("n1");
    ((Work) () -> runByTemporal(job("true"))).repeat(Options.WARM_UP / 3);
  }

  @AfterAll
  void close() throws Exception {
    cluster.close();
  }

  @Test
  void arrays() throws Exception {
    Growth growth = new Growth();
    int few = Math.max(1, Options.TASKS / 50);
    for (int tasks : List.of(few, few * 10)) {
      String range = "1-" + tasks;
      growth.each(
          "An array, CLI",
          tasks,
          () -> cli("run", "--any", "--user", USER, "--gpus=1", "--array", range, "--", "true"));
      growth.each(
          "An array, Temporal", tasks, () -> runByTemporal(job("true", "gpus", 1, "array", range)));
    }
    growth.print(report, "Tasks over all nodes", "" + few, "" + few * 10);
  }

  @Test
  void queue() throws Exception {
    Growth growth = new Growth();
    int few = Math.max(1, Options.QUEUED / 100);
    for (Worker node : cluster.workers) {
      node.api.launch(job("sleep 86400", "gpus", Cluster.GPUS, "user", USER));
    }
    int queued = 0;
    for (int size : List.of(few, few * 10)) {
      ((Work) this::enqueue).repeat(size - queued);
      queued = size;
      growth.thrice("Queueing one more job, API", this::enqueue);
      growth.thrice(
          "Queueing one more job, CLI",
          () -> cli("run", "-d", "--any", "--user", USER, "--gpus=1", "--", "true"));
      growth.thrice("`queue`, API", () -> get("/v1/cluster/queue"));
      growth.thrice("`queue`, CLI", () -> cli("queue"));
      growth.thrice("The queue, dashboard", page("/queue"));
      growth.thrice("`ps`, API", () -> get("/v1/cluster/containers"));
      growth.thrice("`ps`, CLI", () -> cli("ps"));
    }
    growth.print(report, "Jobs in the cluster's queue", "" + few, "" + few * 10);
    Samples stop = ((Work) () -> cli("stop", "--user", USER)).sample(1);
    assertThat(near.api.get("/v1/cluster/queue").as(JsonNode.class).path("items")).isEmpty();
    report.line("\nStopping them all took " + Report.figure(stop.median(), " ms") + ".");
  }

  @Test
  void records() throws Exception {
    Growth growth = new Growth();
    String id = far.api.run(job("true", "name", Records.ORIGINAL)).id();
    int few = Math.max(1, Options.RECORDS / 10);
    int held = 1;
    for (int size : List.of(few, few * 10)) {
      far.kill();
      Records.copy(far.home, id, size - held);
      far.start();
      far.awaitReady();
      held = size;
      growth.thrice("`inspect` by name, API", () -> get("/v1/cluster/containers/first"));
      growth.thrice("`inspect` by name, CLI", () -> cli("inspect", Records.ORIGINAL));
      growth.thrice("`ps --all`, API", () -> get("/v1/cluster/containers?all"));
      growth.thrice("`ps --all`, CLI", () -> cli("ps", "--all"));
      growth.thrice("Jobs, dashboard", page("/jobs"));
      growth.thrice("`usage`, API", () -> get("/v1/cluster/usage"));
      growth.thrice("`usage`, CLI", () -> cli("usage"));
    }
    growth.print(
        report, "Records on another node", "%,d".formatted(few), "%,d".formatted(few * 10));
  }

  @Test
  void logs() throws Exception {
    Growth growth = new Growth();
    int few = Math.max(1, Options.LOG_MEGABYTES / 100);
    for (int megabytes : List.of(few, few * 10)) {
      int bytes = megabytes * 1_000_000;
      String id = far.api.run(job(Berth.writing(bytes))).id();
      growth.thrice("`logs`, CLI", () -> assertThat(cli("logs", id).length()).isEqualTo(bytes));
      growth.thrice("The job's page, dashboard", page("/jobs/" + id));
    }
    growth.print(report, "A log on another node", few + " MB", few * 10 + " MB");
  }

  private void runByTemporal(Map<String, Object> spec) throws Exception {
    Berth.ended(Cluster.result(cluster.run(spec), Status.class), 0);
  }

  private void enqueue() throws Exception {
    near.api
        .send("POST", "/v1/runs", Json.bytes(job("true", "gpus", 1, "user", USER)))
        .as(RunStatus.class);
  }

  private String cli(String... arguments) throws Exception {
    return near.cli(arguments).ok();
  }

  /** An answer that lacks a node would be quick, and wrong. */
  private void get(String path) throws Exception {
    assertThat(near.api.get(path).as(JsonNode.class).path("missing")).isEmpty();
  }

  /** The dashboard listens on its node's own loopback. */
  private Work page(String path) throws Exception {
    String url = cli("ui").strip().replace("/?", path + "?");
    return () -> Shell.sh("ip netns exec $1 curl -sfLb '' -o /dev/null \"$2\"", near.name, url);
  }
}
