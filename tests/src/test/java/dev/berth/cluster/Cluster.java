package dev.berth.cluster;

import static dev.berth.testing.Eventually.eventually;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.linux.Directories;
import dev.berth.model.Ids;
import dev.berth.model.Json;
import dev.berth.model.NodeStatus;
import dev.berth.model.State;
import dev.berth.model.Status;
import dev.berth.testing.Host;
import dev.berth.testing.Shell;
import dev.berth.workflow.ClusterQueue;
import dev.berth.workflow.Names;
import dev.berth.workflow.QueueState;
import io.temporal.client.WorkflowClient;
import io.temporal.client.WorkflowFailedException;
import io.temporal.client.WorkflowOptions;
import io.temporal.client.WorkflowStub;
import io.temporal.failure.ApplicationFailure;
import io.temporal.failure.CanceledFailure;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;

/** Real workers, each in a network namespace of its own, on one real Temporal server. */
public final class Cluster {
  public static final int GPUS = 2;
  static final int MEMBER = 4001;
  static final int OTHER_MEMBER = 4002;
  static final int GROUP = 4000;
  static final int METRICS_PORT = 9090;

  public final List<Worker> workers = new ArrayList<>();
  final ClusterTemporal server;

  /** Set once the cluster is formed. */
  WorkflowClient client;

  /** The launcher that workers and commands are started with from now on. */
  Path berth;

  /** For every {@code berth node}. */
  final List<String> flags;

  private final Set<String> processesBefore;
  private final Set<String> cgroupsBefore;
  private final List<String> mountsBefore;

  /** Formed by init and join, with n0 first. The flags are those of {@code berth node}. */
  public Cluster(int size, String... flags) throws Exception {
    this(Host.berth(), false, size, flags);
    init();
    List<Shell> joins = new ArrayList<>();
    for (Worker worker : workers.subList(1, size)) {
      joins.add(worker.startCli(List.of(), "cluster", "join", token()));
    }
    for (Shell join : joins) {
      join.finish().ok();
    }
    workers.forEach(Worker::awaitReady);
  }

  private Cluster(Path berth, boolean onSite, int size, String[] flags) throws Exception {
    this.flags = List.of(flags);
    this.berth = berth;
    Shell.sh(
        "ip link add cluster type bridge; ip address add 10.77.0.1/24 dev cluster; ip link set cluster up");
    processesBefore = Host.processes();
    cgroupsBefore = Host.cgroups();
    // A real server's limit. The first release's nodes cannot start together under it.
    server = new ClusterTemporal(onSite, berth.equals(Host.berth()) ? 10 : 100);
    for (int number = 0; number < size; number++) {
      workers.add(new Worker(this, number));
    }
    mountsBefore = Host.mounts();
    for (Worker worker : workers) {
      worker.start();
    }
    workers.forEach(Worker::awaitConnected);
  }

  /** Nodes that each stand alone, for a test that forms the cluster itself. */
  static Cluster unformed(int size, String... flags) throws Exception {
    return new Cluster(Host.berth(), false, size, flags);
  }

  /** Nodes on a site's Temporal, which asks for no credentials and has its metrics on loopback. */
  static Cluster onSiteTemporal(int size, String... flags) throws Exception {
    return onSiteTemporal(Host.berth(), size, flags);
  }

  static Cluster onSiteTemporal(Path berth, int size, String... flags) throws Exception {
    Cluster cluster = new Cluster(berth, true, size, flags);
    cluster.client = cluster.server.newClient();
    cluster.workers.forEach(Worker::awaitReady);
    // They all found the search attributes missing at once.
    assertThat(
            Json.MAPPER
                .readTree(
                    cluster
                        .temporal(
                            "operator", "namespace", "describe", "-n", "default", "-o", "json")
                        .ok())
                .at("/config/customSearchAttributeAliases"))
        .doesNotHaveDuplicates()
        .isNotEmpty();
    return cluster;
  }

  /** Makes n0 the first node, and gets a certificate for the tests' own client. */
  void init() throws Exception {
    workers.getFirst().cli("cluster", "init").ok();
    Path files = Host.newDirectory().resolve("tls");
    server.reachWith(
        workers.getFirst().cli("cluster", "certificate", "tests", files.toString()).ok());
    client = server.newClient();
  }

  String token() throws Exception {
    return workers.getFirst().cli("cluster", "token").ok().strip();
  }

  /** Kills the cluster's Temporal and keeps it down for that long. The workers run on. */
  void takeTemporalAway(Duration time) throws Exception {
    stopTemporal();
    Thread.sleep(time);
    startTemporal();
  }

  /** The first half of {@link #takeTemporalAway}, for a test that has things to do meanwhile. */
  void stopTemporal() throws Exception {
    server.stop(workers.getFirst().shell.process);
  }

  /** Returns once every worker has reached it again. */
  void startTemporal() throws Exception {
    server.start();
    eventually(
        Duration.ofMinutes(2),
        () -> client.newUntypedWorkflowStub(Names.node(workers.getFirst().name)).describe());
    workers.forEach(Worker::awaitConnected);
  }

  public Worker worker(String name) {
    return workers.stream().filter(worker -> worker.name.equals(name)).findFirst().orElseThrow();
  }

  public WorkflowStub run(Map<String, Object> spec) {
    return start("Run", Names.SHARED_QUEUE, spec);
  }

