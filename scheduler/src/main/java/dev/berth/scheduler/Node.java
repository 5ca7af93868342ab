package dev.berth.scheduler;

import static java.util.Objects.requireNonNull;

import dev.berth.model.Resources;
import dev.berth.model.Words;
import dev.berth.scheduler.Wait.Cause;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One node during a {@link Pass}: whether a job fits there, and what has been promised so far. */
final class Node {
  final String name;
  final Inventory inventory;
  final Room room;
  private final Instant now;
  private final Policy policy;
  private final List<Plan.Start> starts = new ArrayList<>();
  private final List<Plan.Preemption> preemptions = new ArrayList<>();
  private final Set<String> awaited = new HashSet<>();
  private @Nullable Reservation reservation;

  Node(String name, Inventory inventory, Instant now, Policy policy) {
    this.name = name;
    this.inventory = inventory;
    this.now = now;
    this.policy = policy;
    room = new Room(inventory);
  }

  /** Changes nothing. {@code allowance} is how many more GPUs its user may hold, on all nodes. */
  Fit fit(Request job, int allowance) {
    SharedGpu joined = room.sharedGpuFor(job, policy);
    Resources asks = joined == null ? job.asksOf(inventory.inService()) : job.asks().withGpus(0);
    Cause obstacle = obstacleTo(job, asks, allowance);
    List<String> named = List.of();
    if (obstacle == null && joined == null && !job.choice().isAny()) {
      named = room.gpusFor(job, asks.gpus());
      obstacle = named.size() < asks.gpus() ? Cause.OTHER_GPUS : null;
    }
    if (obstacle == null
        && job.reserves()
        && reservation != null
        && !reservation.admits(job, joined, asks, now, policy)) {
      obstacle = Cause.EARLIER_JOBS;
    }
    return new Fit(this, obstacle, asks, joined, named);
  }

  private @Nullable Cause obstacleTo(Request job, Resources asks, int allowance) {
    if (inventory.closed() != null) {
      return Cause.CLOSED;
    } else if (!asks.fitsIn(inventory.capacity())) {
      return Cause.TOO_LARGE;
    } else if (!endsBeforeMaintenance(job, now)) {
      return Cause.MAINTENANCE;
    } else if ((long) asks.gpus() * job.where().nodes() > allowance) {
      return Cause.USER_LIMIT;
    } else if (job.where().full().contains(name)) {
      return Cause.EARLIER_JOBS;
    }
    return asks.fitsIn(room.obtainableBy(job.priority())) ? null : Cause.NO_ROOM;
  }

  /** True if {@code start} is unknown, since it may turn out early enough. */
  boolean endsBeforeMaintenance(Request job, @Nullable Instant start) {
    Instant closesAt = inventory.closesAt();
    if (closesAt == null || start == null || job.priority() == Priority.SPARE) {
      return true;
    }
    Instant end = job.endIfStartedAt(start);
    return end != null && !end.isAfter(closesAt);
  }

  /**
   * Gives the job its room, and returns whether it can start at once. A claim takes its member and
   * the rest of its share together, or two could each hold half.
   */
  boolean place(Request job, Fit fit) {
    if (job.reserves() && reservation != null) {
      reservation.admit(job, fit.joined(), fit.asks(), now, policy);
    }
    boolean atOnce = isReadyFor(job, fit);
    Resources share = shareOf(job, fit);
    Optional<Holder> member = room.memberFor(job);
    member.ifPresent(room::take);
    Holder holder = job.startedAt(now, job.id(), fit.asks(), fit.gpus());
    room.give(holder, share, fit.named())
        .forEach(victim -> preemptions.add(new Plan.Preemption(victim.id(), job.id())));
    if (atOnce) {
      starts.add(new Plan.Start(job.id(), share, member.map(Holder::id).orElse(null), fit.gpus()));
    } else {
      awaited.addAll(fit.named());
    }
    return atOnce;
  }

  /** A GPU that is still being vacated for one share is not ready for the next either. */
  boolean isReadyFor(Request job, Fit fit) {
    return shareOf(job, fit).fitsIn(room.free())
        && room.areSpare(fit.named())
        && (awaited.isEmpty() || Collections.disjoint(fit.gpus(), awaited));
  }

  /** What a job needs beyond what its member holds. */
  Resources shareOf(Request job, Fit fit) {
    return room.memberFor(job).map(member -> fit.asks().minus(member.holds())).orElse(fit.asks());
  }

  @Nullable Reservation reservation() {
    return reservation;
  }

  /** A job that needs a GPU that is out of service must hold no one up. */
  boolean isReservableBy(Request job, Fit fit) {
    return reservation == null
        && (fit.isPossible()
            || fit.obstacle() == Cause.NO_ROOM
            || fit.obstacle() == Cause.EARLIER_JOBS)
        && fit.asks().fitsIn(inventory.inService())
        && room.couldEverSuit(job, fit.asks().gpus());
  }

  /** The reservation that the job could have here. It is not made. */
  Reservation soonestFor(Request job, Fit fit) {
    return Reservation.soonest(
        job.id(), fit.asks(), room.obtainableBy(job.priority()), room.ending(), now);
  }

  void reserve(Reservation made) {
    reservation = made;
  }

  /** Whether a job that waits for particular GPUs may keep those of them that are free. */
  boolean mayKeepGpusFor(Request job, Fit fit) {
    return reservation == null
        && fit.obstacle() == Cause.OTHER_GPUS
        && room.couldEverSuit(job, fit.asks().gpus());
  }

  /** Why a job with this obstacle waits, as far as this node goes. */
  Wait explain(Request job, Fit fit) {
    Cause cause = requireNonNull(fit.obstacle());
    Resources obtainable = room.obtainableBy(job.priority());
    Resources against =
        switch (cause) {
          case TOO_LARGE -> inventory.capacity();
          case NO_ROOM -> fit.joined() == null ? obtainable : obtainable.withGpus(1);
          default -> obtainable;
        };
    String detail =
        switch (cause) {
          case CLOSED -> inventory.closed();
          case USER_LIMIT -> Words.count(requireNonNull(job.userGpus()), "GPU");
          default -> null;
        };
    return Wait.of(cause, job.asksOf(inventory.inService()), against, detail);
  }

  Plan toPlan(Map<String, Wait> waits) {
    Resources open =
        inventory.closed() != null || inventory.closesAt() != null
            ? Resources.NONE
            : room.obtainableBy(Priority.NORMAL);
    Resources offered = reservation == null ? open : open.atMost(reservation.surplus());
    Resources free = room.free().atMost(offered);
    return new Plan(
        starts,
        preemptions,
        waits,
        List.copyOf(room.spareGpus()),
        free,
        offered.minus(free),
        reservation == null ? null : reservation.job);
  }
}
