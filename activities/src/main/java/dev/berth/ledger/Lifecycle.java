package dev.berth.ledger;

import static java.util.Objects.requireNonNull;

import dev.berth.ledger.AttemptState.Fenced;
import dev.berth.ledger.AttemptState.Held;
import dev.berth.ledger.AttemptState.Launching;
import dev.berth.ledger.AttemptState.Running;
import dev.berth.ledger.AttemptState.Stopping;
import dev.berth.ledger.AttemptState.Stuck;
import dev.berth.ledger.AttemptState.Unwinding;
import dev.berth.model.Outcome;
import dev.berth.model.Outcome.Reason;
import dev.berth.model.Span;
import dev.berth.model.Spec;
import dev.berth.model.StepStatus;
import dev.berth.model.Survivor;
import dev.berth.model.TaskId;
import dev.berth.model.UpdateRequest;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The one writer of the states and outcomes of jobs and attempts. It touches nothing but the
 * ledger. docs/architecture.md has the diagram.
 */
public final class Lifecycle {
  private final Ledger ledger;

  Lifecycle(Ledger ledger) {
    this.ledger = ledger;
  }

  /** A new job, which is not stored until it is passed to {@link #add} or {@link #begin}. */
  public Job create(Admission admission, List<String> steps, Terms terms, Callers callers) {
    Spec spec = admission.spec();
    return new Job(
        admission,
        ledger.nextSerial(),
        Job.bytesOfVariables(spec),
        steps,
        terms,
        callers,
        spec.hasDependencies()
            ? new JobState.Blocked(spec.after(), spec.afterAny())
            : arrival(spec, terms),
        List.of(),
        spec.hasTasks() ? Tasks.of(spec) : null);
  }

  public Job add(Job job, boolean queued) {
    return ledger.put(queued ? job.in(new JobState.Queued()) : job);
  }

  /** Stops waiting for the jobs that have ended as they had to. */
  public void unblock(String id, Set<String> satisfied) {
    ledger.recordJob(
        id,
        job -> {
          if (!(job.phase() instanceof JobState.Blocked blocked)) {
            return job;
          }
          UnaryOperator<List<String>> rest =
              ids -> ids.stream().filter(one -> !satisfied.contains(one)).toList();
          JobState.Blocked still =
              new JobState.Blocked(rest.apply(blocked.after()), rest.apply(blocked.afterAny()));
          return job.in(still.all().isEmpty() ? arrival(job.spec(), job.terms()) : still);
        });
  }

  public void pulled(String id) {
    ledger.noteJob(
        id, job -> job.phase() instanceof JobState.Pulling ? job.in(ready(job.spec())) : job);
  }

  public void queue(String id) {
    ledger.noteJob(
        id, job -> job.phase() instanceof JobState.Pending ? job.in(new JobState.Queued()) : job);
  }

  /** Gives a job its next attempt. The caller has had the ledger's lock since it read the job. */
  public Job begin(Job job, Allocation allocation, @Nullable Attempt member) {
    Terms terms = job.terms();
    Map<String, String> variables = new TreeMap<>(ledger.variables(job));
    int number = terms.lostAttempts() + AttemptIds.numberOf(job.attemptId());
    variables.put("BERTH_ATTEMPT", Integer.toString(number));
    TaskId task = terms.anyTask();
    if (task != null) {
      variables.put("BERTH_ARRAY_ID", task.array());
      variables.put("BERTH_ARRAY_INDEX", Integer.toString(task.index()));
    }
    Attempt attempt =
        Attempt.of(
            job.admission().withId(job.attemptId()).withVariables(variables),
            terms.hold() == null
                ? new Launching()
                : new Held(allocation.at().plus(terms.hold().duration())),
            job.steps(),
            allocation);
    if (terms.membership() != null) {
      attempt = attempt.withMemberState(MemberState.cold(terms.membership()));
    } else if (terms.claim() != null) {
      attempt = attempt.withClaim(terms.claim().taking(requireNonNull(member)));
    }
    boolean last = terms.membership() != null || terms.hold() != null;
    return ledger.put(
        job.in(
            new JobState.Active(last),
            Stream.concat(job.attempts().stream(), Stream.of(attempt)).toList()));
  }

  /** Makes a Launch the job's launcher, if there is something to launch and it has no other. */
  public Job takeLaunch(String id, Launcher launcher) {
    return ledger.noteJob(
        id,
        job ->
            job.callers().launcher() == null
                    && job.active()
                        .filter(attempt -> attempt.fence() == null && attempt.startedAt() == null)
                        .isPresent()
                ? job.with(job.callers().withLauncher(launcher))
                : job);
  }

