package dev.berth.cluster;

import static dev.berth.testing.Api.job;
import static dev.berth.testing.Eventually.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.model.GangStatus;
import dev.berth.model.Status;
import dev.berth.testing.OnHost;
import dev.berth.workflow.ClusterQueue;
import dev.berth.workflow.Names;
import io.temporal.api.workflow.v1.WorkflowExecutionInfo;
import io.temporal.client.WorkflowStub;
import java.io.InputStream;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/**
 * What jobs and nodes cost Temporal, at the default settings. Only tests/bin/cluster-costs runs it.
 */
@OnHost
@Timeout(3600)
final class ClusterCosts {
  private static final int NODES = 3;
  private static final Duration WINDOW =
      Duration.ofSeconds(Integer.getInteger("costs.seconds", 120));
  private static final int WAITING = Integer.getInteger("costs.waiting", 5000);
  private static final Pattern REQUESTS =
      Pattern.compile(
          "service_requests\\{.*namespace=\"default\".*operation=\"(\\w+)\".*service_name=\"frontend\".*} (\\S+)");

  /** The server's own count of what Temporal Cloud would bill. */
  private static final Pattern ACTIONS =
      Pattern.compile("(?m)^action\\{.*namespace=\"default\".*} (\\S+)");

  private Cluster cluster;

  @Test
  void measure() throws Exception {
    cluster = Cluster.onSiteTemporal(NODES);
    try {
      Cluster.result(cluster.run(job("true", "id", "placed", "gpus", 1)), Status.class);
      report("a job by Run", histories("placed"));
      double actions = counters().get("actions");
      for (int i = 0; i < 20; i++) {
        Cluster.result(cluster.run(job("true", "gpus", 1)), Status.class);
      }
      report("actions for a job by Run", (counters().get("actions") - actions) / 20);
      Cluster.result(
          cluster.start(
              "Gang",
              Names.SHARED_QUEUE,
              Map.of("id", "gang", "nodes", NODES, "job", job("true", "gpus", 1))),
          GangStatus.class);
      report("a gang of " + NODES, histories("gang"));
      cluster.worker("n0").api.run(job("true", "id", "local", "gpus", 1));
      report("a local job", histories("local"));
      report(
          "a node record in a list, bytes",
          cluster
              .client
              .listExecutions("WorkflowType = 'Node'")
              .findFirst()
              .orElseThrow()
              .getWorkflowExecutionInfo()
              .getSerializedSize());

      window("idle");
      List<WorkflowStub> runs = new ArrayList<>();
      for (int i = 0; i < NODES * Cluster.GPUS; i++) {
        runs.add(cluster.run(job("sleep 900", "id", "long-" + i, "gpus", 1)));
      }
      for (int i = 0; i < runs.size(); i++) {
        cluster.awaitRunning("long-" + i);
      }
      window("with " + Cluster.GPUS + " running jobs each");
      long began = System.nanoTime();
      List<WorkflowStub> waiting = new ArrayList<>();
      for (int i = 0; i < WAITING; i++) {
        waiting.add(cluster.run(job("true", "gpus", 1 + i % 2)));
        // As a scheduler would, so as not to bury a small server.
        int sent = i + 1;
        if (sent % 100 == 0) {
          awaitWaiting(sent - 100);
        }
      }
      awaitWaiting(WAITING);
      report("seconds to queue " + WAITING, (System.nanoTime() - began) / 1_000_000_000);
      awaitCalm();
      report(
          "seconds until each has heard why it waits", (System.nanoTime() - began) / 1_000_000_000);
      window("with " + WAITING + " waiting too");
      began = System.nanoTime();
      runs.getFirst().cancel();
      Cluster.result(waiting.getFirst(), Status.class);
      report("ms from a cancel to the end of the next", (System.nanoTime() - began) / 1_000_000);
      began = System.nanoTime();
      cluster.client.newUntypedWorkflowStub(ClusterQueue.WORKFLOW_ID).terminate("by a test");
      eventually(
          Duration.ofMinutes(5),
          () -> assertThat(cluster.waiting()).hasSizeGreaterThan(WAITING - 100));
      report("seconds until a new queue has them", (System.nanoTime() - began) / 1_000_000_000);
    } finally {
      cluster.close();
    }
  }

