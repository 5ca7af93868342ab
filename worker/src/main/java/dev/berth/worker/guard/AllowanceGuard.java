package dev.berth.worker.guard;

import dev.berth.cgroup.Allowance;
import dev.berth.ledger.Attempt;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.Role;
import dev.berth.model.Outcome;
import dev.berth.process.Stopper;
import dev.berth.worker.guard.Takers.Taker;
import java.io.IOException;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Optional;

/**
 * Watches something that all jobs draw from one allowance. When they pass its capacity, the job
 * that took it is ended, before the kernel's limit makes any other job fail.
 */
abstract class AllowanceGuard {
  /**
   * The jobs are measured one by one only when their total has moved by this part of the capacity.
   */
  private static final int NOTICED_PART = 64;

  private final Collection<Attempt> running;
  private final Stopper stopper;
  private final Allowance allowance;
  private final long fastestRate;
  private final Takers takers = new Takers(this::useOf);
  private long lastTotal;
  private volatile boolean exhausted;

  /** {@code fastestRate} is the most that jobs could take in a second. */
  AllowanceGuard(Ledger ledger, Stopper stopper, Allowance allowance, long fastestRate) {
    // A claim's use is part of its member's.
    running = ledger.view(attempt -> attempt.startedAt() != null && attempt.role() != Role.CLAIM);
    this.stopper = stopper;
    this.allowance = allowance;
    this.fastestRate = fastestRate;
  }

  abstract long total() throws IOException;

  abstract long useOf(Attempt attempt) throws IOException;

  abstract Outcome outcome(long use);

  /** Whether a job keeps within a reservation of its own, and so is never to blame. */
  boolean hasReserved(Attempt attempt) {
    return false;
  }

  /** Called with the job that would be ended if the capacity were passed now. */
  void suspect(Collection<Attempt> all, Optional<Attempt> first) throws IOException {}

  /** Called just before a job is ended. */
  void beforeKill() throws IOException {}

  /** Called when the jobs are within the capacity again. */
  void recovered() throws IOException {}

  final boolean isExhausted() {
    return exhausted;
  }

  /** Returns how soon to look again. */
  final Duration look() throws IOException {
    long total = running.isEmpty() ? 0 : total();
    if (exhausted && total <= allowance.capacity()) {
      recovered();
    }
    exhausted = total > allowance.capacity();
    long noticed = exhausted ? 0 : allowance.capacity() / NOTICED_PART;
    if (Math.abs(total - lastTotal) > noticed) {
      lastTotal = total;
      judge(takers.measure(running));
    }
    return Pace.before(Math.abs(allowance.capacity() - total), fastestRate);
  }

  private void judge(List<Taker> all) throws IOException {
    List<Taker> suspects =
        all.stream()
            .filter(taker -> !isDying(taker.attempt()) && !hasReserved(taker.attempt()))
            .toList();
    long comingBack =
        all.stream().filter(taker -> isDying(taker.attempt())).mapToLong(Taker::use).sum();
    // Ending a small job would mend nothing. The total is read again, since some has come back.
    Optional<Taker> culprit =
        suspects.stream().filter(taker -> taker.use() >= allowance.headroom() / 2).findFirst();
    if (exhausted && culprit.isPresent() && total() - comingBack > allowance.capacity()) {
      beforeKill();
      stopper.killNow(culprit.get().attempt().id(), outcome(culprit.get().use()));
    }
    suspect(running, culprit.map(Taker::attempt));
  }

  final boolean isDying(Attempt attempt) {
    return stopper.isPastGrace(attempt);
  }
}
