package dev.berth.faults;

import static dev.berth.testing.Api.job;
import static dev.berth.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.model.GpuStatus;
import dev.berth.model.GpuStatus.Availability;
import dev.berth.model.Outcome.Reason;
import dev.berth.model.Status;
import dev.berth.model.StepStatus.Phase;
import dev.berth.testing.Api;
import dev.berth.testing.OnHost;
import dev.berth.testing.TestNode;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A hook and another job never have the same GPU, whatever fails. */
@OnHost
final class HookGpusIT {
  private static final SiteHook hook = new SiteHook("deadline: 1m");

  @RegisterExtension
  static final TestNode node =
      new TestNode("--simulate-gpus=1", "--temporal=memory").in(hook.home());

  private final Api api = node.api();

  @Test
  void aRetryIsNotToldOfAGpuThatWasReturned() throws Exception {
    hook.on("flaky", Phase.UNDO, failingOnce(hook.home().resolve("failed")));
    String gpu = api.launch(job("true", "id", "flaky", "gpus", 1)).gpus().get(0);
    api.launch(job("sleep 3600", "id", "next", "gpus", 1));

    api.awaitGone("flaky");

    assertThat(hook.calls("flaky"))
        .containsExactly(
            "apply " + gpu + " root", "undo " + gpu + " root exited", "undo root exited");
    eventually(() -> assertThat(api.gpus().get(0).owner()).isEqualTo("next"));
  }

  @Test
  void aHookIsEndedAndUndoneWhenTheLedgerIsLostWhileItApplies() throws Exception {
    Path undoing = hook.home().resolve("orphan.undo");
    hook.on("orphan", Phase.UNDO, "while [ -s " + undoing + " ]; do sleep 0.02; done");
    hook.holdLaunch(api, "orphan", "true");
    String gpu = api.gpus().get(0).uuid();
    node.killWorker();

    new StoredLedger(node).delete();
    node.start();

    try {
      eventually(
          Duration.ofSeconds(10),
          () -> assertThat(hook.calls("orphan")).contains("undo " + gpu + " root lost"));
      assertThat(isRunning(Phase.APPLY)).isFalse();
      assertThat(api.gpus().get(0).owner()).isEqualTo("orphan");
    } finally {
      hook.on("orphan", Phase.APPLY, "");
      hook.on("orphan", Phase.UNDO, "");
    }
    Status gone = api.awaitGone("orphan");
    assertThat(gone.outcome().reason()).isEqualTo(Reason.LOST);
    assertThat(gone.startedAt()).isNull();
  }

  @Test
  @Tag(OnHost.LONG)
  void aHookThatDrainsKeepsTheGpuForItsRetriesEvenIfItIsUndrained() throws Exception {
    SiteHook check = new SiteHook("deadline: 1m, drainOnFailure: true");
    Path undo = check.home().resolve("sick.undo");
    check.on(
        "sick",
        Phase.UNDO,
        failingOnce(check.home().resolve("failed"))
            + "; while [ -s %s ]; do sleep 0.02; done".formatted(undo));
    TestNode other = new TestNode("--simulate-gpus=1", "--temporal=memory").in(check.home()).open();
    try {
      Api itsApi = other.api();
      String gpu = itsApi.launch(job("true", "id", "sick", "gpus", 1)).gpus().get(0);
      itsApi.launch(job("true", "id", "next", "gpus", 1));
      eventually(() -> assertThat(check.calls("sick")).hasSize(3));

      itsApi.send("DELETE", "/v1/gpus/" + gpu + "/drain", null).as(GpuStatus.class);

      assertThat(check.calls("sick")).last().isEqualTo("undo " + gpu + " root exited");
      assertThat(itsApi.gpus().get(0).owner()).isEqualTo("sick");
      check.on("sick", Phase.UNDO, "");
      assertThat(itsApi.awaitGone("next").outcome().exitCode()).isZero();
      assertThat(itsApi.gpus().get(0).state()).isEqualTo(Availability.FREE);
    } finally {
      check.on("sick", Phase.UNDO, "");
      other.close();
    }
  }

  @Test
  @Tag(OnHost.LONG)
  void aRetryIsEndedAndRepeatedWhenTheLedgerIsLost() throws Exception {
    hook.on("late", Phase.UNDO, failingOnce(hook.home().resolve("late")) + "; sleep 3600");
    api.launch(job("exit 5", "id", "late", "gpus", 1));
    eventually(() -> assertThat(hook.calls("late")).hasSize(3));
    node.killWorker();

    new StoredLedger(node).delete();
    hook.on("late", Phase.UNDO, "");
    node.start();

    assertThat(api.awaitGone("late").outcome().exitCode()).isEqualTo(5);
    assertThat(hook.calls("late")).hasSize(4).last().isEqualTo("undo root exited");
    assertThat(hook.home().resolve("state/hook-records")).isEmptyDirectory();
  }

  private static String failingOnce(Path mark) {
    return "[ -e %s ] || { touch %s; exit 1; }".formatted(mark, mark);
  }

  private static boolean isRunning(Phase phase) {
    String script = hook.home().resolve(phase.toString()).toString();
    return ProcessHandle.allProcesses()
        .anyMatch(process -> process.info().commandLine().orElse("").endsWith(script));
  }
}
