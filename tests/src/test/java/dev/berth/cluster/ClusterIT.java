package dev.berth.cluster;

import static dev.berth.cluster.Cluster.failure;
import static dev.berth.cluster.Cluster.result;
import static dev.berth.testing.Api.job;
import static dev.berth.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.faults.DeadMount;
import dev.berth.model.GangStatus;
import dev.berth.model.GpuStatus;
import dev.berth.model.NodeStatus;
import dev.berth.model.Outcome;
import dev.berth.model.RunStatus;
import dev.berth.model.State;
import dev.berth.model.Status;
import dev.berth.pools.TestPools;
import dev.berth.testing.Api;
import dev.berth.testing.Host;
import dev.berth.testing.Jobs;
import dev.berth.testing.OnHost;
import dev.berth.testing.Shell;
import dev.berth.workflow.Names;
import io.temporal.client.WorkflowStub;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Runs, gangs and the command line, on three nodes that share one Temporal. */
@OnHost
@Tag(OnHost.LONG)
final class ClusterIT extends SharedClusterFixture {

  private final Path marks = Host.newDirectory();

  ClusterIT() throws IOException {}

  @BeforeAll
  static void start() throws Exception {
    Path site = Host.newDirectory();
    Shell.sh(
        """
        cd $1; echo "hooks: [{name: site, apply: $1/apply}]" >berth.yaml
        echo '#!/bin/sh
        case $BERTH_CONTAINER_ID in doomed-2-*) sleep 2; exit 1 ;; esac' >apply; chmod 700 apply
        """,
        site);
    cluster =
        new Cluster(
            3, "--node-timeout=1m", "--kill-timeout=1s", "--config=" + site.resolve("berth.yaml"));
  }

  @AfterEach
  void leavesNothing() throws Exception {
    cluster.assertNothingLeaked();
    cluster.server.assertNoStateIsPast(cluster.client);
  }

  @Test
  void runsAJobOnceHoweverOftenItIsAskedFor() throws Exception {
    Map<String, Object> spec =
        job("echo ran >>" + marks + "/once; exit 3", "id", "once", "gpus", 1);
    List<WorkflowStub> runs = List.of(cluster.run(spec), cluster.run(spec), cluster.run(spec));
    Status first = result(runs.get(0), Status.class);

    assertThat(first.outcome().exitCode()).isEqualTo(3);
    for (WorkflowStub again : List.of(runs.get(1), runs.get(2), cluster.run(spec))) {
      assertThat(result(again, Status.class)).isEqualTo(first);
    }
    assertThat(marks.resolve("once")).hasContent("ran");
    assertThat(failure(cluster.run(job("true", "id", "once")))).startsWith("conflict");
  }

  @Test
  void cancellingOrTerminatingARunDestroysItsJob() throws Exception {
    WorkflowStub pinned = cluster.start("Run", "berth-node-n1", job("sleep 600", "id", "pinned"));
    WorkflowStub terminated =
        cluster.run(job("sleep 600", "id", "orphan", "labels", Map.of("half", "a")));
    WorkflowStub early = cluster.start("Run", "berth-node-n2", job("sleep 600"));
    early.cancel();
    assertThat(cluster.awaitRunning("pinned").name).isEqualTo("n1");
    assertThat(cluster.awaitRunning("orphan").name).isEqualTo("n0");

    pinned.cancel();
    terminated.terminate("by a test");

    assertThat(failure(pinned)).isEqualTo("cancelled");
    assertThat(cluster.worker("n1").api.status("pinned").state()).isEqualTo(State.GONE);
    assertThat(failure(early)).isEqualTo("cancelled");
    assertThat(failure(cluster.run(job("sleep 600", "id", "pinned", "node", "n2"))))
        .startsWith("conflict");
    assertThat(
            result(cluster.run(job("sleep 600", "id", "pinned", "node", "n1")), Status.class)
                .outcome()
                .exitCode())
        .isEqualTo(143);
    assertThat(cluster.worker("n0").api.awaitGone("orphan").outcome().reason())
        .isEqualTo(Outcome.Reason.STOPPED);
  }

