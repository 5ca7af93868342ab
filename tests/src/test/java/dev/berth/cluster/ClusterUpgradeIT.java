package dev.berth.cluster;

import static dev.berth.cluster.Cluster.result;
import static dev.berth.testing.Api.job;
import static dev.berth.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.model.GangStatus;
import dev.berth.model.State;
import dev.berth.model.Status;
import dev.berth.testing.Host;
import dev.berth.testing.OnHost;
import io.temporal.client.WorkflowStub;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Every node goes from the release, which tests/bin/build-release has built, to this build. */
@OnHost
@Tag(OnHost.LONG)
final class ClusterUpgradeIT {
  @Test
  @Timeout(600)
  void runsAndGangsThatRunOrWaitFinishWithTheirTrueResults() throws Exception {
    Path go = Host.newDirectory().resolve("go");
    String untilGo = "until [ -e " + go + " ]; do sleep 0.1; done; ";
    Cluster cluster =
        Cluster.onSiteTemporal(
            Host.CHECKOUT.resolve("target/release/installation/bin/berth"), 2, "--node-timeout=1m");
    try {
      WorkflowStub running = cluster.run(job(untilGo + "exit 5", "id", "running", "gpus", 1));
      WorkflowStub gang = cluster.gang(2, job(untilGo, "gpus", 1), "5m");
      eventually(
          Duration.ofMinutes(1),
          () ->
              assertThat(cluster.live())
                  .filteredOn(job -> job.state() == State.RUNNING)
                  .hasSize(3));
      List<Status> before = cluster.live();
      WorkflowStub waiting = cluster.run(job("exit 6", "id", "waiting", "gpus", 2));
      WorkflowStub waitingGang = cluster.gang(2, job("true", "gpus", 2), "5m");
      eventually(() -> {
        Cluster.pace();
        assertThat(cluster.client.listExecutions("BerthState = 'queued'")).hasSize(2);
      });

      for (Worker worker : cluster.workers) {
        worker.shell.signal("TERM");
        worker.shell.finish();
      }
      cluster.berth = Host.berth();
      for (Worker worker : cluster.workers) {
        worker.start();
      }
      cluster.workers.forEach(Worker::awaitReady);

      eventually(Duration.ofMinutes(2), () -> assertThat(cluster.waiting()).hasSize(2));
      assertThat(cluster.live())
          .extracting(Status::pid)
          .containsExactlyInAnyOrderElementsOf(before.stream().map(Status::pid).toList());
      Files.createFile(go);
      assertThat(result(running, Status.class).outcome().exitCode()).isEqualTo(5);
      assertThat(result(waiting, Status.class).outcome().exitCode()).isEqualTo(6);
      for (WorkflowStub one : List.of(gang, waitingGang)) {
        assertThat(result(one, GangStatus.class).members())
            .hasSize(2)
            .allMatch(member -> member.outcome().succeeded());
      }
      cluster.assertNothingLeaked();
    } finally {
      cluster.close();
    }
  }
}
