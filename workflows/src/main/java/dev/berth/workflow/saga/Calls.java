package dev.berth.workflow.saga;

import static dev.berth.model.BerthException.Kind.UNAVAILABLE;

import dev.berth.model.BerthException;
import dev.berth.model.StepStatus.Phase;
import dev.berth.workflow.FleetActivities;
import dev.berth.workflow.HostActivities;
import dev.berth.workflow.NamedSteps;
import dev.berth.workflow.Names;
import dev.berth.workflow.NodeActivities;
import dev.berth.workflow.NodeActivities.StepResult;
import dev.berth.workflow.Payloads;
import dev.berth.workflow.QueueActivities;
import dev.berth.workflow.RepairActivities;
import io.temporal.activity.ActivityCancellationType;
import io.temporal.activity.ActivityOptions;
import io.temporal.activity.LocalActivityOptions;
import io.temporal.common.RetryOptions;
import io.temporal.common.SearchAttributes;
import io.temporal.failure.ActivityFailure;
import io.temporal.failure.ChildWorkflowFailure;
import io.temporal.workflow.ActivityStub;
import io.temporal.workflow.Async;
import io.temporal.workflow.CancellationScope;
import io.temporal.workflow.CompletablePromise;
import io.temporal.workflow.ContinueAsNewOptions;
import io.temporal.workflow.Functions;
import io.temporal.workflow.Promise;
import io.temporal.workflow.Workflow;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The ways in which workflows call the nodes. */
final class Calls {
  /** Activities keep their own deadlines, so this only notices a worker that died. */
  private static final Duration ATTEMPT = Duration.ofSeconds(10);

  private static final Duration POLL = Duration.ofMillis(100);
  private static final Duration SHORT_BACKOFF = Duration.ofSeconds(5);
  private static final Duration LONGEST_BACKOFF = Duration.ofMinutes(1);

  /** With no limit at all, the SDK would not retry a local activity even once. */
  private static final LocalActivityOptions QUICK =
      LocalActivityOptions.newBuilder()
          .setStartToCloseTimeout(ATTEMPT)
          .setDoNotIncludeArgumentsIntoMarker(true)
          .setRetryOptions(retry(POLL, SHORT_BACKOFF).toBuilder().setMaximumAttempts(5).build())
          .build();

  /** A plan's input is the whole queue, which must stay out of the history. */
  private static final LocalActivityOptions PATIENT =
      LocalActivityOptions.newBuilder()
          .setStartToCloseTimeout(ATTEMPT.multipliedBy(3))
          .setDoNotIncludeArgumentsIntoMarker(true)
          .setRetryOptions(
              retry(POLL, SHORT_BACKOFF).toBuilder().setMaximumAttempts(Integer.MAX_VALUE).build())
          .build();

  private Calls() {}

  /** Local activities: no round trip to the server. The node replaces a workflow that one fails. */
  static NodeActivities quick() {
    return Workflow.newLocalActivityStub(NodeActivities.class, QUICK);
  }

  static StepResult runStep(String id, String step, Phase phase) {
    return Workflow.newUntypedLocalActivityStub(QUICK)
        .execute(NamedSteps.run(phase, step), StepResult.class, id, step, phase);
  }

  static StepResult awaitStep(String id, String step, Phase phase) {
    String type = Versions.hasPlainPages() ? NamedSteps.await(phase, step) : "AwaitStep";
    return Workflow.newUntypedActivityStub(visible(retry(POLL, POLL)).build())
        .execute(type, StepResult.class, id, step, phase);
  }

  /** Backoff by retry policy adds no history, so it can go on for months. */
  static ActivityStub backingOff(Duration first) {
    return Workflow.newUntypedActivityStub(
        visible(retry(first, LONGEST_BACKOFF))
            .setCancellationType(ActivityCancellationType.WAIT_CANCELLATION_COMPLETED)
            .build());
  }

