package dev.berth.worker.lifecycle;

import static dev.berth.model.BerthException.Kind.UNAVAILABLE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.ledger.Container;
import dev.berth.ledger.Launcher;
import dev.berth.ledger.Ledger;
import dev.berth.linux.Identity;
import dev.berth.model.BerthException;
import dev.berth.model.DestroyRequest;
import dev.berth.model.Ids;
import dev.berth.model.Outcome;
import dev.berth.model.Spec;
import dev.berth.model.SpecRules;
import dev.berth.model.State;
import dev.berth.model.Status;
import dev.berth.model.StepStatus.Phase;
import dev.berth.model.Survivor;
import dev.berth.model.Words;
import dev.berth.process.Stopper;
import dev.berth.step.StepRunner;
import dev.berth.worker.access.Policy;
import dev.berth.workflow.Names;
import dev.berth.workflow.NodeActivities;
import dev.berth.workflow.NodeActivities.KillProgress;
import dev.berth.workflow.NodeActivities.Plan;
import dev.berth.workflow.NodeActivities.StepResult;
import dev.berth.workflow.NodeActivities.Verdict;
import dev.berth.workflow.Payloads;
import io.temporal.activity.Activity;
import io.temporal.activity.ActivityInfo;
import io.temporal.failure.ApplicationErrorCategory;
import io.temporal.failure.ApplicationFailure;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.Semaphore;
import org.slf4j.MDC;

/** The activities, on this machine. */
public final class NodeActivityWorker implements NodeActivities {
  /** How long a local activity waits for a step, before a regular one takes over in plain view. */
  private static final Duration QUICK = Duration.ofMillis(400);

  private static final Duration ONE_ATTEMPT = Duration.ofSeconds(1);
  private static final Duration DYING = Duration.ofMillis(50);

  /** Beyond these, a launch does not wait in its slot, so kills and undos always find one. */
  private final Semaphore waitingLaunches = new Semaphore(100);

  private final String node;
  private final Ledger ledger;
  private final Policy policy;
  private final Admissions admissions;
  private final StepRunner runner;
  private final Stopper stopper;
  private final Finisher finisher;
  private final Destroys destroys;
  private final Statuses statuses;

  public NodeActivityWorker(
      String node,
      Ledger ledger,
      Policy policy,
      Admissions admissions,
      StepRunner runner,
      Stopper stopper,
      Finisher finisher,
      Destroys destroys,
      Statuses statuses) {
    this.node = node;
    this.ledger = ledger;
    this.policy = policy;
    this.admissions = admissions;
    this.runner = runner;
    this.stopper = stopper;
    this.finisher = finisher;
    this.destroys = destroys;
    this.statuses = statuses;
  }

  @Override
  public Plan admit(Spec spec) {
    Launcher caller = caller();
    String id = spec.id() == null ? idFor(caller) : spec.id();
    return on(
        id,
        () -> {
          if (!spec.onlyRefers() || ledger.find(id).isEmpty()) {
            SpecRules.check(spec);
            Identity user = policy.userForWorkflow(spec);
            admissions.admit(
                id,
                spec,
                new Admissions.Requester(user, user.uid(), policy.restrictsWorkflows(), caller));
          }
          Container container =
              ledger.note(
                  id,
                  draft -> {
                    if (draft.launcher == null && draft.fence == null && draft.startedAt == null) {
                      draft.launcher = caller;
                    }
                  });
          return new Plan(
              id, caller.equals(container.launcher()) ? Holds.plan(container) : List.of());
        });
  }

  @Override
  public Status conclude(String id) {
    Launcher caller = caller();
    return on(
        id,
        () ->
            statuses.of(
                ledger.note(
                    id,
                    draft ->
                        draft.launcher = caller.equals(draft.launcher) ? null : draft.launcher)));
  }

  @Override
  public Plan fence(DestroyRequest request, Outcome outcome) {
    String id = request.id();
    return on(
        id,
        () -> {
          admissions.ensureKnown(id);
          destroyWorkflow().ifPresent(workflowId -> destroys.ledBy(id, workflowId));
          Container container = stopper.fence(id, request.grace(), outcome);
          return new Plan(id, container.state() == State.GONE ? List.of() : container.stepNames());
        });
  }

