package dev.berth.cluster;

import static dev.berth.cluster.Cluster.failure;
import static dev.berth.cluster.Cluster.result;
import static dev.berth.testing.Api.job;
import static dev.berth.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.berth.model.ArrayStatus;
import dev.berth.model.GangStatus;
import dev.berth.model.GpuStatus;
import dev.berth.model.NodeStatus;
import dev.berth.model.Outcome.Reason;
import dev.berth.model.RunStatus;
import dev.berth.model.Span;
import dev.berth.model.State;
import dev.berth.model.Status;
import dev.berth.testing.Host;
import dev.berth.testing.OnHost;
import dev.berth.workflow.ClusterQueue;
import dev.berth.workflow.Names;
import io.temporal.client.WorkflowFailedException;
import io.temporal.client.WorkflowStub;
import io.temporal.failure.ApplicationFailure;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The cluster's one queue, on three nodes of two GPUs. */
@OnHost
@Tag(OnHost.LONG)
final class QueueIT extends SharedClusterFixture {
  private static final Span NODE_TIMEOUT = Span.parse(System.getProperty("cluster.timeout", "15s"));
  private static final String USER = Integer.toString(Cluster.MEMBER);

  private final Path marks = Host.newDirectory();

  QueueIT() throws IOException {}

  @BeforeAll
  static void start() throws Exception {
    cluster = new Cluster(3, "--node-timeout=" + NODE_TIMEOUT, "--kill-timeout=1s");
  }

  @AfterEach
  void leavesNothing() throws Exception {
    cluster.assertNothingLeaked();
    cluster.server.assertNoStateIsPast(cluster.client);
  }

  @Test
  void aLargeJobAndAGangKeepTheirRoomFromLaterJobsLocalOrNot() throws Exception {
    List<WorkflowStub> holders = new ArrayList<>();
    for (Worker worker : cluster.workers) {
      holders.add(cluster.run(ours("sleep 600", "on-" + worker.name, 1, "node", worker.name)));
      cluster.awaitRunning("on-" + worker.name);
    }
    // They went straight to their nodes, so the queue hears of them only in the next reports.
    eventually(() ->
        assertThat(cluster.queue().nodes().values())
            .allMatch(node -> node.report().status().free().gpus() == 1));
    WorkflowStub large = queued(ours("true", "large", 2));
    WorkflowStub gang =
        cluster.start(
            "Gang",
            Names.SHARED_QUEUE,
            Map.of("id", "pair", "nodes", 2, "job", job("true", "gpus", 2, "user", USER)));
    awaitWaiting("pair");
    WorkflowStub small = queued(ours("true", "small", 1));

    for (Worker worker : cluster.workers) {
      eventually(() ->
          assertThat(worker.api.gpus())
              .extracting(GpuStatus::state)
              .contains(GpuStatus.Availability.RESERVED));
      assertThat(worker.api.launch(ours("true", "local", 1)).state()).isEqualTo(State.QUEUED);
    }
    Status brief = result(cluster.run(ours("true", "brief", 1, "timeout", "1m")), Status.class);
    assertThat(brief.outcome().succeeded()).as("a short job backfills").isTrue();
    assertThat(cluster.live()).filteredOn(job -> job.state() == State.QUEUED).hasSize(3);
    holders.forEach(WorkflowStub::cancel);

    assertThat(result(gang, GangStatus.class).failedRank()).isNull();
    assertThat(result(large, Status.class).outcome().succeeded()).isTrue();
    assertThat(result(small, Status.class).createdAt()).isAfter(brief.goneAt());
    Recorder.save(cluster, "queued-run", large, "large");
    Recorder.save(cluster, "queued-gang", gang, "pair");
  }

  @Test
  void aBacklogKeepsItsOrderThroughADrainAndANewQueueAndRunsWhereThereIsRoom() throws Exception {
    setDrained(true, cluster.workers);
    List<WorkflowStub> backlog = new ArrayList<>();
    for (String id : List.of("zeta", "alpha", "omega", "beta")) {
      backlog.add(queued(ours("true", id, 2)));
    }
    assertThat(run("zeta").waiting()).contains("undrained");

    terminateQueue();
    eventually(Duration.ofMinutes(1), () -> assertThat(cluster.waiting()).hasSize(4));
    setDrained(false, List.of(cluster.worker("n2")));

    List<Status> ended = new ArrayList<>();
    for (WorkflowStub run : backlog) {
      ended.add(result(run, Status.class));
    }
    assertThat(ended).extracting(Status::node).containsOnly("n2");
    assertThat(ended).extracting(Status::startedAt).isSorted();
    Recorder.save(cluster, "open.queue", ClusterQueue.WORKFLOW_ID);
    setDrained(false, cluster.workers);
  }

