package dev.berth.worker.api;

import static dev.berth.model.BerthException.Kind.CONFLICT;

import dev.berth.cgroup.JobLimits;
import dev.berth.ledger.Claim;
import dev.berth.ledger.Container;
import dev.berth.ledger.FencedException;
import dev.berth.ledger.Role;
import dev.berth.linux.Poll;
import dev.berth.model.BerthException;
import dev.berth.model.ResizeRequest;
import dev.berth.model.Resources;
import dev.berth.model.Spec;
import dev.berth.sandbox.LimitsFile;
import dev.berth.worker.Machine;
import dev.berth.worker.pool.AttachStep;
import java.io.IOException;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Changes a running job's CPU and memory. A claim's limits are its member's, for as long as it
 * runs.
 */
final class Resizer {
  private final Machine machine;
  private final Set<String> underWay = ConcurrentHashMap.newKeySet();

  Resizer(Machine machine) {
    this.machine = machine;
  }

  Container resize(String id, ResizeRequest request) throws IOException, InterruptedException {
    if (!Poll.until(JobLimits.SHRINKING, () -> underWay.add(id))) {
      throw CONFLICT.because(id + " is being resized already");
    }
    try {
      Container container = Lookup.requireRunning(machine.ledger.get(id));
      if (container.role() == Role.MEMBER) {
        throw CONFLICT.because(id + " is a warm member: resize its claim, or change its pool");
      }
      return resize(container, request.appliedTo(container.spec()));
    } catch (FencedException e) {
      throw beingDestroyed(id, e);
    } catch (IOException e) {
      // A destroy may have removed the cgroup or the sandbox under the resize.
      if (machine.ledger.get(id).fence() != null) {
        throw beingDestroyed(id, e);
      }
      throw e;
    } finally {
      underWay.remove(id);
    }
  }

  private Container resize(Container container, Spec after)
      throws IOException, InterruptedException {
    String id = container.id();
    machine.cgroups.checkEnforceable(after);
    // The larger of old and new is reserved meanwhile, so a crash can only count too much.
    machine.allocator.grow(id, share(container, after));
    JobLimits limits = machine.cgroups.of(id).limits();
    mark(container);
    try {
      limits.change(container.spec(), after);
    } catch (IOException | BerthException e) {
      limits.change(after, container.spec());
      settle(container, container.spec());
      throw e;
    }
    return settle(container, after);
  }

  /** Fails once the claim is fenced, so its undo either sees the mark or has nothing to fear. */
  private void mark(Container container) {
    if (container.role() == Role.CLAIM) {
      machine.ledger.grant(container.id(), draft -> draft.notes.put(AttachStep.RESIZING, "resize"));
    }
  }

  private Container settle(Container container, Spec spec) throws IOException {
    Container settled =
        machine.ledger.grant(
            container.id(),
            draft -> {
              draft.spec = spec;
              draft.changeGrant(grant -> grant.reserving(share(container, spec)));
            });
    LimitsFile.write(machine.sandboxes.of(machine.members.hostOf(container).id()), spec);
    // A mark that an earlier resize left stays, since nobody knows how far that one came.
    if (!container.notes().containsKey(AttachStep.RESIZING)) {
      machine.ledger.note(container.id(), draft -> draft.notes.remove(AttachStep.RESIZING));
    }
    return settled;
  }

  private static BerthException beingDestroyed(String id, Exception cause) {
    return CONFLICT.because(id + " is being destroyed", cause);
  }

  private static Resources share(Container container, Spec spec) {
    Claim claim = container.claim();
    return Resources.askedBy(spec, 0).minus(claim == null ? Resources.NONE : claim.template());
  }
}
