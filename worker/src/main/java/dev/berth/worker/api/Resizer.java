package dev.berth.worker.api;

import static dev.berth.model.BerthException.Kind.CONFLICT;

import dev.berth.cgroup.Cgroups;
import dev.berth.cgroup.JobLimits;
import dev.berth.ledger.Attempt;
import dev.berth.ledger.Claim;
import dev.berth.ledger.FencedException;
import dev.berth.ledger.Job;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.Members;
import dev.berth.ledger.Role;
import dev.berth.linux.Poll;
import dev.berth.model.BerthException;
import dev.berth.model.ResizeRequest;
import dev.berth.model.Resources;
import dev.berth.model.Spec;
import dev.berth.sandbox.LimitsFile;
import dev.berth.sandbox.Sandboxes;
import dev.berth.worker.lifecycle.Lookup;
import dev.berth.worker.pool.AttachStep;
import dev.berth.worker.schedule.Allocator;
import java.io.IOException;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Changes a running job's CPU and memory. A claim's limits are its member's, for as long as it
 * runs.
 */
public final class Resizer {
  private final Ledger ledger;
  private final Members members;
  private final Cgroups cgroups;
  private final Allocator allocator;
  private final Sandboxes sandboxes;
  private final Set<String> underWay = ConcurrentHashMap.newKeySet();

  public Resizer(
      Ledger ledger, Members members, Cgroups cgroups, Allocator allocator, Sandboxes sandboxes) {
    this.ledger = ledger;
    this.members = members;
    this.cgroups = cgroups;
    this.allocator = allocator;
    this.sandboxes = sandboxes;
  }

  void resize(Job job, ResizeRequest request) throws IOException, InterruptedException {
    String id = Lookup.requireRunning(job).id();
    if (!Poll.until(JobLimits.SHRINKING, () -> underWay.add(id))) {
      throw CONFLICT.because(id + " is being resized already");
    }
    try {
      Attempt attempt = ledger.get(id);
      if (attempt.role() == Role.MEMBER) {
        throw CONFLICT.because(id + " is a warm member: resize its claim, or change its pool");
      }
      resize(attempt, request.appliedTo(attempt.spec()));
    } catch (FencedException e) {
      throw beingDestroyed(id, e);
    } catch (IOException e) {
      // A destroy may have removed the cgroup or the sandbox under the resize.
      if (ledger.get(id).fence() != null) {
        throw beingDestroyed(id, e);
      }
      throw e;
    } finally {
      underWay.remove(id);
    }
  }

  private void resize(Attempt attempt, Spec after) throws IOException, InterruptedException {
    String id = attempt.id();
    if (attempt.fence() != null) {
      throw new IOException("it has just ended");
    }
    cgroups.checkEnforceable(after);
    // The larger of old and new is reserved meanwhile, so a crash can only count too much.
    allocator.grow(id, share(attempt, after));
    JobLimits limits = cgroups.of(id).limits();
    mark(attempt);
    try {
      limits.change(attempt.spec(), after);
    } catch (IOException | BerthException e) {
      limits.change(after, attempt.spec());
      settle(attempt, attempt.spec());
      throw e;
    }
    settle(attempt, after);
  }

  /**
   * Records that a claim is resizing its member. It fails once the claim is fenced, so either the
   * undo sees the mark or the limits were never changed.
   */
  private void mark(Attempt attempt) {
    if (attempt.role() == Role.CLAIM) {
      ledger.commit(attempt.id(), now -> now.with(AttachStep.RESIZING, true));
    }
  }

  private void settle(Attempt attempt, Spec spec) throws IOException {
    ledger.commit(
        attempt.id(),
        now -> now.withSpec(spec).withAllocation(old -> old.resizedTo(share(attempt, spec))));
    LimitsFile.write(sandboxes.of(members.hostOf(attempt).id()), spec);
    // A mark that an earlier resize left stays, since nobody knows how far that one came.
    if (!attempt.has(AttachStep.RESIZING)) {
      ledger.note(attempt.id(), now -> now.with(AttachStep.RESIZING, null));
    }
  }

  private static BerthException beingDestroyed(String id, Exception cause) {
    return CONFLICT.because(id + " is being destroyed", cause);
  }

  private static Resources share(Attempt attempt, Spec spec) {
    Claim claim = attempt.claim();
    return Resources.askedBy(spec, 0).minus(claim == null ? Resources.NONE : claim.template());
  }
}
