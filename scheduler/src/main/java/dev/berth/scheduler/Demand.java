package dev.berth.scheduler;

import static java.util.Comparator.comparingInt;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import dev.berth.model.Resources;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.ObjIntConsumer;

/**
 * The mix of GPU jobs that run and wait, taken as a guess at those to come, and what a {@link Hole}
 * is worth to them. docs/reference/placement.md has the method.
 */
final class Demand {
  /** About how many holders, and how many waiting jobs, are looked at. */
  private static final int SURVEYED = 1000;

  /** About how many typical jobs stand for them. Both bound the time that a placement takes. */
  private static final int TYPICAL_JOBS = 32;

  /** What a job asks for. A share has no whole {@code gpus}. */
  private record Size(int gpus, long shareBytes, long milliCpus, long memoryBytes) {}

  /** A size, and the fraction of all jobs that it stands for. */
  private record Typical(Size size, double fraction) {}

  private static final Comparator<Size> SMALLEST_FIRST =
      comparingInt(Size::gpus)
          .thenComparingLong(Size::shareBytes)
          .thenComparingLong(Size::milliCpus)
          .thenComparingLong(Size::memoryBytes);

  private final List<Typical> typical;
  private final Map<Hole, Double> worth = new HashMap<>();

  Demand(List<Request> jobs, Collection<Inventory> nodes) {
    Map<Size, Long> counts = new HashMap<>();
    List<Holder> holders = new ArrayList<>();
    nodes.forEach(node -> holders.addAll(node.holders()));
    survey(
        holders,
        (holder, step) -> {
          if (holder.priority() != Priority.SPARE) {
            count(counts, holder.holds(), holder.shareBytes(), step);
          }
        });
    Resources largest = Inventory.largest(nodes);
    survey(
        jobs,
        (job, step) -> {
          long copies = (long) step * job.count() * job.where().nodes();
          count(counts, job.asksOf(largest), job.choice().shareBytes(), copies);
        });
    typical = summarize(counts);
  }

  /** Visits a list at even steps, and says how many items each stands for. */
  private static <T> void survey(List<T> all, ObjIntConsumer<T> visit) {
    int step = Math.ceilDiv(all.size(), SURVEYED);
    for (int i = 0; i < all.size(); i += step) {
      visit.accept(all.get(i), step);
    }
  }

  private static void count(Map<Size, Long> counts, Resources asks, long shareBytes, long copies) {
    if (asks.gpus() > 0 || shareBytes > 0) {
      int whole = shareBytes > 0 ? 0 : asks.gpus();
      counts.merge(
          new Size(whole, shareBytes, asks.milliCpus(), asks.memoryBytes()), copies, Long::sum);
    }
  }

  /** Each number of GPUs is sampled on its own, so that rare large jobs still count. */
  private static List<Typical> summarize(Map<Size, Long> counts) {
    double all = (double) counts.values().stream().mapToLong(Long::longValue).sum();
    return counts.entrySet().stream()
        .sorted(Map.Entry.comparingByKey(SMALLEST_FIRST))
        .collect(groupingBy(size -> size.getKey().gpus, TreeMap::new, toList()))
        .values()
        .stream()
        .flatMap(sizes -> sample(sizes, all).stream())
        .toList();
  }

  /** Picks jobs at even steps, from the smallest to the largest. */
  private static List<Typical> sample(List<Map.Entry<Size, Long>> sizes, double all) {
    double jobs = (double) sizes.stream().mapToLong(Map.Entry::getValue).sum();
    double step = jobs / Math.ceil(TYPICAL_JOBS * jobs / all);
    List<Typical> sample = new ArrayList<>();
    long passed = 0;
    for (Map.Entry<Size, Long> size : sizes) {
      long picks = Math.round((passed + size.getValue()) / step) - Math.round(passed / step);
      passed += size.getValue();
      if (picks > 0) {
        sample.add(new Typical(size.getKey(), picks * step / all));
      }
    }
    return sample;
  }

  /** How many of a hole's GPUs the typical job could use. */
  double worthOf(Hole hole) {
    return worth.computeIfAbsent(
        hole,
        _ -> {
          double sum = 0;
          for (Typical job : typical) {
            sum += job.fraction * usable(hole, job.size);
          }
          return sum;
        });
  }

  /**
   * Halfway between two guesses. At best, other jobs fill what this size leaves of each GPU that it
   * can reach. At worst only this size comes, until GPUs, CPUs or memory run out.
   */
  private static double usable(Hole hole, Size size) {
    Resources room = hole.room();
    if (size.milliCpus > room.milliCpus()
        || size.memoryBytes > room.memoryBytes()
        || size.gpus > room.gpus()
        || size.shareBytes > hole.gpuBytes()) {
      return 0;
    }
    double most =
        Math.min(
            times(size.milliCpus, room.milliCpus()), times(size.memoryBytes, room.memoryBytes()));
    if (size.shareBytes == 0) {
      return (room.gpus() + size.gpus * Math.min(most, times(size.gpus, room.gpus()))) / 2;
    }
    double reached = (double) room.gpus() * hole.gpuBytes();
    double copies = room.gpus() * times(size.shareBytes, hole.gpuBytes());
    for (long part : hole.parts()) {
      if (part >= size.shareBytes) {
        reached += part;
        copies += times(size.shareBytes, part);
      }
    }
    return (reached + size.shareBytes * Math.min(most, copies)) / 2 / hole.gpuBytes();
  }

  /** How many times {@code each} fits in {@code room}. */
  private static double times(long each, long room) {
    return each == 0 ? Double.POSITIVE_INFINITY : Math.floor((double) room / each);
  }
}
