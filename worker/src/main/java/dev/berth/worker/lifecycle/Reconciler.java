package dev.berth.worker.lifecycle;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.berth.activity.Destroys;
import dev.berth.activity.Sagas;
import dev.berth.image.ImagePulls;
import dev.berth.ledger.Attempt;
import dev.berth.ledger.AttemptState;
import dev.berth.ledger.Job;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.Moment;
import dev.berth.model.Outcome.Reason;
import dev.berth.model.Span;
import dev.berth.process.Stopper;
import dev.berth.worker.schedule.Allocator;
import java.io.IOException;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;

/**
 * Moves every job along. Each round starts from the ledger and does whatever is due, so it does not
 * matter what woke it, or that a worker was restarted.
 */
public final class Reconciler {
  private static final Duration LONGEST_PAUSE = Duration.ofMillis(100);

  private final Ledger ledger;
  private final Allocator allocator;
  private final ImagePulls pulls;
  private final Launches launches;
  private final Destroys destroys;
  private final Stopper stopper;
  private final Sagas sagas;
  private final Collection<Attempt> withDeadline;
  private final Semaphore changes = new Semaphore(0);

  public Reconciler(
      Ledger ledger,
      Allocator allocator,
      ImagePulls pulls,
      Launches launches,
      Destroys destroys,
      Stopper stopper,
      Sagas sagas) {
    this.ledger = ledger;
    this.allocator = allocator;
    this.pulls = pulls;
    this.launches = launches;
    this.destroys = destroys;
    this.stopper = stopper;
    this.sagas = sagas;
    withDeadline = ledger.view(attempt -> deadlineOf(attempt).isPresent());
  }

  /** Starts the next round now, if a change could have made anything due. */
  void notice(@Nullable Job before, Job after) {
    if (before == null || !summary(before).equals(summary(after))) {
      changes.release();
    }
  }

  public void awaitAndReconcile() throws IOException, InterruptedException {
    boolean unused = changes.tryAcquire(LONGEST_PAUSE.toMillis(), MILLISECONDS);
    changes.drainPermits();
    reconcile();
  }

  /** Scheduling comes last, since it alone fails when the disk does. */
  void reconcile() throws IOException {
    for (Attempt attempt : withDeadline) {
      if (deadlineOf(attempt).orElseThrow().isBefore(ledger.now())) {
        stopper.fence(
            attempt.id(),
            null,
            attempt.startedAt() == null
                ? Reason.LAUNCH_FAILED.outcome("its gang did not start in time")
                : Reason.TIMED_OUT.outcome("its time limit is " + attempt.spec().timeout()));
      }
    }
    pulls.reconcile();
    // Without Temporal nothing can launch, so jobs stay in the queue and hold nothing.
    if (sagas.isReachable()) {
      destroys.startDue();
      launches.startDue();
      allocator.schedule();
    }
  }

  private static Optional<Moment> deadlineOf(Attempt attempt) {
    Moment start = attempt.startedAt();
    Span limit = attempt.spec().timeout();
    if (attempt.phase() instanceof AttemptState.Held held) {
      return Optional.of(held.until());
    }
    return start == null || limit == null || attempt.fence() != null
        ? Optional.empty()
        : Optional.of(start.plus(limit.duration()));
  }

  private static List<Object> summary(Job job) {
    return List.of(
        job.phase(),
        job.callers().launcher() == null,
        job.active().map(attempt -> attempt.phase().getClass()),
        job.active().map(Attempt::allocation));
  }
}
