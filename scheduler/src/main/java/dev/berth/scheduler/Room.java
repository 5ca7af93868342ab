package dev.berth.scheduler;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;

import dev.berth.model.Resources;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What is left of an inventory as one plan gives it out. A cluster's plan makes one for each node
 * and asks it about each job, so those paths are plain loops: the worker's JVM runs streams slowly.
 */
final class Room {

  /** A claim takes a ready member first, and its user's own before one that any user could have. */
  private static final Comparator<Holder> BEST_MEMBER =
      comparing((Holder holder) -> !requireNonNull(holder.member()).ready())
          .thenComparing(holder -> requireNonNull(holder.member()).onlyFor() == null);

  private final Inventory inventory;
  private final List<Holder> holders;
  private final Map<String, Long> memory;
  private final Map<String, SharedGpu> shared = new LinkedHashMap<>();
  private final Set<String> promised = new HashSet<>();

  /** See {@link #spareGpus()}. Most nodes of a cluster are never asked. */
  private @Nullable List<String> spareGpus;

  /** Remembered until something is given out. */
  private final Map<Priority, Resources> obtainable = new EnumMap<>(Priority.class);

  /** Likewise, see {@link #ending()}. */
  private @Nullable List<Holder> ending;

  private Resources free;
  private Resources leaving = Resources.NONE;
  private boolean jobIsLeaving;

  Room(Inventory inventory) {
    this.inventory = inventory;
    memory = inventory.gpus();
    free = inventory.free();
    holders = new ArrayList<>(inventory.holders().size());
    inventory.holders().forEach(this::add);
    for (Holder holder : holders) {
      if (holder.leaving()) {
        leaving = leaving.plus(holder.holds());
        jobIsLeaving |= holder.priority() != Priority.SPARE;
      }
    }
  }

  /** Whether any of those that are making room is a job, which may take its grace period. */
  boolean isAJobLeaving() {
    return jobIsLeaving;
  }

  /** The GPUs that count against a user's limit. */
  int gpusOf(int user) {
    int gpus = 0;
    for (Holder holder : holders) {
      if (holder.user() == user && !holder.priority().isPreemptible()) {
        gpus += holder.holds().gpus();
      }
    }
    return gpus;
  }

  Resources free() {
    return free;
  }

  /** What a job could have now or in a moment: what is free, leaving, or would give way to it. */
  Resources obtainableBy(Priority priority) {
    Resources room = priority == Priority.SPARE ? free : obtainable.get(priority);
    if (room == null) {
      room = free.plus(leaving);
      for (Holder holder : holders) {
        if (holder.givesWayTo(priority)) {
          room = room.plus(holder.holds());
        }
      }
      obtainable.put(priority, room);
    }
    return room;
  }

  /** What is obtainable, with what is left of the shared GPUs that will stay shared. */
  Hole holeFor(Priority priority) {
    List<Long> parts = new ArrayList<>(shared.size());
    for (SharedGpu gpu : shared.values()) {
      if (gpu.freeBytes() > 0 && gpu.asHolder().isInTheWayOf(priority)) {
        parts.add(gpu.freeBytes());
      }
    }
    long largest = 0;
    for (long bytes : memory.values()) {
      largest = Math.max(largest, bytes);
    }
    return new Hole(obtainableBy(priority), largest, parts);
  }

  int holderCount() {
    return holders.size();
  }

  /** The holders that no job can preempt and that have a time limit, soonest first. */
  List<Holder> ending() {
    if (ending == null) {
      ending = new ArrayList<>();
      for (Holder holder : holders) {
        if (holder.endsBy() != null && holder.isInTheWayOf(Priority.HIGH)) {
          ending.add(holder);
        }
      }
      ending.sort(comparing(Holder::endsBy));
    }
    return ending;
  }

  /** The best idle member for a claim. */
  Optional<Holder> memberFor(Request claim) {
    return claim.pool() == null
        ? Optional.empty()
        : holders.stream().filter(holder -> holder.canServe(claim)).min(BEST_MEMBER);
  }

  void take(Holder member) {
    holders.remove(member);
  }

  /** The shared GPU that a share would leave least room on. */
  @Nullable SharedGpu sharedGpuFor(Request job, Policy policy) {
    if (job.choice().shareBytes() == 0) {
      return null;
    }
    SharedGpu tightest = null;
    for (SharedGpu gpu : shared.values()) {
      if (gpu.takes(job, policy) && (tightest == null || gpu.freeBytes() < tightest.freeBytes())) {
        tightest = gpu;
      }
    }
    return tightest;
  }

  /**
   * For a job that only certain GPUs suit, the whole GPUs that it could have now or in a moment:
   * first the free ones, smallest first, and then those of holders that are leaving or would give
   * way.
   */
  List<String> gpusFor(Request job, int count) {
    List<String> gpus = new ArrayList<>();
    while (gpus.size() < Math.min(count, free.gpus())) {
      String smallest = smallestSpare(job, gpus);
      if (smallest == null) {
        break;
      }
      gpus.add(smallest);
    }
    if (gpus.size() < count) {
      List<Holder> lastFirst = holders.reversed();
      Stream.concat(
              lastFirst.stream().filter(Holder::leaving),
              lastFirst.stream().filter(holder -> holder.givesWayTo(job.priority())))
          .filter(holder -> holder.shareBytes() == 0)
          .flatMap(holder -> holder.gpus().stream())
          .filter(gpu ->
              memory.containsKey(gpu)
                  && !promised.contains(gpu)
                  && job.choice().accepts(gpu, memory.get(gpu)))
          .limit(count - gpus.size())
          .forEach(gpus::add);
    }
    return gpus;
  }

