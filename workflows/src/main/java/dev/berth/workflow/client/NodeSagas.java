package dev.berth.workflow.client;

import dev.berth.model.DestroyRequest;
import dev.berth.workflow.Names;
import io.temporal.client.WorkflowClient;
import io.temporal.client.WorkflowOptions;
import io.temporal.client.WorkflowStub;
import io.temporal.common.SearchAttributes;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** The one way to address a node's Launch and Destroy workflows. */
public record NodeSagas(WorkflowClient client, String node) {
  /** How long a workflow task that a dead worker held stays lost. */
  private static final Duration TASK_TIMEOUT = Duration.ofSeconds(5);

  public WorkflowStub launch(String id, @Nullable String name) {
    return stub("Launch", Names.launch(node, id), id, name);
  }

  public WorkflowStub destroy(String id, @Nullable String name) {
    return stub("Destroy", Names.destroy(node, id), id, name);
  }

  /** Starts a Destroy, or joins the one that is open. */
  public WorkflowStub startOrJoinDestroy(DestroyRequest request) {
    WorkflowStub destroy = destroy(request.id(), null);
    Object[] input = {request};
    destroy.signalWithStart("join", input, input);
    return destroy;
  }

  private WorkflowStub stub(String type, String workflowId, String id, @Nullable String name) {
    return client.newUntypedWorkflowStub(
        type,
        WorkflowOptions.newBuilder()
            .setWorkflowId(workflowId)
            .setTaskQueue(Names.taskQueue(node))
            .setWorkflowTaskTimeout(TASK_TIMEOUT)
            .setDisableEagerExecution(false)
            .setStaticSummary(
                "%s `%s`%s on `%s`"
                    .formatted(type, id, name == null ? "" : " (`" + name + "`)", node))
            .setTypedSearchAttributes(
                SearchAttributes.newBuilder()
                    .set(Names.NODE, node)
                    .set(Names.CONTAINER, id)
                    .build())
            .build());
  }
}
