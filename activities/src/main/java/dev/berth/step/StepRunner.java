package dev.berth.step;

import static dev.berth.model.Words.quote;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.berth.ledger.Attempt;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.Moment;
import dev.berth.linux.Poll;
import dev.berth.linux.Threads;
import dev.berth.model.BerthException;
import dev.berth.model.Span;
import dev.berth.model.StepStatus;
import dev.berth.model.StepStatus.Phase;
import dev.berth.model.StepStatus.Progress;
import dev.berth.workflow.NodeActivities.Plan;
import dev.berth.workflow.NodeActivities.StepResult;
import dev.berth.workflow.NodeActivities.Verdict;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeoutException;
import java.util.function.LongPredicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.MDC;

/**
 * Calls steps, and records each outcome in the ledger. A call has a thread and a deadline of its
 * own, so one that hangs holds no slot of Temporal's; and there is at most one call per container
 * and step, so retries do not pile up behind it. All state here is guarded by the ledger's lock,
 * which makes starting an apply atomic with checking the fence.
 */
public final class StepRunner {
  private static final Logger log = LoggerFactory.getLogger(StepRunner.class);
  private static final StepResult DONE = new StepResult(Verdict.DONE, null);
  private static final StepResult FENCED = new StepResult(Verdict.FENCED, null);

  /** How long after the fence undos wait for an interrupted apply, so as to run only once. */
  private static final Duration APPLY_LINGER = Duration.ofMillis(250);

  /** How often an apply is tried when it fails while the disk is short. */
  private static final int TRIES_ON_A_FULL_DISK = 5;

  private final Ledger ledger;
  private final Steps steps;
  private final LongPredicate diskWasShortSince;
  private final MeterRegistry metrics;
  private final Map<String, Map<String, StepCall>> calls = new HashMap<>();
  private final Executor threads = Threads.onDemand("step");
  private final ScheduledThreadPoolExecutor deadlines =
      new ScheduledThreadPoolExecutor(1, Threads.named("step-deadlines"));

  /** {@code diskWasShortSince} takes a reading of {@link System#nanoTime}. */
  public StepRunner(
      Ledger ledger, Steps steps, LongPredicate diskWasShortSince, MeterRegistry metrics) {
    this.diskWasShortSince = diskWasShortSince;
    this.ledger = ledger;
    this.steps = steps;
    this.metrics = metrics;
    deadlines.setRemoveOnCancelPolicy(true);
  }

  /** What a Launch is to do. */
  public Plan launchPlan(Attempt attempt) {
    return new Plan(attempt.id(), steps.toApply(attempt), steps.toUndo(attempt));
  }

  public Plan destroyPlan(Attempt attempt) {
    return new Plan(attempt.id(), steps.toUndo(attempt));
  }

  /** For an attempt that has just been fenced. */
  public void interrupt(String id) {
    callsOf(id).values().forEach(StepCall::interrupt);
  }

  /** Starts a call or joins the one in flight, and waits a while for its result. */
  public StepResult run(String id, String step, Phase phase, Duration patience)
      throws IOException, InterruptedException {
    if (phase == Phase.UNDO) {
      Moment fenced = requireNonNull(ledger.get(id).fence(), "an undo needs the fence").at();
      Poll.until(APPLY_LINGER.minus(ledger.now().since(fenced)), () -> !isApplying(id));
      return call(id, step, phase, patience);
    }
    // Some have no activity. And history can be ahead of the ledger: a worker that is killed loses
    // what it had only noted.
    Attempt attempt = ledger.get(id);
    for (StepStatus earlier :
        attempt.steps().subList(0, Math.max(0, attempt.stepNames().indexOf(step)))) {
      StepResult result = earlier.applied() ? DONE : call(id, earlier.name(), phase, patience);
      if (result.verdict() != Verdict.DONE) {
        return result;
      }
    }
    return call(id, step, phase, patience);
  }

  private StepResult call(String id, String step, Phase phase, Duration patience)
      throws InterruptedException {
    try {
      return ledger
          .atomically(() -> begin(ledger.get(id), step, phase))
          .get(patience.toMillis(), MILLISECONDS);
    } catch (TimeoutException e) {
      return new StepResult(Verdict.RUNNING, null);
    } catch (ExecutionException e) {
      throw new IllegalStateException(e);
    }
  }

  /** As {@link #run}, but an undo that failed since the caller last looked is not tried again. */
  public StepResult resume(String id, String step, Phase phase, Duration patience)
      throws IOException, InterruptedException {
    StepStatus status = ledger.get(id).step(step);
    return phase == Phase.UNDO && status.status() == Progress.RETRYING
        ? failed(status.error())
        : run(id, step, phase, patience);
  }

  public boolean isApplying(String id) {
    return ledger.atomically(
        () -> callsOf(id).values().stream().anyMatch(call -> call.phase == Phase.APPLY));
  }

  public boolean isCalling(String id) {
    return ledger.atomically(() -> calls.containsKey(id));
  }

  public boolean hasCalledFor(String id, Duration period) {
    return ledger.atomically(() ->
        callsOf(id).values().stream()
            .anyMatch(call -> System.nanoTime() - call.began > period.toNanos()));
  }

  /** Whether every step is undone. The machine has the last word: one that holds is reopened. */
  public boolean isAllUndone(String id) throws IOException {
    boolean idle = !isCalling(id);
    Attempt attempt = ledger.note(id, this::withNeedlessUndosDone);
    boolean undone = idle;
    for (StepStatus status : attempt.steps()) {
      Optional<Step> step = steps.find(status.name());
      if (!status.undone()) {
        undone = false;
      } else if (idle && step.isPresent() && step.get().holds(attempt)) {
        mark(id, status.name(), Progress.RETRYING, "it holds something again");
        undone = false;
      }
    }
    return undone;
  }

