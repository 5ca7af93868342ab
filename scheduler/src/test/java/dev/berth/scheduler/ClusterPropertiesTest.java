package dev.berth.scheduler;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.model.Resources;
import dev.berth.scheduler.ClusterPlan.Placement;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

/** What holds of every plan for a cluster, over seeded random histories. */
final class ClusterPropertiesTest {
  private static final int HISTORIES = Integer.getInteger("berth.histories", 300);
  private static final int EVENTS = 40;
  private static final List<Priority> NORMAL = List.of(Priority.NORMAL);

  /** That each node has room for what it is given is checked by {@code commit}. */
  @Test
  void nothingIsOvercommittedGangsGetAllOrNothingAndTheSameInputGivesTheSamePlan() {
    AtomicInteger gangs = new AtomicInteger();
    histories(
        List.of(Priority.SPARE, Priority.LOW, Priority.NORMAL, Priority.NORMAL, Priority.HIGH),
        cluster -> {
          ClusterPlan plan = cluster.plan();
          List<Request> jobs = List.copyOf(cluster.waiting.values());
          Map<String, Inventory> reordered = new TreeMap<>(cluster.inventories());
          assertThat(Scheduler.plan(cluster.now, jobs, reordered, Policy.DEFAULT)).isEqualTo(plan);
          assertThat(plan.placements().size() + plan.waits().size()).isEqualTo(jobs.size());
          for (Placement placement : plan.placements()) {
            Where where = cluster.waiting.get(placement.job()).where();
            assertThat(Set.copyOf(placement.nodes()))
                .hasSize(where.nodes())
                .allMatch(where::allows);
            gangs.addAndGet(where.nodes() > 1 ? 1 : 0);
          }
          cluster.commit(plan);
          for (Request job : cluster.waiting.values()) {
            assertThat(job.where().reserved().size()).isIn(0, job.where().nodes());
            assertThat(plan.waits().get(job.id()).reason()).isNotBlank();
          }
        });
    assertThat(gangs.get()).as("gangs placed").isGreaterThan(HISTORIES / 2);
  }

  @Test
  void backfillNeverDelaysAReservationWhoseTimeIsKnown() {
    AtomicInteger backfills = new AtomicInteger();
    histories(
        NORMAL,
        cluster -> {
          ClusterPlan plan = cluster.plan();
          cluster.commit(plan);
          plan.reservations()
              .forEach((name, kept) -> {
                if (kept.startsBy() != null) {
                  Resources asks = cluster.waiting.get(kept.job()).asks();
                  assertThat(asks.fitsIn(freeAt(cluster.nodes.get(name), kept.startsBy())))
                      .as("room on %s at the promised time", name)
                      .isTrue();
                  if (plan.placements().stream().anyMatch(one -> one.nodes().contains(name))) {
                    backfills.incrementAndGet();
                  }
                }
              });
        });
    assertThat(backfills.get()).as("starts on a reserved node").isGreaterThan(HISTORIES);
  }

  @Test
  void firstJobOfTheQueueStartsByTheTimeThatItWasFirstGiven() {
    int promises = 0;
    for (long seed = 0; seed < HISTORIES; seed++) {
      ClusterSimulation cluster = busy(seed);
      Instant promised = null;
      for (int ends = 0; cluster.waiting.containsKey("large"); ends++) {
        assertThat(ends).as("seed %d: ends before it starts", seed).isLessThan(2000);
        cluster.submitRandom(0);
        ClusterPlan plan = cluster.plan();
        Wait wait = plan.waits().get("large");
        if (promised == null && wait != null && wait.place() == 1) {
          promised = wait.startsBy();
        }
        cluster.commit(plan);
        cluster.advance();
      }
      if (promised != null) {
        promises++;
        assertThat(cluster.started.get("large")).as("seed %d", seed).isBeforeOrEqualTo(promised);
      }
    }
    assertThat(promises).isGreaterThan(HISTORIES / 3);
  }

