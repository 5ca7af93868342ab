package dev.berth.worker.temporal;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.berth.ledger.Container;
import dev.berth.model.DestroyRequest;
import dev.berth.model.Spec;
import dev.berth.workflow.Names;
import io.grpc.Status.Code;
import io.grpc.StatusRuntimeException;
import io.temporal.api.common.v1.WorkflowExecution;
import io.temporal.api.enums.v1.WorkflowExecutionStatus;
import io.temporal.api.history.v1.HistoryEvent;
import io.temporal.api.workflowservice.v1.DescribeWorkflowExecutionRequest;
import io.temporal.api.workflowservice.v1.DescribeWorkflowExecutionResponse;
import io.temporal.client.WorkflowClient;
import io.temporal.client.WorkflowExecutionAlreadyStarted;
import io.temporal.client.WorkflowNotFoundException;
import io.temporal.client.WorkflowOptions;
import io.temporal.common.SearchAttributes;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Starts, wakes and examines this node's workflows. */
public final class Workflows {
  /** How long a workflow task that a dead worker held stays lost. */
  private static final Duration TASK_TIMEOUT = Duration.ofSeconds(5);

  /** A task that has failed this often will not pass by being tried again. */
  private static final int WEDGED_FAILURES = 3;

  private static final Logger log = LoggerFactory.getLogger(Workflows.class);

  private final WorkflowClient client;
  private final String node;

  public Workflows(WorkflowClient client, String node) {
    this.client = client;
    this.node = node;
  }

  public String destroyId(String id) {
    return Names.destroy(node, id);
  }

  /** The input names the container and nothing else, so its environment stays out of history. */
  public boolean startLaunch(Container container) {
    return start(
        "Launch", Names.launch(node, container.id()), container, Spec.reference(container.id()));
  }

  public boolean startDestroy(Container container) {
    return start(
        "Destroy", destroyId(container.id()), container, new DestroyRequest(container.id(), null));
  }

  /** Returns false if the workflow is not open. */
  public boolean wake(String workflowId) {
    try {
      client.newUntypedWorkflowStub(workflowId).signal("wake");
      return true;
    } catch (WorkflowNotFoundException e) {
      return false;
    }
  }

  /** Whether a workflow is open and able to go on. One that is wedged is terminated. */
  public boolean isAlive(String workflowId, String runId) {
    DescribeWorkflowExecutionResponse description = describe(workflowId, runId);
    if (description == null
        || description.getWorkflowExecutionInfo().getStatus()
            != WorkflowExecutionStatus.WORKFLOW_EXECUTION_STATUS_RUNNING) {
      return false;
    }
    int attempt = description.getPendingWorkflowTask().getAttempt();
    if (attempt > 1
        && failures(description.getWorkflowExecutionInfo().getExecution(), attempt)
            >= WEDGED_FAILURES) {
      log.error("terminating {}, whose workflow task keeps failing", workflowId);
      client.newUntypedWorkflowStub(workflowId).terminate("wedged; the node takes over");
      return false;
    }
    return true;
  }

  /** Whether Temporal has no record of a run, as after its database was replaced. */
  public boolean isForgotten(String workflowId, String runId) {
    return describe(workflowId, runId) == null;
  }

  private @Nullable DescribeWorkflowExecutionResponse describe(String workflowId, String runId) {
    WorkflowExecution execution =
        WorkflowExecution.newBuilder().setWorkflowId(workflowId).setRunId(runId).build();
    try {
      return client
          .getWorkflowServiceStubs()
          .blockingStub()
          .withDeadlineAfter(5, SECONDS)
          .describeWorkflowExecution(
              DescribeWorkflowExecutionRequest.newBuilder()
                  .setNamespace(client.getOptions().getNamespace())
                  .setExecution(execution)
                  .build());
    } catch (StatusRuntimeException e) {
      if (e.getStatus().getCode() == Code.NOT_FOUND) {
        return null;
      }
      throw e;
    }
  }

  /**
   * How often the pending task has failed. The attempt alone does not say: it also counts tasks
   * that were lost in crashes, and a signal resets it. History has each attempt that was a first.
   */
  private int failures(WorkflowExecution execution, int attempt) {
    int recorded = 0;
    for (HistoryEvent event :
        client.fetchHistory(execution.getWorkflowId(), execution.getRunId()).getEvents()) {
      if (event.hasWorkflowTaskCompletedEventAttributes()) {
        recorded = 0;
      } else if (event.hasWorkflowTaskFailedEventAttributes()
          && event.getWorkflowTaskFailedEventAttributes().hasFailure()) {
        recorded++;
      }
    }
    return recorded == 0 ? 0 : recorded + attempt - 2;
  }

  /** Returns false if a workflow with this id is open already. */
  private boolean start(String type, String workflowId, Container container, Object input) {
    String name = container.spec().name();
    WorkflowOptions options =
        WorkflowOptions.newBuilder()
            .setWorkflowId(workflowId)
            .setTaskQueue(Names.taskQueue(node))
            .setWorkflowTaskTimeout(TASK_TIMEOUT)
            .setDisableEagerExecution(false)
            .setStaticSummary(
                type
                    + " `"
                    + container.id()
                    + "`"
                    + (name == null ? "" : " (`" + name + "`)")
                    + " on `"
                    + node
                    + "`")
            .setTypedSearchAttributes(
                SearchAttributes.newBuilder()
                    .set(Names.NODE, node)
                    .set(Names.CONTAINER, container.id())
                    .build())
            .build();
    try {
      client.newUntypedWorkflowStub(type, options).start(input);
      return true;
    } catch (WorkflowExecutionAlreadyStarted e) {
      return false;
    }
  }
}