  @Test
  void failuresHaveTheirKindAsTheirType() throws Exception {
    Map<WorkflowStub, String> expected =
        Map.of(
            cluster.run(job("true", "gpus", 3)), "no-capacity: the job can never fit",
            cluster.run(job("true", "labels", Map.of("it's", "' OR 1"))),
                "no-capacity: the job can never fit",
            cluster.run(job("true", "gpus", 1, "gpuModel", "H100")),
                "no-capacity: the job can never fit",
            cluster.run(job("true", "user", "root")), "forbidden",
            cluster.run(job("true", "gpu", 1)), "invalid: unknown key 'gpu'",
            cluster.run(job("true", "cpusetCpus", "999")), "launch-failed",
            cluster.gang(4, job("true"), "1m"), "no-capacity: the job can never fit",
            cluster.gang(0, job("true"), "1m"), "invalid: nodes must be");
    for (Map.Entry<WorkflowStub, String> run : expected.entrySet()) {
      assertThat(failure(run.getKey())).startsWith(run.getValue());
    }
    Api drained = cluster.worker("n0").api;
    drained.send("PUT", "/v1/node/drain?reason=repairs", null).as(NodeStatus.class);
    eventually(() -> assertThat(cluster.state("n0")).isEqualTo("drained"));
    Map<String, Object> spec =
        job("true", "id", "refused", "labels", Map.of("half", "a"), "wait", false);
    assertThat(failure(cluster.run(spec))).startsWith("drained").contains("repairs");

    // A refusal does not use up the id.
    drained.send("DELETE", "/v1/node/drain", null).as(NodeStatus.class);
    eventually(() -> assertThat(cluster.state("n0")).isEqualTo("ready"));
    assertThat(result(cluster.run(spec), Status.class).node()).isEqualTo("n0");
  }

  @Test
  void aQuarantinedGpuIsNotAdvertisedAndAWaitingRunTakesTheFirstRoom() throws Exception {
    Worker maimed = cluster.worker("n1");
    String device = maimed.api.gpus().get(0).devices().get(0);
    Shell outsider =
        Shell.start(
            new ProcessBuilder(
                "perl",
                "-e",
                "select undef, undef, undef, 0.01 until sysopen(GPU, $ARGV[0], 128); sleep 600",
                device));
    try {
      eventually(() ->
          assertThat(maimed.api.gpus().get(0).state())
              .isEqualTo(GpuStatus.Availability.QUARANTINED));
      eventually(() ->
          assertThat(cluster.workers.get(0).api.get("/v1/nodes").as(NodeStatus[].class))
              .extracting(node -> node.free().gpus())
              .containsExactly(2, 1, 2));
      List<WorkflowStub> holders = new ArrayList<>();
      for (int i = 0; i < 5; i++) {
        holders.add(cluster.run(job("sleep 600", "id", "holder-" + i, "gpus", 1)));
      }
      for (int i = 0; i < 5; i++) {
        cluster.awaitRunning("holder-" + i);
      }

      assertThat(failure(cluster.run(job("true", "gpus", 1, "wait", false))))
          .startsWith("no-capacity");
      WorkflowStub waiting = cluster.run(job("true", "id", "waiting", "gpus", 1));
      eventually(() ->
          assertThat(
                  cluster.client.listExecutions(
                      "BerthContainer = 'waiting' AND BerthState = 'queued'"))
              .hasSize(1));
      assertThat(maimed.api.get("/v1/containers?all").as(Status[].class))
          .filteredOn(job -> job.id().matches("holder-.|waiting"))
          .hasSize(1);
      Worker freed = cluster.awaitRunning("holder-0");
      holders.get(0).cancel();

      assertThat(result(waiting, Status.class).node()).isEqualTo(freed.name);
      holders.subList(1, 5).forEach(WorkflowStub::cancel);
      Recorder.save(cluster, "waiting-run", waiting, "waiting");
      Recorder.save(cluster, "cancelled-run", holders.get(0), "holder-0");
    } finally {
      outsider.process.destroyForcibly().waitFor();
    }
  }