  @Test
  void noLargeJobOrGangStarvesBehindAnEndlessStreamFromEveryUser() {
    for (long seed = 0; seed < HISTORIES; seed++) {
      ClusterSimulation cluster = busy(seed);
      for (int ends = 0; cluster.waiting.containsKey("large"); ends++) {
        assertThat(ends).as("seed %d: ends before it starts", seed).isLessThan(2000);
        for (int user = 0; user < 3; user++) {
          int who = user;
          boolean isCrowded =
              cluster.nodes.values().stream().anyMatch(node -> node.running.size() > 20);
          if (!isCrowded
              && cluster.waiting.values().stream()
                      .filter(job -> job.user() == who && job.where().nodes() == 1)
                      .count()
                  < 3) {
            cluster.submitRandom(user);
          }
        }
        cluster.commit(cluster.plan());
        cluster.advance();
      }
    }
  }

  /** While a large job waits, a later one may still use a node that no one could reserve. */
  @Test
  void twoLargeJobsAndAGangAmong58SmallOnesOn12GpusStartInTheirTurn() {
    for (long seed = 0; seed < 20; seed++) {
      ClusterSimulation cluster = new ClusterSimulation(seed, 3, Resources.NONE.withGpus(4));
      List<String> submitted = new ArrayList<>();
      for (int i = 0; i < 61; i++) {
        boolean isLarge = i == 16 || i == 17 || i == 18;
        Resources asks = Resources.NONE.withGpus(isLarge ? 4 : 1);
        submitted.add("job-" + i);
        cluster.submit(job("job-" + i, asks, i == 18 ? 2 : 1));
      }
      while (!cluster.waiting.isEmpty()) {
        cluster.commit(cluster.plan());
        cluster.advance();
      }
      List<String> order = List.copyOf(cluster.started.keySet());
      List<String> large = submitted.subList(16, 19);
      assertThat(order.indexOf(large.getLast()) - 18)
          .as("later jobs that went first")
          .isLessThan(8);
      assertThat(order).as("seed %d", seed).containsSubsequence(large);
    }
  }

  /** Nodes that run random jobs. User 0 waits for the whole of some, or for much of all. */
  private static ClusterSimulation busy(long seed) {
    ClusterSimulation cluster = new ClusterSimulation(seed, NORMAL);
    for (int i = 0; i < 12; i++) {
      cluster.submitRandom(i % 3);
    }
    cluster.commit(cluster.plan());
    cluster.waiting.clear();
    Resources whole = cluster.nodes.get("node-1").capacity;
    long able = cluster.nodes.values().stream().filter(node -> whole.fitsIn(node.capacity)).count();
    cluster.submit(
        seed % 2 == 0
            ? job("large", whole, (int) able)
            : job("large", smallest(cluster), cluster.nodes.size()));
    return cluster;
  }

  private static Resources smallest(ClusterSimulation cluster) {
    return cluster.nodes.values().stream()
        .map(node -> node.capacity)
        .reduce(Resources::atMost)
        .orElseThrow();
  }

  private static Request job(String id, Resources asks, int nodes) {
    return Request.of(id, 0, Priority.NORMAL, asks, null, Duration.ZERO, null)
        .on(new Where(nodes, null, false, Set.of(), Set.of()));
  }

  private static Resources freeAt(Simulation node, Instant time) {
    return node.running.stream()
        .map(Simulation.Running::holder)
        .filter(holder -> holder.endsBy() == null || holder.endsBy().isAfter(time))
        .map(Holder::holds)
        .reduce(node.capacity, Resources::minus);
  }

  private static void histories(List<Priority> priorities, Consumer<ClusterSimulation> property) {
    for (long seed = 0; seed < HISTORIES; seed++) {
      ClusterSimulation cluster = new ClusterSimulation(seed, priorities);
      for (int event = 0; event < EVENTS; event++) {
        if (cluster.random.nextInt(2) == 0) {
          cluster.advance();
        } else {
          for (int jobs = cluster.random.nextInt(3); jobs >= 0; jobs--) {
            cluster.submitRandom(cluster.random.nextInt(4));
          }
        }
        try {
          property.accept(cluster);
        } catch (AssertionError e) {
          throw new AssertionError("seed " + seed + ", event " + event, e);
        }
      }
    }
  }
}