  /** A Launch has closed. What it could not undo is now a Destroy's to finish. */
  public Job endLaunch(String id, Launcher launcher) {
    return ledger.noteJob(
        id,
        job -> {
          if (!launcher.equals(job.callers().launcher())) {
            return job;
          }
          Job ended = job.with(job.callers().withLauncher(null));
          return job.active().isEmpty()
              ? ended
              : ended.withLatest(attempt ->
                  attempt.phase() instanceof Unwinding unwinding
                      ? attempt.in(new Stopping(unwinding.fence()))
                      : attempt);
        });
  }

  /** Lets a held attempt's command start. */
  public void release(String id) {
    ledger.record(
        id, attempt -> attempt.phase() instanceof Held ? attempt.in(new Launching()) : attempt);
  }

  /** The point of no return. Throws if the attempt is fenced. */
  public Attempt startCommand(String id) {
    return ledger.commit(id, attempt -> attempt.copy(next -> next.startedAt = ledger.now()));
  }

  /** Records the result of a call to a step. The attempt runs once its last step is applied. */
  public void endStep(String id, String step, StepStatus.Progress result, @Nullable String error) {
    ledger.note(
        id,
        before -> {
          Attempt after = before.withStep(step, status -> status.ended(result, error));
          return after.phase() instanceof Launching
                  && after.startedAt() != null
                  && after.steps().getLast().applied()
              ? after.in(new Running())
              : after;
        });
  }

  /**
   * Ends one attempt, which may be followed by another. The first reason and the earliest deadline
   * win.
   */
  public Attempt fence(String id, @Nullable Span grace, Outcome why) {
    return ledger
        .recordJob(
            AttemptIds.jobOf(id),
            job ->
                job.active().isPresent() && job.attemptId().equals(id)
                    ? fenced(job, grace, why)
                    : job)
        .attempt(id)
        .orElseThrow();
  }

  /** Ends a job for good, or an array with its tasks. One that has no attempt is gone at once. */
  public Job stop(String id, @Nullable Span grace, Outcome why, String who) {
    UnaryOperator<Job> stopping =
        before -> {
          Job job = before.with(before.callers().withStopper(who));
          if (job.tasks() != null) {
            return tallied(job, job.tasks().stopping(why));
          }
          return job.active().isEmpty()
              ? ended(job, why)
              : fenced(job.in(new JobState.Active(true)), grace, why);
        };
    return ledger.recordAll(id, stopping);
  }

  /**
   * Changes a job, or an array with its tasks. The attempt that runs follows the time limit and the
   * priority.
   */
  public Job update(String id, UpdateRequest change) {
    return ledger.recordAll(
        id,
        before -> {
          Job job = before.with(before.admission().withSpec(change.appliedTo(before.spec())));
          return job.active().isEmpty()
              ? job
              : job.withLatest(attempt -> attempt.withSpec(change.appliedTo(attempt.spec())));
        });
  }

  /** An array with new counts, and gone if they say that it is over. */
  Job tallied(Job array, Tasks tasks) {
    return tasks.open().isEmpty() && tasks.remaining() == 0
        ? ended(array.with(tasks), tasks.outcome())
        : array.with(tasks);
  }

  /** Ends a job that the node finds it cannot launch. */
  public Job fail(String id, String why) {
    return stop(id, null, Reason.LAUNCH_FAILED.outcome(why), "the node");
  }

  /**
   * Makes sure that the ledger knows an id, so that a job which comes later under it cannot run.
   */
  public Job ensureKnown(String id) {
    Instant now = ledger.now().time();
    return ledger.atomically(() ->
        ledger
            .findJob(id)
            .orElseGet(() ->
                ledger.put(
                    bare(Admission.unknown(id, now), List.of()).in(new JobState.Tombstone(now)))));
  }

  /** Counts a round of SIGKILL if one was sent, and starts the kill timeout unless it has begun. */
  public void killed(String id, boolean sentSignal) {
    ledger.note(
        id, attempt -> withFence(attempt, fence -> fence.afterKill(ledger.now(), sentSignal)));
  }

  /** For a step that has learnt more of how a fenced attempt ended. */
  public void reviseOutcome(String id, UnaryOperator<Outcome> revision) {
    ledger.note(
        id, attempt -> withFence(attempt, fence -> fence.with(revision.apply(fence.outcome()))));
  }

  public void stuck(String id, List<Survivor> survivors) {
    ledger.record(id, attempt -> attempt.in(new Stuck(requireNonNull(attempt.fence()), survivors)));
  }

