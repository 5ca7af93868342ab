package dev.berth.scheduler;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.model.Resources;
import dev.berth.scheduler.ClusterPlan.Placement;
import dev.berth.scheduler.Simulation.Running;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;

/**
 * Nodes that are handed the jobs that a cluster's plan places, and start them by their own plans.
 * One seed, one history.
 */
final class ClusterSimulation {
  final Random random;
  final Map<String, Simulation> nodes = new LinkedHashMap<>();
  final Map<String, Request> waiting = new LinkedHashMap<>();

  /** The jobs in the order that they were placed, and when. */
  final Map<String, Instant> started = new LinkedHashMap<>();

  Instant now = Simulation.START;
  private int made;

  /** Two to five nodes of different sizes. */
  ClusterSimulation(long seed, List<Priority> priorities) {
    random = new Random(seed);
    boolean allHaveLimits = random.nextBoolean();
    for (int count = random.nextInt(2, 6); count > 0; count--) {
      nodes.put(
          "node-" + count,
          new Simulation(random, Simulation.randomCapacity(random), allHaveLimits, priorities));
    }
  }

  /** Nodes of one size. */
  ClusterSimulation(long seed, int count, Resources capacity) {
    random = new Random(seed);
    while (nodes.size() < count) {
      nodes.put(
          "node-" + nodes.size(), new Simulation(random, capacity, true, List.of(Priority.NORMAL)));
    }
  }

  void submit(Request job) {
    waiting.put(job.id(), job);
  }

  /** Adds a job that some node could run. A few are gangs that may find too few such nodes. */
  void submitRandom(int user) {
    List<String> names = List.copyOf(nodes.keySet());
    String home = names.get(random.nextInt(names.size()));
    Request job = nodes.get(home).randomJob(user).as("job-" + made++);
    int members = job.reserves() && random.nextInt(5) == 0 ? random.nextInt(2, 4) : 1;
    Set<String> among = members == 1 && random.nextInt(6) == 0 ? Set.of(home) : null;
    submit(job.on(new Where(members, among, false, Set.of(), Set.of())));
  }

  Map<String, Inventory> inventories() {
    Map<String, Inventory> inventories = new LinkedHashMap<>();
    nodes.forEach((name, node) -> inventories.put(name, node.inventory()));
    return inventories;
  }

  ClusterPlan plan() {
    return Scheduler.plan(now, List.copyOf(waiting.values()), inventories(), Policy.DEFAULT);
  }

  /** Fails unless each node starts all that it is given. It remembers the reservations. */
  void commit(ClusterPlan plan) {
    for (Placement placement : plan.placements()) {
      Request job = waiting.remove(placement.job());
      started.put(job.id(), now);
      for (String name : placement.nodes()) {
        Simulation node = nodes.get(name);
        node.waiting.add(job.on(Where.ANY));
        node.settle();
        assertThat(node.waiting).as("what %s could not start", name).isEmpty();
      }
    }
    waiting.replaceAll((id, job) -> {
      Set<String> reserved =
          plan.reservations().keySet().stream()
              .filter(node -> plan.reservations().get(node).job().equals(id))
              .collect(toSet());
      return job.on(new Where(job.where().nodes(), job.where().among(), false, reserved, Set.of()));
    });
  }

  /** Moves on to the next end of a job on any node. */
  void advance() {
    nodes.values().stream()
        .filter(node -> !node.running.isEmpty())
        .min(
            comparing(node ->
                node.running.stream().map(Running::end).min(Instant::compareTo).orElseThrow()))
        .ifPresent(first -> {
          first.advance();
          now = first.now;
          nodes.values().forEach(node -> node.now = now);
        });
  }
}
