package dev.berth.worker.fleet;

import static dev.berth.model.BerthException.Kind.CONFLICT;
import static dev.berth.model.BerthException.Kind.FORBIDDEN;
import static dev.berth.model.BerthException.Kind.NOT_FOUND;
import static dev.berth.model.BerthException.Kind.UNAVAILABLE;
import static dev.berth.model.Words.quote;

import dev.berth.model.BerthException.Kind;
import dev.berth.model.Ending;
import dev.berth.model.GangSpec;
import dev.berth.model.RunStatus;
import dev.berth.model.Spec;
import dev.berth.model.SpecRules;
import dev.berth.worker.temporal.TemporalLink;
import dev.berth.workflow.Job;
import dev.berth.workflow.Job.Fingerprint;
import dev.berth.workflow.Names;
import dev.berth.workflow.Payloads;
import io.temporal.api.common.v1.WorkflowExecution;
import io.temporal.api.enums.v1.WorkflowExecutionStatus;
import io.temporal.api.enums.v1.WorkflowIdReusePolicy;
import io.temporal.api.workflow.v1.WorkflowExecutionInfo;
import io.temporal.client.WorkflowClient;
import io.temporal.client.WorkflowExecutionAlreadyStarted;
import io.temporal.client.WorkflowFailedException;
import io.temporal.client.WorkflowOptions;
import io.temporal.failure.CanceledFailure;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The workflows that hold the ids of the cluster's jobs and gangs. */
public final class JobIds {
  private final WorkflowClient client;
  private final Registry registry;
  private final Turns turns = new Turns(Duration.ofMinutes(1));

  public JobIds(TemporalLink temporal, Registry registry) {
    client = temporal.client();
    this.registry = registry;
  }

  /** Does what a Run would. Repeating it starts nothing. */
  public void start(String id, Spec job) {
    start("Job", id, job, Fingerprint.of(job, job));
  }

  public void start(String id, GangSpec gang) {
    start("GangJob", id, gang, Fingerprint.of(gang, gang.job()));
  }

  /** Throws unless it is the job of {@code user}, for whom null is root. */
  public RunStatus status(String id, @Nullable String user) {
    return find(id, user).orElseThrow(() -> NOT_FOUND.because("no such container: " + quote(id)));
  }

  /** The same, but empty if no job has the id. */
  Optional<RunStatus> find(String id, @Nullable String user) {
    return Optional.of(id)
        .filter(SpecRules::isName)
        .flatMap(this::describe)
        .map(workflow -> statusOf(id, workflow, user));
  }

  private RunStatus statusOf(String id, WorkflowExecutionInfo workflow, @Nullable String user) {
    if (user != null
        && Registry.memo(workflow, Job.FINGERPRINT, Fingerprint.class)
            .filter(fingerprint -> user.equals(fingerprint.user()))
            .isEmpty()) {
      throw FORBIDDEN.because(quote(id) + " is another user's job");
    }
    RunStatus shown =
        Registry.memo(workflow, Job.STATUS, RunStatus.class)
            .orElse(new RunStatus(id, null, List.of(), null));
    return isOpen(workflow) || shown.ending() != null
        ? shown
        : new RunStatus(id, null, shown.members(), call(() -> ending(id, workflow.getExecution())));
  }

  public void cancel(String id) {
    call(() -> {
      client.newUntypedWorkflowStub(Names.job(id)).cancel();
      return id;
    });
  }

  /** A workflow that has closed keeps its id if a node may have had the job. */
  boolean isTakenBy(String id, Fingerprint fingerprint) {
    Optional<WorkflowExecutionInfo> holder =
        describe(id)
            .filter(workflow ->
                isOpen(workflow)
                    || workflow.getStatus()
                        == WorkflowExecutionStatus.WORKFLOW_EXECUTION_STATUS_COMPLETED
                    || Registry.memo(workflow, Job.STATUS, RunStatus.class)
                        .filter(shown -> !shown.members().isEmpty() || shown.ending() != null)
                        .isPresent());
    if (holder.isPresent()
        && Registry.memo(holder.get(), Job.FINGERPRINT, Fingerprint.class)
            .filter(fingerprint::equals)
            .isEmpty()) {
      throw CONFLICT.because("the id " + quote(id) + " is taken by a different job");
    }
    return holder.isPresent();
  }

  private Optional<WorkflowExecutionInfo> describe(String id) {
    return turns.take(() -> registry.describe(Names.job(id)));
  }

  private <T> T call(Supplier<T> call) {
    return turns.take(() -> Deadlines.within(Deadlines.USUAL, call));
  }

  private static boolean isOpen(WorkflowExecutionInfo workflow) {
    return workflow.getStatus() == WorkflowExecutionStatus.WORKFLOW_EXECUTION_STATUS_RUNNING;
  }

  private void start(String type, String id, Object request, Fingerprint fingerprint) {
    if (isTakenBy(id, fingerprint)) {
      return;
    }
    WorkflowOptions options =
        WorkflowOptions.newBuilder()
            .setWorkflowId(Names.job(id))
            .setTaskQueue(Names.SHARED_QUEUE)
            .setWorkflowIdReusePolicy(
                WorkflowIdReusePolicy.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE_FAILED_ONLY)
            .setMemo(Map.of(Job.FINGERPRINT, fingerprint))
            .build();
    try {
      call(() -> client.newUntypedWorkflowStub(type, options).start(request));
    } catch (WorkflowExecutionAlreadyStarted e) {
      // Another request came between; this throws if it is a different one.
      isTakenBy(id, fingerprint);
    }
  }

  private Ending ending(String id, WorkflowExecution run) {
    try {
      return client.newUntypedWorkflowStub(run, Optional.empty()).getResult(Ending.class);
    } catch (WorkflowFailedException e) {
      boolean cancelled = e.getCause() instanceof CanceledFailure;
      return Ending.of(
          Payloads.error(e)
              .orElseGet(() ->
                  cancelled
                      ? Kind.LAUNCH_FAILED.because(id + " was stopped before it started")
                      : UNAVAILABLE.because("the workflow of " + id + " was terminated")));
    }
  }
}
