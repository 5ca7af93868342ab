package dev.berth.workflow.client;

import dev.berth.model.DestroyRequest;
import dev.berth.workflow.Markdown;
import dev.berth.workflow.Names;
import io.temporal.client.WorkflowClient;
import io.temporal.client.WorkflowOptions;
import io.temporal.client.WorkflowStub;
import io.temporal.common.SearchAttributes;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** The one way to address a node's Launch and Destroy workflows. */
public record NodeSagas(WorkflowClient client, String node) {
  /** How long Temporal waits before it retries a workflow task that a dead worker held. */
  private static final Duration TASK_TIMEOUT = Duration.ofSeconds(5);

  /** A job's name and user are left to the workflow to fill in, if they are not known here. */
  public record Subject(String id, @Nullable String name, @Nullable String user) {
    public static Subject of(String id) {
      return new Subject(id, null, null);
    }
  }

  public WorkflowStub launch(Subject job) {
    return stub("Launch", Names.launch(node, job.id), job);
  }

  public WorkflowStub destroy(Subject job) {
    return stub("Destroy", Names.destroy(node, job.id), job);
  }

  /** Starts a Destroy, or joins the one that is open. */
  public WorkflowStub startOrJoinDestroy(DestroyRequest request) {
    WorkflowStub destroy = destroy(Subject.of(request.id()));
    Object[] input = {request};
    destroy.signalWithStart("join", input, input);
    return destroy;
  }

  /** Temporal allows a summary 400 bytes, and a letter of another script may take 12 in JSON. */
  private static @Nullable String brief(@Nullable String name) {
    return name == null || name.matches("\\p{ASCII}*")
        ? name
        : name.replaceFirst("(.{12}).+", "$1...");
  }

  private WorkflowStub stub(String type, String workflowId, Subject job) {
    SearchAttributes.Builder labels =
        SearchAttributes.newBuilder().set(Names.NODE, node).set(Names.CONTAINER, job.id);
    if (job.name != null) {
      labels.set(Names.NAME, job.name);
    }
    if (job.user != null) {
      labels.set(Names.USER, job.user);
    }
    return client.newUntypedWorkflowStub(
        type,
        WorkflowOptions.newBuilder()
            .setWorkflowId(workflowId)
            .setTaskQueue(Names.taskQueue(node))
            .setWorkflowTaskTimeout(TASK_TIMEOUT)
            .setDisableEagerExecution(false)
            .setStaticSummary(type + " " + Markdown.job(job.id, brief(job.name), job.user, node))
            .setTypedSearchAttributes(labels.build())
            .build());
  }
}