  private Attempt withNeedlessUndosDone(Attempt attempt) {
    List<String> needed = steps.toUndo(attempt);
    Attempt after = attempt;
    for (StepStatus step : attempt.steps()) {
      String name = step.name();
      if (!step.undone() && !needed.contains(name) && !callsOf(attempt.id()).containsKey(name)) {
        after = after.withStep(name, _ -> step.attempting(Phase.UNDO).ended(Progress.DONE, null));
      }
    }
    return after;
  }

  private CompletableFuture<StepResult> begin(Attempt attempt, String name, Phase phase) {
    String id = attempt.id();
    StepStatus status = attempt.step(name);
    StepCall running = callsOf(id).get(name);
    if (phase == Phase.APPLY && attempt.fence() != null) {
      return CompletableFuture.completedFuture(FENCED);
    } else if (phase == Phase.APPLY ? status.applied() : status.undone()) {
      return CompletableFuture.completedFuture(DONE);
    } else if (phase == Phase.APPLY && status.status() == Progress.FAILED) {
      return CompletableFuture.completedFuture(failed(status.error()));
    } else if (running != null) {
      return running.phase == phase
          ? running.result
          : CompletableFuture.completedFuture(failed("its apply has not returned"));
    }
    Attempt attempting = ledger.note(id, now -> now.withStep(name, step -> step.attempting(phase)));
    Optional<Step> step = steps.find(name);
    if (step.isEmpty()) {
      String why = "the node no longer has the step " + quote(name);
      mark(id, name, Progress.FAILED, why);
      return CompletableFuture.completedFuture(phase == Phase.APPLY ? failed(why) : DONE);
    }
    boolean overtakesAnApply = phase == Phase.UNDO && isApplying(id);
    StepCall call = new StepCall(phase);
    calls.computeIfAbsent(id, _ -> new HashMap<>()).put(name, call);
    threads.execute(() -> execute(call, step.get(), attempting, overtakesAnApply));
    return call.result;
  }

  private void execute(StepCall call, Step step, Attempt attempt, boolean overtakesAnApply) {
    String id = attempt.id();
    Future<?> deadline =
        deadlines.schedule(() -> expire(call, step, id), step.deadline().toMillis(), MILLISECONDS);
    Timer.Sample started = Timer.start(metrics);
    MDC.put("container", id);
    Throwable failure = null;
    try {
      call.enter();
      perform(step, call.phase, attempt, overtakesAnApply);
    } catch (Exception | Error e) {
      failure = e;
    } finally {
      call.leave();
      deadline.cancel(false);
    }
    started.stop(metrics.timer("berth.step", "step", step.name(), "phase", call.phase.toString()));
    Throwable thrown = failure;
    boolean diskIsToBlame = thrown != null && diskWasShortSince.test(call.began);
    ledger.atomically(() -> {
      calls.computeIfPresent(
          id, (_, all) -> all.remove(step.name(), call) && all.isEmpty() ? null : all);
      boolean lateUndo = call.phase == Phase.UNDO && thrown == null;
      return (!call.result.isDone() || lateUndo)
          && call.result.complete(settle(id, step, call.phase, thrown, diskIsToBlame));
    });
    MDC.remove("container");
  }

  private void perform(Step step, Phase phase, Attempt attempt, boolean overtakesAnApply)
      throws IOException, InterruptedException {
    if (phase == Phase.APPLY) {
      step.apply(attempt);
      return;
    }
    step.undo(attempt);
    if (overtakesAnApply) {
      throw new IOException("it will run again, since a launch step has not returned");
    }
  }

  private void expire(StepCall call, Step step, String id) {
    IOException late =
        new IOException(
            "step " + step.name() + " did not finish within " + new Span(step.deadline()));
    if (ledger.atomically(
        () ->
            !call.result.isDone()
                && call.result.complete(settle(id, step, call.phase, late, false)))) {
      call.interrupt();
    }
  }

  private StepResult settle(
      String id, Step step, Phase phase, @Nullable Throwable failure, boolean diskIsToBlame) {
    Attempt attempt = ledger.get(id);
    String name = step.name();
    if (failure == null) {
      mark(id, name, Progress.DONE, null);
      return DONE;
    } else if (phase == Phase.APPLY && attempt.fence() != null) {
      mark(id, name, Progress.PENDING, null);
      return FENCED;
    } else if (phase == Phase.APPLY
        && diskIsToBlame
        && attempt.step(name).attempts() < TRIES_ON_A_FULL_DISK) {
      // Another job can take the whole disk in an instant, and the room comes back when it is
      // ended.
      mark(id, name, Progress.PENDING, null);
      return new StepResult(Verdict.RUNNING, null);
    }
    String why = BerthException.describe(failure);
    StepStatus status = attempt.step(name);
    if (!why.equals(status.error())) {
      boolean expected = failure instanceof IOException || failure instanceof BerthException;
      log.warn("{} {} of {}: {}", phase, name, id, why, expected ? null : failure);
    }
    metrics.counter("berth.step.failures", "step", name, "phase", phase.toString()).increment();
    boolean last = phase == Phase.APPLY || status.attempts() >= step.undoAttempts();
    mark(id, name, last ? Progress.FAILED : Progress.RETRYING, why);
    return last && phase == Phase.UNDO ? DONE : failed(why);
  }

  private void mark(String id, String name, Progress progress, @Nullable String error) {
    ledger.lifecycle().endStep(id, name, progress, error);
  }

  private Map<String, StepCall> callsOf(String id) {
    return calls.getOrDefault(id, Map.of());
  }

  private static StepResult failed(@Nullable String why) {
    return new StepResult(Verdict.FAILED, why);
  }
}
