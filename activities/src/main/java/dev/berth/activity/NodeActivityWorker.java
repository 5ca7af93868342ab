package dev.berth.activity;

import static dev.berth.model.BerthException.Kind.UNAVAILABLE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.ledger.Attempt;
import dev.berth.ledger.AttemptIds;
import dev.berth.ledger.Callers;
import dev.berth.ledger.Job;
import dev.berth.ledger.Launcher;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.Terms;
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

/** The activities of Launch and Destroy. */
public final class NodeActivityWorker implements NodeActivities {
  /** How long a local activity waits for a step, before a regular one takes over in plain view. */
  private static final Duration QUICK = Duration.ofMillis(400);

  private static final Duration ONE_ATTEMPT = Duration.ofSeconds(1);
  private static final Duration DYING = Duration.ofMillis(50);

  /** Beyond these, a launch does not wait in its slot, so kills and undos always find one. */
  private final Semaphore waitingLaunches = new Semaphore(100);

  private final String node;
  private final Ledger ledger;
  private final Intake intake;
  private final StepRunner runner;
  private final Stopper stopper;
  private final Destroys destroys;

  public NodeActivityWorker(
      String node,
      Ledger ledger,
      Intake intake,
      StepRunner runner,
      Stopper stopper,
      Destroys destroys) {
    this.node = node;
    this.ledger = ledger;
    this.intake = intake;
    this.runner = runner;
    this.stopper = stopper;
    this.destroys = destroys;
  }

  @Override
  public Plan admit(Spec spec) {
    Launcher caller = caller();
    String id = spec.id() == null ? idFor(caller) : spec.id();
    return on(
        id,
        () -> {
          boolean known = spec.onlyRefers() && ledger.findJob(AttemptIds.jobOf(id)).isPresent();
          if (!known) {
            intake.submit(id, spec, Terms.of(spec, false), Callers.NONE.withLauncher(caller));
          }
          Job job = ledger.lifecycle().takeLaunch(AttemptIds.jobOf(id), caller);
          return caller.equals(job.callers().launcher()) && job.state() != State.QUEUED
              ? job.active().map(runner::launchPlan).orElse(new Plan(job.attemptId(), job.steps()))
              : new Plan(id, List.of());
        });
  }

  @Override
  public Status conclude(String id) {
    Launcher caller = caller();
    return on(
        id, () -> intake.statusOf(ledger.lifecycle().endLaunch(AttemptIds.jobOf(id), caller)));
  }

  @Override
  public Plan fence(DestroyRequest request, Outcome outcome) {
    String id = request.id();
    String token = request.token();
    return on(
        id,
        () -> {
          SpecRules.checkName("id", AttemptIds.jobOf(id));
          Job job = ledger.lifecycle().ensureKnown(AttemptIds.jobOf(id));
          boolean oneAttempt = job.tokenOf(id).equals(token);
          if (token != null && !oneAttempt && !job.callers().hasToken(token)) {
            return Plan.OF_ANOTHER_JOB;
          }
          Optional<String> workflow = destroyWorkflow();
          workflow.ifPresent(
              workflowId -> destroys.ledBy(oneAttempt ? id : job.attemptId(), workflowId));
          Optional<Attempt> fenced =
              oneAttempt
                  ? Optional.of(stopper.fence(id, request.grace(), outcome))
                  : stopper
                      .stop(job.id(), request.grace(), outcome, "workflow " + caller().workflowId())
                      .active();
          return fenced
              .filter(attempt -> attempt.state() != State.GONE)
              .map(runner::destroyPlan)
              .orElse(new Plan(id, List.of()));
        });
  }

  @Override
  public KillProgress kill(String id) {
    return on(
        id,
        () -> {
          Attempt before = ledger.findLive(id).orElse(null);
          if (before == null) {
            return new KillProgress(true, false, 0, 0);
          }
          KillProgress progress = stopper.sendDueSignal(id, DYING);
          if (destroyWorkflow().isPresent()) {
            destroys.sawProcesses(before, destroyWorkflow().get(), progress.empty());
          }
          return progress;
        });
  }

  @Override
  public void killUntilEmpty(String id) {
    KillProgress kill = on(id, () -> stopper.sendDueSignal(id, DYING));
    if (!kill.empty()) {
      List<Survivor> survivors = ledger.get(id).survivors();
      // Temporal counts only this activity's attempts, and the node sends SIGKILL at other times
      // too.
      throw notYet(
          "alive after "
              + Words.count(kill.rounds(), "round")
              + " of SIGKILL"
              + (survivors.isEmpty() ? "" : ": " + survivors.getFirst().summary()));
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
          destroys.finish(id);
          Job job = ledger.job(AttemptIds.jobOf(id));
          return job.attempt(id)
              .filter(attempt -> job.state() != State.GONE)
              .map(attempt -> intake.statusOf(job, attempt))
              .orElseGet(() -> intake.statusOf(job));
        });
  }

  private interface Waiting {
    StepResult upTo(Duration patience) throws IOException, InterruptedException;
  }

  private StepResult patiently(String id, Phase phase, Duration patience, Waiting call) {
    if (phase == Phase.UNDO) {
      return on(
          id,
          () ->
              ledger.find(id).isEmpty() ? new StepResult(Verdict.DONE, null) : call.upTo(patience));
    } else if (!intake.hasDiskSpace()
        && ledger.findLive(id).filter(attempt -> attempt.fence() == null).isPresent()) {
      // The step would fail through no fault of the job's, so the launch waits for room.
      return new StepResult(Verdict.RUNNING, null);
    } else if (!waitingLaunches.tryAcquire()) {
      return on(id, () -> apply(id, Duration.ZERO, call));
    }
    try {
      return on(id, () -> apply(id, patience, call));
    } finally {
      waitingLaunches.release();
    }
  }

  /** A Launch waits with its job for an image or an eviction, but not in the queue. */
  private StepResult apply(String id, Duration patience, Waiting call)
      throws IOException, InterruptedException {
    Optional<Job> job =
        ledger.awaitJob(
            AttemptIds.jobOf(id),
            now -> now.attempt(id).isPresent() || now.state() != State.LAUNCHING,
            patience);
    if (job.isEmpty()) {
      return new StepResult(Verdict.RUNNING, null);
    }
    return job.get().attempt(id).isPresent()
        ? call.upTo(patience)
        : new StepResult(Verdict.FENCED, null);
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

  private static Launcher caller() {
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
  static <T> T on(String id, Callable<T> work) {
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
