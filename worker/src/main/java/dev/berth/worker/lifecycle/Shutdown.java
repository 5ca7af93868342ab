package dev.berth.worker.lifecycle;

import static dev.berth.model.BerthException.Kind.CONFLICT;

import dev.berth.ledger.Job;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.Role;
import dev.berth.model.Outcome.Reason;
import dev.berth.model.Span;
import dev.berth.model.Words;
import dev.berth.process.Stopper;
import dev.berth.worker.schedule.Inventories;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Empties the node so that it can stop. */
public record Shutdown(Ledger ledger, Inventories inventories, Stopper stopper) {
  /** Refuses new jobs, and destroys what {@code mayDestroy} allows. Throws if anything is left. */
  public void empty(Predicate<Job> mayDestroy) throws IOException, InterruptedException {
    inventories.setShuttingDown(true);
    boolean emptied = false;
    try {
      List<Job> jobs = ledger.atomically(() -> List.copyOf(ledger.jobs()));
      long kept =
          jobs.stream()
              .filter(job -> !isEnding(job) && job.role() != Role.MEMBER && !mayDestroy.test(job))
              .count();
      if (kept > 0) {
        throw CONFLICT.because(
            "the node has "
                + Words.count(kept, "job")
                + "; 'berth down --keep-jobs' leaves them for the next worker, and --force destroys your own, or for root all");
      }
      destroy(
          jobs,
          (job, grace) ->
              stopper.stop(
                  job.id(), grace, Reason.STOPPED.outcome("the node was shut down"), "the node"));
      if (!ledger.jobs().isEmpty()) {
        throw CONFLICT.because(
            "the node stays up to finish "
                + Words.count(ledger.jobs().size(), "stuck destroy")
                + "; see 'berth ps --stuck'");
      }
      emptied = true;
    } finally {
      inventories.setShuttingDown(emptied);
    }
  }

  /**
   * Gives what runs its grace period. Queued jobs, and those with retries left, run after the next
   * boot.
   */
  public void beforePowerOff() throws IOException, InterruptedException {
    inventories.setShuttingDown(true);
    destroy(
        ledger.atomically(
            () -> ledger.jobs().stream().filter(job -> job.active().isPresent()).toList()),
        (job, grace) ->
            stopper.fence(
                job.attemptId(), grace, Reason.STOPPED.outcome("the machine was shut down")));
  }

  private interface Ender {
    void end(Job job, @Nullable Span grace) throws IOException;
  }

  private static boolean isEnding(Job job) {
    return job.active().filter(attempt -> attempt.fence() != null).isPresent() && !job.triesAgain();
  }

  private void destroy(List<Job> jobs, Ender ender) throws IOException, InterruptedException {
    // A member goes after its claim, which needs it for as long as its own grace period lasts.
    for (boolean members : List.of(false, true)) {
      List<Job> some = jobs.stream().filter(job -> (job.role() == Role.MEMBER) == members).toList();
      for (Job job : some) {
        ender.end(job, members ? Span.ZERO : null);
      }
      for (Job job : some) {
        ledger.awaitJob(
            job.id(), now -> now.active().isEmpty() || now.goneOrStuck(), Duration.ofDays(3650));
      }
    }
  }
}