  @Test
  void anArraySpreadsOverTheNodesAndOthersComeAfterIt() throws Exception {
    Path go = marks.resolve("go");
    String task =
        "echo $BERTH_ARRAY_ID >>%s/task-$BERTH_ARRAY_INDEX; until [ -e %s ]; do sleep 0.05; done; [ $BERTH_ARRAY_INDEX != 5 ]"
            .formatted(marks, go);
    WorkflowStub array =
        cluster.run(job(task, "id", "sweep", "name", "lr", "gpus", 1, "array", "0-9%5"));
    eventually(() ->
        assertThat(cluster.live()).filteredOn(job -> job.state() == State.RUNNING).hasSize(5));
    assertThat(cluster.live()).extracting(Status::taskOf).containsOnly("sweep");
    WorkflowStub strict = queued(job("true", "id", "strict", "after", List.of("sweep")));
    WorkflowStub lenient = queued(job("true", "id", "lenient", "afterAny", List.of("sweep")));
    assertThat(run("strict").waiting()).isEqualTo("waits for sweep to end");
    assertThat(cluster.live()).as("the cap holds, beside a free GPU").hasSize(5);

    Files.createFile(go);

    Status whole = result(array, Status.class);
    assertThat(whole.array()).isEqualTo(new ArrayStatus(10, 0, 0, 9, 1, 0, "5"));
    assertThat(whole.outcome().summary()).isEqualTo("exited (1): 1 of 10 tasks failed (5)");
    for (int index = 0; index < 10; index++) {
      assertThat(marks.resolve("task-" + index)).hasContent("sweep");
    }
    assertThat(result(strict, Status.class).outcome().reason()).isEqualTo(Reason.SKIPPED);
    assertThat(result(lenient, Status.class).startedAt()).isAfter(whole.goneAt());
    Recorder.save(cluster, "array-run", array, "sweep");
    Recorder.save(cluster, "skipped-run", strict, "strict");
  }

  @Test
  void aLargeArrayOpensFewTasksAndIsStoppedAsOne() throws Exception {
    WorkflowStub array =
        cluster.run(job("sleep 600", "id", "vast", "gpus", 2, "array", "1-100000"));
    eventually(() ->
        assertThat(cluster.live()).filteredOn(job -> job.state() == State.RUNNING).hasSize(3));
    eventually(() -> assertThat(cluster.waiting()).hasSize(3));

    array.cancel();

    assertThat(failure(array)).isEqualTo("cancelled");
    assertThat(cluster.live()).isEmpty();
    Status whole = run("vast").ending().result().members().getFirst();
    assertThat(whole.outcome().reason()).isEqualTo(Reason.STOPPED);
    assertThat(whole.array().cancelled()).isEqualTo(100_000 - 6);
  }

  @Test
  void anArrayWhoseHistoryGrowsLongCarriesItsCountsIntoANewRun() throws Exception {
    Map<String, String> heavy = new TreeMap<>();
    "ABCDEFGH".chars().forEach(name -> heavy.put(Character.toString(name), "x".repeat(120_000)));
    Map<String, Object> spec =
        job("[ $BERTH_ARRAY_INDEX != 2 ]", "id", "heavy", "array", "1-11%3", "env", heavy);

    Status whole = result(cluster.run(spec), Status.class);

    assertThat(whole.array()).isEqualTo(new ArrayStatus(11, 0, 0, 10, 1, 0, "2"));
    assertThat(cluster.temporal("workflow", "list", "-q", "WorkflowId = 'job/heavy'").ok())
        .contains("ContinuedAsNew");
  }

  @Test
  void whatCouldNeverStartIsRefusedByName() throws Exception {
    Map<WorkflowStub, String> expected =
        Map.of(
            cluster.run(job("true", "after", List.of("nothing"))),
            "not-found: the dependency 'nothing' is not",
            cluster.run(job("true", "id", "loop", "after", List.of("loop"))),
            "invalid: a job cannot come after itself",
            cluster.run(job("true", "array", "0-100000")),
            "invalid: array: the limit is 100000 tasks",
            cluster.run(job("true", "hold", true)),
            "invalid: a job that is held",
            cluster.run(job("true", "priority", "high", "user", USER)),
            "forbidden: only root and the node's priority-users");
    for (Map.Entry<WorkflowStub, String> run : expected.entrySet()) {
      assertThat(failure(run.getKey())).startsWith(run.getValue());
    }
    Status barred =
        result(cluster.run(job("true", "array", "0-999", "gpus", 2, "user", "root")), Status.class);
    assertThat(barred.outcome().message()).contains("remote-users");
    assertThat(barred.array().cancelled()).isGreaterThan(900);
  }