  @Test
  void aGangsMembersMeetAndOnesFailureEndsTheRest() throws Exception {
    String meet =
        """
        exec perl -MIO::Socket::INET -e '
          if ($ENV{NODE_RANK}) {
            select undef, undef, undef, 0.05 until $s = IO::Socket::INET->new("$ENV{MASTER_ADDR}:$ENV{MASTER_PORT}");
            print $s "$ENV{PET_NODE_RANK}\\n"; exit
          }
          $s = IO::Socket::INET->new(LocalAddr => "$ENV{PET_MASTER_ADDR}:$ENV{PET_MASTER_PORT}", Listen => 5) or die;
          print sort map { scalar readline $s->accept } 2 .. $ENV{NNODES}'
        """;
    // Each needs every GPU in the cluster, so they contend.
    List<WorkflowStub> rivals =
        List.of(
            cluster.gang(3, job(meet, "gpus", 2), "2m"),
            cluster.gang(3, job(meet, "gpus", 2), "2m"));
    for (WorkflowStub rival : rivals) {
      GangStatus gang = result(rival, GangStatus.class);
      Status first = gang.members().get(0);
      assertThat(gang.failedRank()).isNull();
      assertThat(gang.members())
          .extracting(Status::node)
          .containsExactlyInAnyOrder("n0", "n1", "n2");
      assertThat(cluster.worker(first.node()).api.logs(first.id())).isEqualTo("1\n2\n");
    }

    WorkflowStub failing = cluster.gang(3, job("[ $NODE_RANK = 1 ] && exit 7; sleep 600"), "2m");
    GangStatus failed = result(failing, GangStatus.class);

    assertThat(failed.failedRank()).isOne();
    assertThat(failed.members())
        .extracting(member -> member.outcome().reason())
        .containsExactly(Outcome.Reason.STOPPED, Outcome.Reason.EXITED, Outcome.Reason.STOPPED);
    Recorder.save(cluster, "failed-gang", failing, failed.id());
  }

  @Test
  void aGangThatCannotHaveEveryNodeStartsNoCommand() throws Exception {
    Map<String, Object> job = job("touch " + marks + "/$NODE_RANK");
    WorkflowStub holder = cluster.run(job("sleep 600", "id", "in-the-way", "gpus", 1));
    cluster.awaitRunning("in-the-way");
    // The site's hook fails its last member, long after the others could have started.
    WorkflowStub doomed =
        cluster.start("Gang", Names.SHARED_QUEUE, Map.of("id", "doomed", "nodes", 3, "job", job));
    job.put("gpus", 2);
    WorkflowStub late = cluster.gang(3, job, "2s");

    assertThat(failure(doomed)).startsWith("launch-failed");
    assertThat(failure(late)).startsWith("no-capacity").contains("deadline");
    assertThat(marks).isEmptyDirectory();
    assertThat(cluster.live()).extracting(Status::id).containsExactly("in-the-way");
    cluster.worker("n0").api.send("DELETE", "/v1/runs/in-the-way", null).as(RunStatus.class);
    assertThat(result(holder, Status.class).outcome().reason()).isEqualTo(Outcome.Reason.STOPPED);
    Recorder.save(cluster, "rolled-back-gang", doomed, "doomed");
  }

  @Test
  void theCommandLineReachesOtherNodesAndOnlyTheCallersJobs() throws Exception {
    Worker here = cluster.worker("n0");
    Shell remote =
        here.startCli(
            Host.asUser(Cluster.MEMBER, Cluster.GROUP),
            "run",
            "--node=n1",
            "--id=far",
            "-e",
            "NAMED=1",
            "--",
            "sh",
            "-c",
            "id -u; echo $NAMED$CALLERS_OWN; seq 200000; echo done >&2; sleep 600");
    Shell gang =
        here.startCli(
            List.of(), "run", "--nodes=2", "--label=half=b", "--", "sh", "-c", "echo $NODE_RANK");
    eventually(() -> assertThat(remote.err()).isEqualTo("done\n"));

    assertThat(gang.finish().ok().lines()).containsExactlyInAnyOrder("[0] 0", "[1] 1");
    assertThat(here.cliAs(Cluster.OTHER_MEMBER, "logs", "--node=n1", "far").err())
        .contains("another user's job");
    assertThat(here.cliAs(Cluster.OTHER_MEMBER, "stop", "far").status()).isOne();
    assertThat(
            here.cliAs(Cluster.OTHER_MEMBER, "run", "--node=n1", "--user=" + Cluster.MEMBER, "true")
                .err())
        .contains("only root may");
    assertThat(here.cli("nodes").ok()).containsPattern("n2 +2/2 .* half=b,own=n2 +in service");
    assertThat(here.cliAs(Cluster.MEMBER, "stop", "--node=n1", "far").ok()).isEqualTo("far\n");
    Shell.Result ended = remote.finish();
    assertThat(ended.status()).isEqualTo(143);
    assertThat(ended.out()).isEqualTo(Cluster.MEMBER + "\n1\n" + Shell.sh("seq 200000"));
    assertThat(cluster.temporal("workflow", "show", "-w", Names.job("far"), "--detailed").ok())
        .contains("env.NAMED")
        .doesNotContain("env.CALLERS_OWN", "199999");
  }