  WorkflowStub gang(int nodes, Map<String, Object> job, String deadline) {
    return start(
        "Gang", Names.SHARED_QUEUE, Map.of("nodes", nodes, "job", job, "deadline", deadline));
  }

  WorkflowStub start(String type, String queue, Object input) {
    WorkflowStub workflow =
        client.newUntypedWorkflowStub(
            type,
            WorkflowOptions.newBuilder()
                .setWorkflowId(type + "-" + Ids.random())
                .setTaskQueue(queue)
                .build());
    workflow.start(input);
    return workflow;
  }

  public static <T> T result(WorkflowStub workflow, Class<T> type) throws TimeoutException {
    return workflow.getResult(150, SECONDS, type);
  }

  /** The failure as "TYPE: MESSAGE", or "cancelled". */
  static String failure(WorkflowStub workflow) throws TimeoutException {
    try {
      return "no failure: " + result(workflow, JsonNode.class);
    } catch (WorkflowFailedException e) {
      return describe(e);
    }
  }

  static String describe(WorkflowFailedException failure) {
    return failure.getCause() instanceof ApplicationFailure typed
        ? typed.getType() + ": " + typed.getOriginalMessage()
        : failure.getCause() instanceof CanceledFailure
            ? "cancelled"
            : String.valueOf(failure.getCause());
  }

  /** A node's state, as any client finds it. */
  String state(String node) {
    pace();
    return client
        .listExecutions(
            "WorkflowType = 'Node' AND ExecutionStatus = 'Running' AND BerthNode = '" + node + "'")
        .map(record -> record.getTypedSearchAttributes().get(Names.STATE))
        .findFirst()
        .orElse("unknown");
  }

  /** The ids of the tickets in the cluster's queue. */
  Set<String> waiting() {
    return queue().tickets().keySet();
  }

  QueueState queue() {
    return QueueState.unpack(
        client.newWorkflowStub(ClusterQueue.class, ClusterQueue.WORKFLOW_ID).state());
  }

  /** Waits until a container runs, and says where. */
  Worker awaitRunning(String id) throws Exception {
    eventually(() ->
        assertThat(live()).anyMatch(job -> job.id().equals(id) && job.state() == State.RUNNING));
    return worker(
        live().stream().filter(job -> job.id().equals(id)).findFirst().orElseThrow().node());
  }

  List<Status> live() throws Exception {
    List<Status> all = new ArrayList<>();
    for (Worker worker : workers) {
      all.addAll(worker.api.live());
    }
    return all;
  }

  Shell.Result temporal(String... arguments) throws Exception {
    return server.cli(arguments);
  }

  /** Asks the kernel, and Temporal: nothing of any job is left, not even an open workflow. */
  void assertNothingLeaked() throws Exception {
    eventually(Duration.ofMinutes(1), () -> assertThat(live()).as("containers").isEmpty());
    eventually(
        Duration.ofMinutes(1),
        () -> {
          pace();
          assertThat(
                  client
                      .listExecutions(
                          "ExecutionStatus = 'Running' AND WorkflowType NOT IN ('Node', 'Queue')")
                      .map(open -> open.getExecution().getWorkflowId()))
              .as("open workflows")
              .isEmpty();
        });
    Set<String> own = new HashSet<>(processesBefore);
    server
        .process(workers.getFirst().shell.process)
        .ifPresent(one -> own.add(one.pid() + " temporal"));
    workers.forEach(worker -> own.add(worker.shell.process.pid() + " java"));
    eventually(Duration.ofSeconds(5), () -> assertThat(Host.processes()).isSubsetOf(own));
    assertThat(Host.cgroups())
        .as("cgroups")
        .allMatch(path -> cgroupsBefore.contains(path) || path.matches(".*/berth-\\w+"));
    assertThat(Host.mounts()).isEqualTo(mountsBefore);
    for (Worker worker : workers) {
      assertThat(Directories.list(worker.home.resolve("state/sandboxes"))).isEmpty();
      eventually(
          () -> assertThat(worker.api.node().free()).isEqualTo(worker.api.node().capacity()));
    }
  }

  /** Before a list query in a loop, which would otherwise use up what the server allows. */
  static void pace() {
    LockSupport.parkNanos(Duration.ofMillis(250).toNanos());
  }

  void printLogs() throws IOException {
    for (Worker worker : workers) {
      List<String> lines =
          worker
              .shell
              .err()
              .lines()
              .filter(line -> !line.contains("INFO") && !line.startsWith("\t"))
              .toList();
      System.err.println(
          "The last warnings of "
              + worker.name
              + ":\n"
              + String.join("\n", lines.subList(Math.max(0, lines.size() - 20), lines.size())));
    }
  }

  public void close() throws Exception {
    try {
      // The first node last, since the others need its Temporal to destroy their jobs.
      for (Worker worker : workers.reversed()) {
        worker.api.send("DELETE", "/v1/node?force", null).as(NodeStatus.class);
      }
      for (Worker worker : workers) {
        assertThat(worker.shell.finish().status()).isZero();
      }
      assertThat(Host.cgroups()).isSubsetOf(cgroupsBefore);
    } finally {
      if (client != null) {
        client.getWorkflowServiceStubs().shutdownNow();
      }
      server.close();
      for (Worker worker : workers) {
        worker.kill();
        Shell.sh("ip link delete $1; ip netns delete $1", worker.name);
      }
      Shell.sh("ip link delete cluster");
    }
  }
}
