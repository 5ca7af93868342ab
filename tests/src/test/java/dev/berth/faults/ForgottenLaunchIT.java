package dev.berth.faults;

import static dev.berth.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.model.Outcome;
import dev.berth.model.StepStatus.Phase;
import dev.berth.testing.OnHost;
import dev.berth.testing.Shell;
import dev.berth.testing.TestNode;
import dev.berth.workflow.Names;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A job that is half launched when Temporal loses its database. */
@OnHost
@Tag(OnHost.LONG)
final class ForgottenLaunchIT {
  private static final SiteHook hook = new SiteHook("deadline: 1m");

  @RegisterExtension static final TestNode node = new TestNode("--simulate-gpus=1").in(hook.home());

  @Test
  void getsAnotherLaunchAndRunsOnce() throws Exception {
    hook.holdLaunch(node.api(), "held", "echo ran; exit 3");
    String launch = Names.launch(TestNode.NAME, "held");
    new Histories(node).awaitEvent(launch, "ACTIVITY_TASK_SCHEDULED");

    Shell.sh(
        "kill -STOP $1; truncate -s 0 $2 $2-wal; kill -KILL $1",
        node.temporalProcess().orElseThrow().pid(),
        node.home().resolve("state/temporal/temporal.db"));
    eventually(() -> assertThat(node.log()).contains("is set aside"));
    new Histories(node).awaitEvent(launch, "ACTIVITY_TASK_SCHEDULED");
    hook.on("held", Phase.APPLY, "");

    assertThat(node.api().awaitGone("held").outcome())
        .isEqualTo(new Outcome(Outcome.Reason.EXITED, 3, null));
    assertThat(node.api().logs("held")).isEqualTo("ran\n");
  }
}