  @Test
  void aPlacedJobIsFoundByItsIdAndAnInterruptEndsAGang() throws Exception {
    Worker here = cluster.worker("n0");
    Shell gang =
        here.startCli(
            List.of("env", "--default-signal=INT"),
            "run",
            "--nodes=3",
            "--",
            "sh",
            "-c",
            "echo up; sleep 600");
    String id = here.cli("run", "-d", "--label=half=b", "--", "sleep", "600").ok().strip();
    eventually(() -> assertThat(gang.out().lines()).hasSize(3));

    gang.signal("INT");

    assertThat(here.cli("inspect", id).ok())
        .containsPattern("Node +n[12]")
        .containsPattern("State +running");
    assertThat(here.cli("stop", id).ok()).isEqualTo(id + "\n");
    assertThat(gang.finish().status()).as("it dies of SIGINT").isEqualTo(130);
    assertThat(gang.err()).contains("stopped (143)");
  }

  @Test
  void aClaimFindsTheNodeThatHasItsPool() throws Exception {
    TestPools pools = new TestPools(cluster.worker("n2").api);
    pools.fill(TestPools.pool("warm", 1, TestPools.server("gpus", 2), "shared", true));
    try {
      eventually(() ->
          assertThat(cluster.worker("n0").api.get("/v1/nodes").as(NodeStatus[].class)[2].pools())
              .anyMatch(pool -> pool.ready() == 1));
      Status claim = result(cluster.run(job("true", "pool", "warm")), Status.class);
      Shell.Result gang =
          cluster
              .worker("n0")
              .cli(
                  "run",
                  "--nodes=1",
                  "--pool=warm",
                  "--",
                  "sh",
                  "-c",
                  "echo $MASTER_ADDR:$MASTER_PORT");

      assertThat(claim.node()).isEqualTo("n2");
      assertThat(claim.pool().hit()).isTrue();
      assertThat(gang.ok()).matches(cluster.worker("n2").address + ":\\d+\n");
      assertThat(
              result(
                      cluster.run(job("true", "gpus", 2, "labels", Map.of("own", "n2"))),
                      Status.class)
                  .gpus())
          .hasSize(2);
    } finally {
      pools.removeAll();
    }
  }

  @Test
  void aStuckMemberEndsItsGangAndShowsFromAnotherNode() throws Exception {
    WorkflowStub gang;
    try (DeadMount mount = DeadMount.hangingReads()) {
      gang =
          cluster.gang(
              2,
              job(
                  "[ $NODE_RANK = 1 ] && sleep 600; " + Jobs.usingGpus(mount.bait()),
                  "labels",
                  Map.of("half", "b")),
              "1m");
      eventually(() ->
          assertThat(cluster.live()).filteredOn(job -> job.state() == State.RUNNING).hasSize(2));
      Status first = cluster.live().stream().min(Comparator.comparing(Status::id)).orElseThrow();
      Api api = cluster.worker(first.node()).api;
      mount.spring(api.status(first.id()).pid());
      api.stop(first.id(), "0s");

      eventually(
          () -> assertThat(cluster.live()).extracting(Status::state).containsExactly(State.STUCK));
      eventually(
          () -> assertThat(cluster.worker("n0").api.get("/v1/stuck").body()).contains(first.id()));
      assertThat(cluster.worker("n0").cli("ps", "--stuck").ok())
          .contains(first.node() + ": " + first.id() + " is stuck", "survivor:");
    }
    assertThat(result(gang, GangStatus.class).failedRank()).isZero();
  }
}
