package dev.berth.run;

import static dev.berth.testing.Api.job;
import static dev.berth.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.faults.Histories;
import dev.berth.model.State;
import dev.berth.model.Status;
import dev.berth.model.StepStatus;
import dev.berth.testing.Api;
import dev.berth.testing.Busybox;
import dev.berth.testing.OnHost;
import dev.berth.testing.TestNode;
import dev.berth.workflow.Names;
import io.temporal.common.WorkflowExecutionHistory;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.Statement;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The work that a job is spared, and that nothing is lost by it. */
@OnHost
@Tag(OnHost.LONG)
final class LeanLaunchIT {
  @RegisterExtension static final TestNode node = new TestNode("--simulate-gpus=1");

  private final Api api = node.api();

  @BeforeEach
  void importImage() throws Exception {
    Busybox.importInto(api);
  }

  @Test
  void onlyStepsThatActOnTheMachineAreActivities() throws Exception {
    Status plain = api.run(job("echo \"[${CUDA_VISIBLE_DEVICES-unset}]\"", "image", Busybox.NAME));
    Status withGpu = api.run(job("true", "image", Busybox.NAME, "gpus", 1));

    assertThat(api.logs(plain.id())).isEqualTo("[]\n");
    assertThat(plain.steps()).hasSize(10).allMatch(StepStatus::undone);
    assertSteps(
        plain,
        "image cgroup sandbox root container process",
        "process container usage sandbox cgroup allocation image");
    assertSteps(
        withGpu,
        "image allocation cgroup sandbox root gpu container process",
        "process container usage gpu sandbox cgroup allocation image");
  }

  @Test
  void historyLeavesOutArgumentsAndNullsButAResultKeepsItsNulls() throws Exception {
    String launch = Names.launch(TestNode.NAME, api.run(job("true")).id());
    String noPool = "pool\\\":null";

    eventually(() -> {
      var history = WorkflowExecutionHistory.fromJson(new Histories(node).of(launch));
      assertThat(history.getLastEvent().getWorkflowExecutionCompletedEventAttributes().toString())
          .contains(noPool);
      assertThat(history.getEvents())
          .filteredOn(event -> event.hasMarkerRecordedEventAttributes())
          .map(event -> event.getMarkerRecordedEventAttributes().getDetailsMap())
          .isNotEmpty()
          .allSatisfy(details -> {
            assertThat(details).doesNotContainKey("input");
            assertThat(String.valueOf(details.get("result"))).doesNotContain(noPool);
          });
    });
  }

  @Test
  void aJobThatWaitsKeepsAnImageThatWasStoredWhenItCame() throws Exception {
    Status first = api.launch(job("sleep 600", "gpus", 1));
    Status waiting = api.launch(job("exit 7", "gpus", 1, "image", Busybox.NAME));
    assertThat(waiting.state()).isEqualTo(State.QUEUED);

    node.cli("image", "rm", Busybox.NAME).ok();
    api.stop(first.id(), "0s");

    assertThat(api.awaitGone(waiting.id()).outcome().exitCode()).isEqualTo(7);
  }

  @Test
  void temporalFindsAWorkflowByAnAttributeWithoutItsIndex() throws Exception {
    String id = api.run(job("true")).id();

    String query = "BerthContainer = '%s' AND WorkflowType = 'Destroy'".formatted(id);
    eventually(() ->
        assertThat(node.temporal("workflow", "list", "--query", query).ok())
            .contains(Names.destroy(TestNode.NAME, id)));
    String file = "jdbc:sqlite:" + node.home().resolve("state/temporal/temporal.db");
    String indexes = "SELECT group_concat(name) FROM sqlite_master WHERE name LIKE 'by%'";
    try (Connection database = DriverManager.getConnection(file);
        Statement statement = database.createStatement();
        ResultSet names = statement.executeQuery(indexes)) {
      assertThat(names.getString(1).split(","))
          .containsExactlyInAnyOrder("by_status", "by_workflow_id");
    }
  }

  private static void assertSteps(Status job, String applied, String undone) {
    eventually(() -> {
      assertThat(stepsIn(Names.launch(TestNode.NAME, job.id()), "Apply ")).isEqualTo(applied);
      assertThat(stepsIn(Names.destroy(TestNode.NAME, job.id()), "Undo ")).isEqualTo(undone);
    });
  }

  private static String stepsIn(String workflowId, String prefix) throws Exception {
    String json = new Histories(node).of(workflowId);
    List<String> steps =
        WorkflowExecutionHistory.fromJson(json).getEvents().stream()
            .map(event -> event.getMarkerRecordedEventAttributes().getDetailsMap().get("type"))
            .filter(type -> type != null)
            .map(type -> type.getPayloads(0).getData().toStringUtf8().replace("\"", ""))
            .filter(type -> type.startsWith(prefix))
            .map(type -> type.substring(prefix.length()))
            .toList();
    return String.join(" ", steps);
  }
}
