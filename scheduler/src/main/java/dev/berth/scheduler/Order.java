package dev.berth.scheduler;

import static java.util.Comparator.comparing;

import dev.berth.model.Resources;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Comparator;
import java.util.Deque;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.function.Predicate;

/** The order of the queue: by priority, then the user who has had least, then age. */
final class Order {
  /** One user's jobs of one priority, oldest first. */
  private static final class Lane {
    final Priority priority;
    final Deque<Integer> jobs = new ArrayDeque<>();
    double usage;

    /** How many tasks of its first job have had their turn. */
    int taken;

    Lane(Priority priority, double usage) {
      this.priority = priority;
      this.usage = usage;
    }
  }

  private static final Comparator<Lane> NEXT_FIRST =
      comparing((Lane lane) -> lane.priority, Comparator.reverseOrder())
          .thenComparingDouble(lane -> lane.usage)
          .thenComparingInt(lane -> lane.jobs.getFirst());

  private Order() {}

  /**
   * Offers each job to {@code starts}, in order. An array is offered again, once for each task,
   * until {@code starts} returns false. Each turn counts against the job's user, so that users
   * alternate.
   */
  static void visit(
      List<Request> oldestFirst,
      Collection<Inventory> nodes,
      Policy policy,
      Predicate<Request> starts) {
    double turn = (double) policy.turn().toSeconds();
    Map<Integer, Double> usage = usage(oldestFirst, nodes, turn);
    Resources largest = Inventory.largest(nodes);
    Map<Priority, Map<Integer, Lane>> lanes = new EnumMap<>(Priority.class);
    for (int age = 0; age < oldestFirst.size(); age++) {
      Request job = oldestFirst.get(age);
      lanes
          .computeIfAbsent(job.priority(), _ -> new HashMap<>())
          .computeIfAbsent(
              job.user(), user -> new Lane(job.priority(), usage.getOrDefault(user, 0.0)))
          .jobs
          .add(age);
    }
    PriorityQueue<Lane> next = new PriorityQueue<>(NEXT_FIRST);
    lanes.values().forEach(byUser -> next.addAll(byUser.values()));
    while (!next.isEmpty()) {
      Lane lane = next.remove();
      Request job = oldestFirst.get(lane.jobs.getFirst());
      if (!starts.test(job) || ++lane.taken >= job.count()) {
        lane.jobs.removeFirst();
        lane.taken = 0;
      }
      // A job that is held, say, must not cost its user's other jobs their turn.
      if (job.blockedBy() == null) {
        lane.usage += turn * job.where().nodes() * FairShare.weight(job.asksOf(largest), largest);
      }
      if (!lane.jobs.isEmpty()) {
        next.add(lane);
      }
    }
  }

  /** Each waiting user's use of all the nodes, with a turn for what they hold now. */
  private static Map<Integer, Double> usage(
      List<Request> jobs, Collection<Inventory> nodes, double turn) {
    Map<Integer, Double> usage = new HashMap<>();
    jobs.forEach(job -> usage.put(job.user(), 0.0));
    for (Inventory node : nodes) {
      node.usage().forEach((user, past) -> usage.computeIfPresent(user, (_, sum) -> sum + past));
      for (Holder holder : node.holders()) {
        if (holder.priority() != Priority.SPARE && usage.containsKey(holder.user())) {
          usage.merge(
              holder.user(), turn * FairShare.weight(holder.holds(), node.capacity()), Double::sum);
        }
      }
    }
    return usage;
  }
}