  private @Nullable String smallestSpare(Request job, List<String> except) {
    String smallest = null;
    long least = Long.MAX_VALUE;
    for (String gpu : spareGpus()) {
      long bytes = memory.getOrDefault(gpu, 0L);
      if (bytes < least && job.choice().accepts(gpu, bytes) && !except.contains(gpu)) {
        smallest = gpu;
        least = bytes;
      }
    }
    return smallest;
  }

  /** Whether enough GPUs that suit a job are in service. */
  boolean couldEverSuit(Request job, int count) {
    if (job.choice().isAny()) {
      return true;
    }
    int suitable = 0;
    for (Map.Entry<String, Long> gpu : memory.entrySet()) {
      suitable += job.choice().accepts(gpu.getKey(), gpu.getValue()) ? 1 : 0;
    }
    return suitable >= count;
  }

  /** The GPUs that are free, and that this plan has promised to no one by name. */
  List<String> spareGpus() {
    if (spareGpus == null) {
      spareGpus = new ArrayList<>(memory.keySet());
      for (Holder holder : inventory.holders()) {
        holder.gpus().forEach(spareGpus::remove);
      }
    }
    return spareGpus;
  }

  boolean areSpare(List<String> gpus) {
    return gpus.isEmpty() || spareGpus().containsAll(gpus);
  }

  /** Keeps those of some GPUs that are free from every later job. */
  void keep(List<String> gpus) {
    free =
        free.minus(
            Resources.NONE.withGpus((int) gpus.stream().filter(spareGpus()::contains).count()));
    promise(gpus);
    obtainable.clear();
  }

  /**
   * Gives a job {@code share}, which must be obtainable, with {@code named} among it. Returns the
   * jobs that have to go for it.
   */
  List<Holder> give(Holder job, Resources share, List<String> named) {
    Resources fromLeaving = share.minus(free);
    List<Holder> victims =
        new ArrayList<>(
            holders.stream()
                .filter(holder ->
                    !holder.leaving()
                        && holder.shareBytes() == 0
                        && !Collections.disjoint(holder.gpus(), named))
                .toList());
    victims.forEach(holders::remove);
    victims.addAll(
        victimsFor(job.priority(), fromLeaving.minus(leaving).minus(sum(victims.stream()))));
    victims.forEach(holders::remove);
    List<Holder> jobs =
        new ArrayList<>(
            victims.stream().filter(victim -> !shared.containsKey(victim.id())).toList());
    for (Holder victim : List.copyOf(victims)) {
      SharedGpu gpu = shared.remove(victim.id());
      List<Holder> shares =
          gpu == null
              ? List.of()
              : gpu.shares().stream().filter(one -> !one.leaving() && holders.remove(one)).toList();
      jobs.addAll(shares);
      victims.addAll(shares);
    }
    jobIsLeaving |= victims.stream().anyMatch(victim -> victim.priority() != Priority.SPARE);
    free = free.minus(share);
    leaving = leaving.plus(sum(victims.stream())).minus(fromLeaving);
    promise(named);
    add(job);
    obtainable.clear();
    ending = null;
    return jobs;
  }

  /**
   * Takes holders from the end of the list until there is enough, and then spares all that it can.
   */
  private List<Holder> victimsFor(Priority priority, Resources missing) {
    List<Holder> victims = new ArrayList<>();
    Resources left = missing;
    for (int i = holders.size() - 1; i >= 0 && !left.equals(Resources.NONE); i--) {
      Holder holder = holders.get(i);
      if (holder.givesWayTo(priority) && !left.minus(holder.holds()).equals(left)) {
        victims.add(holder);
        left = left.minus(holder.holds());
      }
    }
    Resources surplus = sum(victims.stream()).minus(missing);
    for (int i = victims.size() - 1; i >= 0; i--) {
      if (victims.get(i).holds().fitsIn(surplus)) {
        surplus = surplus.minus(victims.remove(i).holds());
      }
    }
    return victims;
  }

  private void promise(List<String> gpus) {
    spareGpus().removeAll(gpus);
    promised.addAll(gpus);
  }

  @SuppressWarnings("ReferenceEquality") // Comparing holders by value took a tenth of a plan.
  private void add(Holder holder) {
    holders.add(holder);

    if (holder.shareBytes() > 0) {
      String name = holder.gpus().getFirst();
      SharedGpu before = shared.get(name);
      if (before != null) {
        holders.removeIf(other -> other == before.asHolder());
      }
      SharedGpu after =
          before == null
              ? SharedGpu.of(name, memory.getOrDefault(name, 0L), holder)
              : before.with(holder);
      shared.put(name, after);
      holders.add(after.asHolder());
    }
  }

  private static Resources sum(Stream<Holder> some) {
    return some.map(Holder::holds).reduce(Resources.NONE, Resources::plus);
  }
}
