package dev.berth.scheduler;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;

import dev.berth.model.Resources;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** What is left of an inventory as one plan gives it out. */
final class Room {
  /** A claim takes a ready member first, and its user's own before one that any user could have. */
  private static final Comparator<Holder> BEST_MEMBER =
      comparing((Holder holder) -> !requireNonNull(holder.member()).ready())
          .thenComparing(holder -> requireNonNull(holder.member()).onlyFor() == null);

  private final List<Holder> holders;
  private final Map<Priority, Resources> obtainable = new EnumMap<>(Priority.class);
  private Resources free;
  private Resources leaving;

  Room(Inventory inventory) {
    holders = new ArrayList<>(inventory.holders());
    free = inventory.free();
    leaving = sum(holders.stream().filter(Holder::leaving));
  }

  Resources free() {
    return free;
  }

  /** What a job could have now or in a moment: what is free, leaving, or would give way to it. */
  Resources obtainableBy(Priority priority) {
    return priority == Priority.SPARE
        ? free
        : obtainable.computeIfAbsent(
            priority,
            unused ->
                free.plus(leaving)
                    .plus(sum(holders.stream().filter(holder -> holder.givesWayTo(priority)))));
  }

  /** Those that a job can only wait for. */
  List<Holder> inTheWayOf(Priority priority) {
    return holders.stream()
        .filter(holder -> !holder.leaving() && !holder.givesWayTo(priority))
        .toList();
  }

  /** Takes the best idle member for a claim out of the room. */
  Optional<Holder> takeMember(Request claim) {
    Optional<Holder> member =
        claim.pool() == null
            ? Optional.empty()
            : holders.stream().filter(holder -> holder.canServe(claim)).min(BEST_MEMBER);
    member.ifPresent(holders::remove);
    return member;
  }

  /** Gives a job {@code share}, which must be obtainable. Returns those that have to go for it. */
  List<Holder> give(Holder job, Resources share) {
    Resources fromLeaving = share.minus(free);
    List<Holder> victims = new ArrayList<>();
    for (int i = holders.size() - 1; i >= 0 && !fromLeaving.fitsIn(leaving); i--) {
      Holder holder = holders.get(i);
      Resources missing = fromLeaving.minus(leaving);
      if (holder.givesWayTo(job.priority()) && !missing.minus(holder.holds()).equals(missing)) {
        victims.add(holders.remove(i));
        leaving = leaving.plus(holder.holds());
      }
    }
    free = free.minus(share);
    leaving = leaving.minus(fromLeaving);
    holders.add(job);
    obtainable.clear();
    return victims;
  }

  private static Resources sum(Stream<Holder> some) {
    return some.map(Holder::holds).reduce(Resources.NONE, Resources::plus);
  }
}