  /** The long form is tests/bin/cluster. */
  @Test
  @Timeout(1800)
  void everyRunEndsTrulyThroughEveryFault() throws Exception {
    Workload workload = new Workload(cluster, marks, Long.getLong("cluster.seed", 1));
    int part = Integer.getInteger("cluster.jobs", 24) / 3;
    String untilTheEnd = "until [ -e " + marks + "/end ]; do sleep 0.1; done";
    Worker killed = cluster.worker("n1");
    Worker cutOff = cluster.worker("n2");

    setDrained(true, cluster.workers);
    workload.submitInOrder(part);
    terminateQueue();
    setDrained(false, cluster.workers);
    workload.checkOrder();

    WorkflowStub survivor = cluster.run(job(untilTheEnd, "id", "survivor", "node", "n1"));
    cluster.awaitRunning("survivor");
    workload.submit(part);
    workload.awaitEnded(part + part / 3);
    killed.kill();
    Instant killedAt = Instant.now();
    killed.start();
    killed.awaitReady();
    boolean backInTime = Instant.now().isBefore(killedAt.plus(NODE_TIMEOUT.duration()));
    System.out.println(
        "Measured: the killed worker was away for " + Span.between(killedAt, Instant.now()));

    WorkflowStub healthy = cluster.run(job(untilTheEnd, "id", "healthy", "node", "n0"));
    WorkflowStub lost = cluster.run(job("sleep 600", "id", "lost", "node", "n2"));
    WorkflowStub halved = cluster.gang(3, job("sleep 600"), "10m");
    cluster.awaitRunning("healthy");
    cluster.awaitRunning("lost");
    eventually(
        Duration.ofMinutes(5),
        () ->
            assertThat(cluster.live())
                .filteredOn(job -> job.state() == State.RUNNING)
                .filteredOn(job -> job.command().contains("sleep 600"))
                .hasSize(4));
    cluster.takeTemporalAway(NODE_TIMEOUT.duration().multipliedBy(2));
    WorkflowStub moved =
        startOnlyOn(
            cutOff, job("[ $BERTH_ATTEMPT = 2 ] || sleep 601", "id", "moved", "retries", 1));
    workload.submit(part / 2);
    assertThat(cutOff.api.status("lost").state()).as("after the outage").isEqualTo(State.RUNNING);

    cutOff.setConnected(false);
    workload.submit(part - part / 2);
    ApplicationFailure loss =
        (ApplicationFailure)
            catchThrowableOfType(WorkflowFailedException.class, () -> result(lost, Status.class))
                .getCause();
    assertThat(loss.getType()).isEqualTo("node-lost");
    assertThat(loss.getDetails().get(Map.class)).isEqualTo(Map.of("node", "n2"));
    assertThat(failure(halved)).startsWith("node-lost");
    assertThat(result(moved, Status.class))
        .matches(second -> second.outcome().succeeded() && !second.node().equals("n2"));
    assertThat(cluster.state("n2")).isEqualTo("lost");
    eventually(() ->
        assertThat(cutOff.api.get("/v1/nodes").as(NodeStatus[].class))
            .singleElement()
            .matches(node -> !node.temporalReachable()));
    assertThat(cutOff.api.status("lost").state()).isEqualTo(State.RUNNING);

    cutOff.setConnected(true);
    Files.createFile(marks.resolve("end"));
    assertThat(result(healthy, Status.class).outcome().succeeded()).isTrue();
    // On a very busy machine, the restart is not a short one.
    assertThat(failure(survivor))
        .containsPattern("^no failure.*\"exitCode\":0" + (backInTime ? "" : "|^node-lost"));
    cluster.workers.forEach(Worker::awaitReady);
    assertThat(cutOff.api.awaitGone("lost").outcome().reason()).isEqualTo(Reason.STOPPED);
    workload.check();
    Recorder.save(cluster, "moved-run", moved, "moved");
    Recorder.save(cluster, "silent-run", lost, "lost");
  }

  private static Map<String, Object> ours(String script, String id, int gpus, Object... more) {
    Map<String, Object> spec = job(script, more);
    spec.putAll(Map.of("id", id, "gpus", gpus, "user", USER));
    return spec;
  }

  /** For a job that is free to go elsewhere later. */
  private static WorkflowStub startOnlyOn(Worker worker, Map<String, Object> spec)
      throws Exception {
    List<Worker> others = cluster.workers.stream().filter(one -> !one.equals(worker)).toList();
    setDrained(true, others);
    WorkflowStub run = cluster.run(spec);
    assertThat(cluster.awaitRunning(spec.get("id").toString())).isEqualTo(worker);
    setDrained(false, others);
    return run;
  }

  private static WorkflowStub queued(Map<String, Object> spec) {
    WorkflowStub run = cluster.run(spec);
    awaitWaiting(spec.get("id").toString());
    return run;
  }

  private static void awaitWaiting(String id) {
    eventually(() -> assertThat(run(id).waiting()).isNotNull());
  }

  private static RunStatus run(String id) throws Exception {
    return cluster.worker("n0").api.get("/v1/runs/" + id).as(RunStatus.class);
  }

  private static void terminateQueue() {
    eventually(() ->
        cluster.client.newUntypedWorkflowStub(ClusterQueue.WORKFLOW_ID).terminate("by a test"));
  }

  private static void setDrained(boolean drained, List<Worker> workers) throws Exception {
    for (Worker worker : workers) {
      worker
          .api
          .send(
              drained ? "PUT" : "DELETE",
              "/v1/node/drain" + (drained ? "?reason=repairs" : ""),
              null)
          .as(NodeStatus.class);
    }
    for (Worker worker : workers) {
      eventually(
          Duration.ofMinutes(1),
          () -> assertThat(cluster.state(worker.name)).isEqualTo(drained ? "drained" : "ready"));
    }
  }
}