  private void awaitWaiting(int count) {
    Awaitility.await()
        .atMost(Duration.ofMinutes(10))
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofSeconds(1))
        .ignoreExceptions()
        .until(() -> cluster.waiting().size() >= count);
  }

  /** Each job hears once why it waits, which lags behind a flood of them. */
  private void awaitCalm() throws Exception {
    String tasks = "RespondWorkflowTaskCompleted";
    for (double before = 0; counters().get(tasks) - before > 20; Thread.sleep(5000)) {
      before = counters().get(tasks);
    }
  }

  private void window(String what) throws Exception {
    Thread.sleep(10_000);
    Map<String, Double> before = counters();
    Thread.sleep(WINDOW.toMillis());
    Map<String, String> rates = new TreeMap<>();
    counters()
        .forEach((name, count) -> {
          double rate = (count - before.getOrDefault(name, 0.0)) * 60 / WINDOW.toSeconds() / NODES;
          if (rate > 0) {
            rates.put(name, "%.1f".formatted(rate));
          }
        });
    report("per node and minute, " + what, rates);
  }

  private Map<String, Double> counters() throws Exception {
    Map<String, Double> counters = new TreeMap<>();
    try (InputStream metrics =
        URI.create("http://127.0.0.1:" + Cluster.METRICS_PORT + "/metrics").toURL().openStream()) {
      String text = new String(metrics.readAllBytes(), UTF_8);
      ACTIONS
          .matcher(text)
          .results()
          .forEach(line -> counters.merge("actions", Double.valueOf(line.group(1)), Double::sum));
      REQUESTS
          .matcher(text)
          .results()
          .forEach(
              line -> counters.merge(line.group(1), Double.valueOf(line.group(2)), Double::sum));
    }
    for (Worker worker : cluster.workers) {
      WorkflowExecutionInfo record = describe(Names.node(worker.name));
      counters.merge("record events", (double) record.getHistoryLength(), Double::sum);
      counters.merge("record bytes", (double) record.getHistorySizeBytes(), Double::sum);
      counters.merge(
          "worker CPU ms",
          (double) worker.shell.process.info().totalCpuDuration().orElseThrow().toMillis(),
          Double::sum);
    }
    return counters;
  }

  /** Events and bytes by workflow type, for the containers whose ids start alike. */
  private String histories(String prefix) throws InterruptedException {
    // For the last of them to close, and to be listed.
    Thread.sleep(3000);
    Map<String, List<WorkflowExecutionInfo>> byType = new TreeMap<>();
    cluster
        .client
        .listExecutions("BerthContainer STARTS_WITH '" + prefix + "'")
        .forEach(listed -> {
          WorkflowExecutionInfo run =
              cluster
                  .client
                  .newUntypedWorkflowStub(listed.getExecution(), Optional.empty())
                  .describe()
                  .getWorkflowExecutionInfo();
          Stream.of(listed.getWorkflowType(), "all")
              .forEach(type -> byType.computeIfAbsent(type, _ -> new ArrayList<>()).add(run));
        });
    return byType.entrySet().stream()
        .map(type ->
            "%n  %s: %d workflows, %d events, %d bytes, %d state transitions"
                .formatted(
                    type.getKey(),
                    type.getValue().size(),
                    type.getValue().stream()
                        .mapToLong(WorkflowExecutionInfo::getHistoryLength)
                        .sum(),
                    type.getValue().stream()
                        .mapToLong(WorkflowExecutionInfo::getHistorySizeBytes)
                        .sum(),
                    type.getValue().stream()
                        .mapToLong(WorkflowExecutionInfo::getStateTransitionCount)
                        .sum()))
        .collect(joining());
  }

  private WorkflowExecutionInfo describe(String workflowId) {
    return cluster.client.newUntypedWorkflowStub(workflowId).describe().getWorkflowExecutionInfo();
  }

  private static void report(String what, Object figure) {
    System.out.println("Measured: " + what + ": " + figure);
  }
}