  /** Nothing of the attempt is left. Its job is gone too, or waits for another attempt. */
  public void gone(String id) {
    ledger.recordJob(
        AttemptIds.jobOf(id),
        before -> {
          if (before.active().isEmpty() || !before.attemptId().equals(id)) {
            return before;
          }
          Outcome outcome = requireNonNull(before.active().get().outcome());
          boolean again = before.triesAgain();
          Job job =
              before
                  .with(before.callers().withLauncher(null))
                  .withLatest(attempt -> erased(attempt, again));
          return again ? job.in(arrival(job.spec(), job.terms())) : ended(job, outcome);
        });
  }

  /**
   * Takes back a job from a copy of its record. Its stored variables may be lost, so it is not
   * retried.
   *
   * @param end why it cannot go on, or null if it can
   */
  public void restore(Job copy, @Nullable Outcome end) {
    Job job = copy.in(new JobState.Active(true));
    ledger.restore(end == null ? job : fenced(job, Span.ZERO, end));
  }

  /** Stands in for a job whose record is lost, so that a destroy removes whatever it left. */
  public void restoreLost(Admission admission, String attemptId, List<String> steps, Outcome end) {
    Attempt attempt =
        Attempt.of(
            admission.withId(attemptId), new Launching(), steps, Allocation.none(admission.at()));
    restore(bare(admission, steps).in(new JobState.Active(true), List.of(attempt)), end);
  }

  /** What a gone job reads as when its record is unreadable. */
  static Job unreadable(Admission admission) {
    return bare(admission, List.of())
        .in(new JobState.Gone(admission.at(), Reason.LOST.outcome("its record cannot be read")));
  }

  private static Job bare(Admission admission, List<String> steps) {
    return new Job(
        admission,
        0,
        0,
        steps,
        Terms.of(admission.spec(), false),
        Callers.NONE.withToken(Callers.ANY_TOKEN),
        new JobState.Pending(),
        List.of(),
        null);
  }

  /**
   * A job that cannot queue must have its room at once, so it pulls its image after it has that.
   */
  private static JobState arrival(Spec spec, Terms terms) {
    return spec.image() != null && (terms.mayQueue() || spec.hasTasks())
        ? new JobState.Pulling()
        : ready(spec);
  }

  private static JobState ready(Spec spec) {
    return spec.hasTasks() ? new JobState.Queued() : new JobState.Pending();
  }

  private Job ended(Job job, Outcome outcome) {
    return job.with(job.callers().withLauncher(null))
        .in(new JobState.Gone(ledger.now().time(), outcome));
  }

  /** Variables often hold secrets. And an attempt that is not the last needs no spec of its own. */
  private Attempt erased(Attempt attempt, boolean wholeSpec) {
    return attempt.copy(next -> {
      next.phase = new AttemptState.Gone(requireNonNull(attempt.fence()), ledger.now());
      next.admission =
          wholeSpec
              ? attempt.admission().withSpec(Spec.reference(attempt.id()))
              : attempt.admission().withVariables(Map.of());
      next.edits = Map.of();
    });
  }

  private Job fenced(Job job, @Nullable Span grace, Outcome why) {
    Moment now = ledger.now();
    return job.withLatest(attempt -> {
      boolean started = attempt.startedAt() != null;
      Duration usual = attempt.spec().graceOrDefault().duration();
      Moment asked = started ? now.plus(grace == null ? usual : grace.duration()) : now;
      // Other jobs were planned around its time limit, so no stop may take it past that.
      Moment graceEnd =
          attempt
              .deadline()
              .map(limit -> (limit.isBefore(now) ? now : limit).plus(usual))
              .filter(latest -> latest.isBefore(asked))
              .orElse(asked);
      if (attempt.phase() instanceof Fenced) {
        return grace == null ? attempt : withFence(attempt, fence -> fence.endingGraceBy(graceEnd));
      }
      Fence fence = new Fence(now, graceEnd, null, 0, why);
      boolean unwinds =
          !started && why.reason() == Reason.LAUNCH_FAILED && job.callers().launcher() != null;
      return attempt.in(unwinds ? new Unwinding(fence) : new Stopping(fence));
    });
  }

  private static Attempt withFence(Attempt attempt, UnaryOperator<Fence> change) {
    Fence fence = change.apply(requireNonNull(attempt.fence(), "the attempt is not fenced"));
    if (attempt.phase() instanceof Stuck stuck) {
      return attempt.in(new Stuck(fence, stuck.survivors()));
    }
    return attempt.in(
        attempt.phase() instanceof Unwinding ? new Unwinding(fence) : new Stopping(fence));
  }
}