  @Override
  public KillProgress kill(String id) {
    return on(
        id,
        () -> {
          Container before = ledger.get(id);
          KillProgress progress = stopper.press(id, DYING);
          if (destroyWorkflow().isPresent()) {
            destroys.sawProcesses(before, destroyWorkflow().get(), progress.empty());
          }
          return progress;
        });
  }

  @Override
  public void killUntilEmpty(String id) {
    if (!on(id, () -> stopper.press(id, DYING)).empty()) {
      List<Survivor> survivors = ledger.get(id).survivors();
      throw notYet(
          survivors.isEmpty()
              ? "the job has not died yet"
              : "alive after SIGKILL: " + survivors.get(0).summary());
    }
  }

  @Override
  public StepResult runStep(String id, String step, Phase phase) {
    return patiently(id, phase, QUICK, patience -> runner.run(id, step, phase, patience));
  }

  @Override
  public StepResult awaitStep(String id, String step, Phase phase) {
    Activity.getExecutionContext().heartbeat(phase + " " + step);
    StepResult result =
        patiently(id, phase, ONE_ATTEMPT, patience -> runner.resume(id, step, phase, patience));
    if (result.verdict() == Verdict.RUNNING) {
      throw notYet("still running");
    }
    return result;
  }

  @Override
  public void retryUndo(String id, String step) {
    StepResult result = on(id, () -> runner.run(id, step, Phase.UNDO, ONE_ATTEMPT));
    if (result.verdict() != Verdict.DONE) {
      throw notYet(requireNonNullElse(result.error(), "still running"));
    }
  }

  @Override
  public Status finish(String id) {
    return on(
        id,
        () -> {
          Container container = finisher.finish(id);
          destroys.sawSteps(container);
          return statuses.of(container);
        });
  }

  private interface Waiting {
    StepResult upTo(Duration patience) throws IOException, InterruptedException;
  }

  private StepResult patiently(String id, Phase phase, Duration patience, Waiting call) {
    if (phase == Phase.UNDO) {
      return on(id, () -> call.upTo(patience));
    } else if (admissions.diskTrouble().isPresent()
        && ledger.findLive(id).filter(container -> container.fence() == null).isPresent()) {
      // The step would fail through no fault of the job's, so the launch waits for room.
      return new StepResult(Verdict.RUNNING, null);
    } else if (!waitingLaunches.tryAcquire()) {
      return on(id, () -> call.upTo(Duration.ZERO));
    }
    try {
      return on(id, () -> call.upTo(patience));
    } finally {
      waitingLaunches.release();
    }
  }

  /** The same for every run of this activity: from the usual workflow id, or else from the run. */
  private String idFor(Launcher caller) {
    String prefix = Names.launch(node, "");
    String suffix =
        caller.workflowId().startsWith(prefix)
            ? caller.workflowId().substring(prefix.length())
            : "";
    return SpecRules.isName(suffix)
        ? suffix
        : Ids.from(
            UUID.nameUUIDFromBytes(caller.runId().getBytes(UTF_8)).getLeastSignificantBits());
  }

  public static Launcher caller() {
    ActivityInfo info = Activity.getExecutionContext().getInfo();
    return new Launcher(
        requireNonNull(info.getWorkflowId()), requireNonNull(info.getWorkflowRunId()));
  }

  private static Optional<String> destroyWorkflow() {
    ActivityInfo info = Activity.getExecutionContext().getInfo();
    return "Destroy".equals(info.getWorkflowType())
        ? Optional.ofNullable(info.getWorkflowId())
        : Optional.empty();
  }

  /** An error that is the caller's ends the workflow; any other is retried. */
  public static <T> T on(String id, Callable<T> work) {
    MDC.put("container", Words.printable(id));
    try {
      return work.call();
    } catch (BerthException e) {
      boolean destroyMustGoOn = e.kind() == UNAVAILABLE && destroyWorkflow().isPresent();
      throw destroyMustGoOn ? notYet(BerthException.describe(e)) : Payloads.failure(e);
    } catch (Exception e) {
      throw Activity.wrap(e);
    } finally {
      MDC.remove("container");
    }
  }

  /** Retrying is what these activities are for, so the SDK need not log it, nor keep a stack. */
  private static ApplicationFailure notYet(String why) {
    ApplicationFailure failure =
        ApplicationFailure.newBuilder()
            .setMessage(why)
            .setType("not-yet")
            .setCategory(ApplicationErrorCategory.BENIGN)
            .build();
    failure.setStackTrace(new StackTraceElement[0]);
    return failure;
  }
}