  /** A step may take minutes. Its heartbeat shows that the worker lives. */
  static RepairActivities repairing(String summary, int attempts) {
    return Workflow.newActivityStub(
        RepairActivities.class,
        ActivityOptions.newBuilder()
            .setSummary(summary)
            .setStartToCloseTimeout(Duration.ofMinutes(15))
            .setHeartbeatTimeout(Duration.ofSeconds(5))
            .setRetryOptions(
                retry(POLL, SHORT_BACKOFF).toBuilder().setMaximumAttempts(attempts).build())
            .build());
  }

  static <T> T uncancellable(Supplier<T> work) {
    CompletablePromise<T> result = Workflow.newPromise();
    Workflow.newDetachedCancellationScope(() -> result.complete(work.get())).run();
    return result.get();
  }

  static void uncancellably(Runnable work) {
    Workflow.newDetachedCancellationScope(work).run();
  }

  /** Starts work that a cancellation leaves running. */
  static <T> Promise<T> detached(Functions.Func<T> work) {
    return uncancellable(() -> Async.function(work));
  }

  /** Throws a cancellation that has come, which the new run would never hear of. */
  static void continueAsNew(Map<String, Object> memo, @Nullable Object input) {
    CancellationScope.throwCanceled();
    continueAsNew(
        ContinueAsNewOptions.newBuilder().setTaskQueue(Names.SHARED_QUEUE).setMemo(memo), input);
  }

  /** The new run takes the search attributes over. */
  static void continueAsNew(ContinueAsNewOptions.Builder options, @Nullable Object input) {
    SearchAttributes labels = Workflow.getTypedSearchAttributes();
    Labels.dropPassingState();
    Workflow.continueAsNew(options.setTypedSearchAttributes(labels).build(), new Object[] {input});
  }

  /** Runs a workflow's body, and fails the workflow with any error that is meant for its caller. */
  static <T> T typed(Supplier<T> body) {
    try {
      return body.get();
    } catch (BerthException e) {
      throw Payloads.failure(e);
    } catch (ActivityFailure | ChildWorkflowFailure e) {
      CancellationScope.throwCanceled();
      throw Payloads.failure(
          Payloads.error(e).orElseGet(() -> UNAVAILABLE.because(String.valueOf(e.getCause()), e)));
    }
  }

  /** The workflow's own clock, which is the same at every replay. */
  static Instant time() {
    return Instant.ofEpochMilli(Workflow.currentTimeMillis());
  }

  static FleetActivities fleet() {
    return Workflow.newLocalActivityStub(FleetActivities.class, PATIENT);
  }

  static QueueActivities queue() {
    return Workflow.newLocalActivityStub(QueueActivities.class, PATIENT);
  }

  /** Calls that fail unless the node picks them up in time. */
  static HostActivities host(String node, ActivityOptions.Builder options, Duration pickUp) {
    return Workflow.newActivityStub(
        HostActivities.class,
        options.setTaskQueue(Names.taskQueue(node)).setScheduleToStartTimeout(pickUp).build());
  }

  static ActivityOptions.Builder once() {
    return repeated().setRetryOptions(RetryOptions.newBuilder().setMaximumAttempts(1).build());
  }

  /** For a wait of any length. If its node is silent for {@code silence}, another takes it over. */
  static FleetActivities fleetWaiting(Duration silence) {
    return Workflow.newActivityStub(FleetActivities.class, waiting(silence).build());
  }

  /** Heartbeats and retries add no history. */
  static ActivityOptions.Builder waiting(Duration silence) {
    return repeated().setStartToCloseTimeout(Duration.ofDays(3650)).setHeartbeatTimeout(silence);
  }

  static ActivityOptions.Builder repeated() {
    return ActivityOptions.newBuilder()
        .setStartToCloseTimeout(ATTEMPT)
        .setRetryOptions(retry(POLL, SHORT_BACKOFF));
  }

  private static ActivityOptions.Builder visible(RetryOptions retry) {
    return ActivityOptions.newBuilder().setStartToCloseTimeout(ATTEMPT).setRetryOptions(retry);
  }

  private static RetryOptions retry(Duration first, Duration longest) {
    return RetryOptions.newBuilder().setInitialInterval(first).setMaximumInterval(longest).build();
  }
}
