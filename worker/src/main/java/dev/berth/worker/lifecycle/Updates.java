package dev.berth.worker.lifecycle;

import static dev.berth.model.BerthException.Kind.CONFLICT;
import static dev.berth.model.BerthException.Kind.FORBIDDEN;
import static dev.berth.model.BerthException.Kind.INVALID;
import static java.util.Objects.requireNonNullElse;

import dev.berth.ledger.Attempt;
import dev.berth.ledger.Job;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.Role;
import dev.berth.linux.Identity;
import dev.berth.model.Spec;
import dev.berth.model.SpecRules;
import dev.berth.model.State;
import dev.berth.model.Times;
import dev.berth.model.UpdateRequest;
import dev.berth.worker.access.Limits;
import dev.berth.worker.schedule.Allocator;
import dev.berth.worker.schedule.Inventories;
import dev.berth.worker.schedule.Maintenance;
import java.time.Instant;
import java.util.List;

/**
 * Changes a job's time limit, priority or hold. Only root may make a change that could put a job
 * ahead of others.
 */
public record Updates(Ledger ledger, Limits limits, Inventories inventories, Allocator allocator) {
  public Job apply(String id, UpdateRequest change, boolean byRoot) {
    return ledger.atomically(() -> {
      Job job = ledger.job(id);
      check(job, change);
      if (!byRoot) {
        checkForMember(job, change);
      }
      return ledger.lifecycle().update(id, change);
    });
  }

  private void check(Job job, UpdateRequest change) {
    if (change.equals(new UpdateRequest(null, null, null))) {
      throw INVALID.because("say what to change: the timeout, the priority or the hold");
    } else if (job.state() == State.GONE) {
      throw CONFLICT.because(job.id() + " is gone");
    } else if (job.isTask() && job.attempts().isEmpty()) {
      throw CONFLICT.because(job.id() + " has not started; update its array");
    } else if (job.role() == Role.MEMBER) {
      throw CONFLICT.because(job.id() + " is a warm member; change its pool");
    } else if (Boolean.TRUE.equals(change.hold()) && job.active().isPresent()) {
      throw CONFLICT.because(job.id() + " has started, so it cannot be held");
    } else if (change.priority() == Spec.Priority.LOW && job.terms().hold() != null) {
      throw CONFLICT.because("a gang's member cannot have low priority");
    }
    Spec after = change.appliedTo(job.spec());
    SpecRules.check(after);
    if (change.priority() != null) {
      inventories.checkLimits(job, after);
    }
  }

  private void checkForMember(Job job, UpdateRequest change) {
    Identity user = job.admission().user();
    limits.checkPriority(change.priority(), user);
    if (change.timeout() != null) {
      limits.checkTime(change.appliedTo(job.spec()), user);
    }
    for (Job one : job.isArray() ? ledger.arrays().openTasks(job) : List.of(job)) {
      one.active().ifPresent(attempt -> checkRunning(attempt, change.appliedTo(attempt.spec())));
    }
  }

  /** It was let in on the terms that it had, and others' starts were planned around them. */
  private void checkRunning(Attempt attempt, Spec after) {
    Spec before = attempt.spec();
    if (before.priority() == Spec.Priority.LOW && after.priority() != Spec.Priority.LOW) {
      throw FORBIDDEN.because(
          attempt.jobId() + " started with low priority; only root may raise it now");
    } else if (before.timeout() == null
        || after.timeout() == null
        || after.timeout().duration().compareTo(before.timeout().duration()) <= 0) {
      return;
    }
    Instant maintenance = new Maintenance(ledger).plannedAt();
    Instant end =
        requireNonNullElse(attempt.startedAt(), ledger.now())
            .time()
            .plus(after.timeout().duration())
            .plus(after.graceOrDefault().duration());
    if (maintenance != null && end.isAfter(maintenance)) {
      throw FORBIDDEN.because(
          attempt.jobId() + " would run into the maintenance at " + Times.local(maintenance));
    } else if (after.priority() != Spec.Priority.LOW && allocator.isContended()) {
      throw FORBIDDEN.because(
          "other jobs wait for room, so only root may give " + attempt.jobId() + " more time");
    }
  }
}
