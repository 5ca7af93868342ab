package dev.berth.machines;

import static dev.berth.testing.Api.job;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.faults.DeadMount;
import dev.berth.faults.Histories;
import dev.berth.faults.SiteHook;
import dev.berth.faults.Trap;
import dev.berth.model.GpuStatus;
import dev.berth.model.Json;
import dev.berth.model.Outcome;
import dev.berth.model.Outcome.Reason;
import dev.berth.model.PoolUse;
import dev.berth.model.State;
import dev.berth.model.Status;
import dev.berth.model.StepStatus.Phase;
import dev.berth.pools.TestPools;
import dev.berth.testing.Api;
import dev.berth.testing.Busybox;
import dev.berth.testing.Host;
import dev.berth.testing.OnHost;
import dev.berth.testing.TestNode;
import dev.berth.workflow.Names;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

/** This build takes over from the released one, which tests/bin/build-release has built. */
@OnHost
@Tag(OnHost.LONG)
final class UpgradeIT {
  private static final SiteHook hook = new SiteHook("deadline: 2m");

  @RegisterExtension
  static final TestNode node =
      new TestNode("--simulate-gpus=5", "--kill-timeout=1s")
          .in(hook.home())
          .using(Host.CHECKOUT.resolve("target/release/installation"), Map.of());

  private final Api api = node.api();
  private final TestPools pools = new TestPools(api);

  @Test
  @Timeout(value = 4, unit = TimeUnit.MINUTES)
  void takesOverAllThatTheReleaseLeft() throws Exception {
    Path go = Host.newDirectory().resolve("go");
    String waiting = "until [ -e " + go + " ]; do sleep 0.1; done; ";
    Busybox.importInto(api);
    Status gone = api.run(job("echo done; exit 7", "id", "gone", "name", "old"));
    Status running =
        api.launch(
            job("echo before; " + waiting + "echo after; exit 3", "gpus", 1, "user", "nobody"));

    node.temporal(
            "workflow",
            "start",
            "--task-queue=berth",
            "--type=Run",
            "-w",
            "open-run",
            "--input",
            new String(
                Json.bytes(job("echo up; " + waiting + "exit 5", "id", "placed", "user", "nobody")),
                UTF_8))
        .ok();
    api.awaitOutput("placed", "up");
    hook.holdLaunch(api, "launching", "exit 6");
    pools.fill(TestPools.pool("warm", 1, TestPools.server()));
    List<String> members = pools.members("warm");
    String drained = api.gpus().get(4).uuid();
    api.send("PUT", "/v1/gpus/" + drained + "/drain?reason=fan", null).as(GpuStatus.class);
    try (Trap trap = DeadMount.hangingReads()) {
      Status stuck = api.stop(trap.catchJob(api, "gpus", 1).id(), "0s");
      Status queued =
          api.launch(
              job("echo $WORD", "gpus", 4, "image", Busybox.NAME, "env", Map.of("WORD", "kept")));
      assertThat(List.of(stuck.state(), queued.state())).containsExactly(State.STUCK, State.QUEUED);
      node.terminateWorker();

      node.using(null, Map.of()).start();

      assertThat(api.status("old"))
          .usingRecursiveComparison()
          .ignoringFields("request")
          .isEqualTo(gone);
      assertThat(api.status("old").request().command()).isEqualTo(gone.command());
      assertThat(api.logs("gone")).isEqualTo("done\n");
      assertThat(api.status(running.id()))
          .extracting(Status::state, Status::gpus, Status::startedAt)
          .containsExactly(State.RUNNING, running.gpus(), running.startedAt());
      assertThat(api.status(queued.id()).state()).isEqualTo(State.QUEUED);
      assertThat(api.status(stuck.id()))
          .extracting(Status::state, Status::withheldGpus)
          .containsExactly(State.STUCK, stuck.withheldGpus());
      assertThat(api.gpus().get(4).reason()).isEqualTo("fan");
      Status claim = api.run(job("true", "pool", "warm"));
      assertThat(claim.pool()).isEqualTo(new PoolUse("warm", members.get(0), true));
      assertThat(claim.outcome().succeeded()).isTrue();

      trap.release();
      Files.createFile(go);
      hook.on("launching", Phase.APPLY, "");

      assertThat(api.awaitGone(running.id()).outcome())
          .isEqualTo(new Outcome(Reason.EXITED, 3, null));
      assertThat(api.awaitGone("launching").outcome())
          .isEqualTo(new Outcome(Reason.EXITED, 6, null));
      assertThat(node.temporal("workflow", "result", "-w", "open-run").ok())
          .contains("\"exitCode\":5");
      assertThat(api.logs(running.id())).isEqualTo("before\nafter\n");
      assertThat(api.awaitGone(queued.id()).outcome().succeeded()).isTrue();
      assertThat(api.logs(queued.id())).isEqualTo("kept\n");
      new Histories(node)
          .awaitEvent(Names.destroy(TestNode.NAME, stuck.id()), "WORKFLOW_EXECUTION_COMPLETED");
    }
    pools.removeAll();
    assertThat(node.cli("doctor").ok()).doesNotContain("FAULT", "unreadable");
  }
}
