package dev.berth.scheduler;

import dev.berth.model.Resources;
import dev.berth.scheduler.Wait.Cause;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Decides who runs next. Jobs are taken in {@link Order}, and each starts if it fits. The first
 * that does not fit gets a {@link Reservation}, which later jobs may use only if they cannot delay
 * it.
 */
public final class Scheduler {
  private final Instant now;
  private final Inventory inventory;
  private final Policy policy;
  private final Room room;
  private final List<Plan.Start> starts = new ArrayList<>();
  private final List<Plan.Preemption> preemptions = new ArrayList<>();
  private final Map<String, Wait> waits = new HashMap<>();
  private @Nullable Reservation reservation;

  private Scheduler(Instant now, Inventory inventory, Policy policy) {
    this.now = now;
    this.inventory = inventory;
    this.policy = policy;
    room = new Room(inventory);
  }

  /** {@code jobs} are those that wait, oldest first. The same input always gives the same plan. */
  public static Plan plan(Instant now, List<Request> jobs, Inventory inventory, Policy policy) {
    Scheduler pass = new Scheduler(now, inventory, policy);
    Order.of(jobs, inventory, policy).forEach(pass::consider);
    return pass.finish();
  }

  private void consider(Request job) {
    Resources asks = job.asks();
    Resources obtainable = room.obtainableBy(job.priority());
    boolean reserves = !job.priority().isPreemptible();
    if (job.blockedBy() != null) {
      keepWaiting(job, Cause.BLOCKED, obtainable, job.blockedBy(), null);
    } else if (inventory.closed() != null) {
      keepWaiting(job, Cause.CLOSED, obtainable, inventory.closed(), null);
    } else if (!asks.fitsIn(inventory.capacity())) {
      keepWaiting(job, Cause.TOO_LARGE, inventory.capacity(), null, null);
    } else if (!asks.fitsIn(obtainable)) {
      // One that needs a GPU that is out of service may wait for weeks, so it holds no one up.
      boolean isFirst = reserves && reservation == null && asks.fitsIn(inventory.inService());
      Reservation made =
          isFirst ? Reservation.of(asks, obtainable, room.inTheWayOf(job.priority())) : null;
      reservation = made == null ? reservation : made;
      keepWaiting(job, Cause.NO_ROOM, obtainable, null, made == null ? null : made.time);
    } else if (reserves && reservation != null && !reservation.admit(job, asks, now, policy)) {
      keepWaiting(job, Cause.EARLIER_JOBS, obtainable, null, null);
    } else {
      place(job, asks);
    }
  }

  /** A claim takes its member and the rest of its share at once, or two could each hold half. */
  private void place(Request job, Resources asks) {
    Optional<Holder> member = room.takeMember(job);
    Resources share = asks.minus(member.map(Holder::holds).orElse(Resources.NONE));
    boolean fitsNow = share.fitsIn(room.free());
    Holder placed =
        new Holder(
            job.id(), job.user(), job.priority(), asks, job.endIfStartedAt(now), false, null);
    room.give(placed, share)
        .forEach(victim -> preemptions.add(new Plan.Preemption(victim.id(), job.id())));
    if (fitsNow) {
      starts.add(new Plan.Start(job.id(), share, member.map(Holder::id).orElse(null)));
    } else {
      keepWaiting(job, Cause.PREEMPTION, asks, null, null);
    }
  }

  private void keepWaiting(
      Request job,
      Cause cause,
      Resources against,
      @Nullable String detail,
      @Nullable Instant startsBy) {
    waits.put(job.id(), new Wait(cause, waits.size() + 1, job.asks(), against, detail, startsBy));
  }

  private Plan finish() {
    Resources open =
        inventory.closed() != null ? Resources.NONE : room.obtainableBy(Priority.NORMAL);
    Resources offered = reservation == null ? open : open.atMost(reservation.surplus());
    Resources free = room.free().atMost(offered);
    return new Plan(starts, preemptions, waits, free, offered.minus(free));
  }
}
