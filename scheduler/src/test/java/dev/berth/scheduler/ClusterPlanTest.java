package dev.berth.scheduler;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.entry;

import dev.berth.model.Resources;
import dev.berth.scheduler.ClusterPlan.Kept;
import dev.berth.scheduler.ClusterPlan.Placement;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** The rules of planning for many nodes, an example each. */
final class ClusterPlanTest {
  private static final Instant NOW = Simulation.START;

  private static final class Machine {
    final List<Holder> holders = new ArrayList<>();
    Resources capacity = gpus(4);
    Map<Integer, Double> usage = Map.of();
    String closed;
    Instant closesAt;

    Machine hold(int gpus, Integer minutes) {
      return hold(9, Priority.NORMAL, gpus, minutes);
    }

    Machine hold(int user, Priority priority, int gpus, Integer minutes) {
      holders.add(
          Holder.of(
              "held-" + holders.size(), user, priority, gpus(gpus), in(minutes), false, null));
      return this;
    }

    void keepWarm(boolean ready) {
      Holder.Member member = new Holder.Member("pool", ready, null);
      holders.add(Holder.of("member", 0, Priority.SPARE, gpus(1), null, false, member));
    }

    Inventory inventory() {
      Resources free = holders.stream().map(Holder::holds).reduce(capacity, Resources::minus);
      return new Inventory(capacity, capacity, free, Map.of(), holders, usage, closed, closesAt);
    }
  }

  private final Machine a = new Machine();
  private final Machine b = new Machine();
  private final Machine c = new Machine();

  @Test
  void useOnEveryNodeCountsAgainstAUser() {
    a.usage = Map.of(1, 100.0, 2, 150.0);
    b.usage = Map.of(1, 100.0);

    assertThat(placed(plan(job("first", 1, 1, null), job("second", 2, 1, null))))
        .containsExactly("second", "first");
  }

  @Test
  void gangWeighsAsAllItsMembers() {
    ClusterPlan plan =
        plan(gang("gang", 3, 1, null), job("next", 1, 1, null), job("array", 2, 1, null).times(4));

    assertThat(placed(plan)).containsExactly("gang", "array", "array", "array", "next", "array");
    assertThat(plan.placements().getFirst().nodes()).containsExactlyInAnyOrder("a", "b", "c");
  }

  @Test
  void usersLimitCoversEveryNodeAndEveryMember() {
    a.hold(1, Priority.NORMAL, 2, null);

    ClusterPlan plan =
        plan(
            gang("three", 3, 1, null).withUserGpus(4),
            gang("two", 2, 1, null).withUserGpus(4),
            job("one", 1, 1, null).withUserGpus(4));

    assertThat(placed(plan)).containsExactly("two");
    assertThat(plan.waits().values())
        .extracting(Wait::reason)
        .containsOnly("would take its user past their limit of 4 GPUs");
    assertThat(plan.reservations()).isEmpty();
  }

  @Test
  void eachJobReservesTheSoonestNodeThatIsLeft() {
    a.hold(4, null);
    b.hold(3, 120);
    c.hold(4, 60);

    ClusterPlan plan =
        plan(job("1", 1, 4, null), job("2", 1, 4, null), job("3", 1, 4, null), job("4", 1, 4, 1));

    assertThat(plan.reservations())
        .containsOnly(
            entry("c", new Kept("1", in(60))),
            entry("b", new Kept("2", in(120))),
            entry("a", new Kept("3", null)));
    assertThat(plan.waits().get("2").startsBy()).isEqualTo(in(120));
    assertThat(plan.waits().get("4").place()).isEqualTo(4);
    assertThat(plan.waits().get("4").reason())
        .isEqualTo("needs 4 GPUs (1 free on the closest node)");
  }

  @Test
  void withTimesUnknownItReservesWhereLeastIsMissingAndMovesForLessThanHalf() {
    a.hold(4, null);
    b.hold(3, null);
    c.hold(1, null).hold(3, 10);
    Request large = job("large", 1, 4, null);

    assertThat(plan(large).reservations()).containsOnlyKeys("c");
    assertThat(plan(had(large, "b")).reservations()).containsOnlyKeys("c");
    c.closed = "waits for the node to be undrained";
    assertThat(plan(had(large, "a")).reservations()).containsOnlyKeys("a");
  }

  @Test
  void reservationMovesOnlyToANodeThatIsClearlySooner() {
    a.hold(4, 60);
    b.hold(4, 65);
    c.hold(4, 75);
    Request large = job("large", 1, 4, null);

    assertThat(plan(had(large, "b")).reservations()).containsOnlyKeys("b");
    assertThat(plan(had(large, "c")).reservations()).containsOnlyKeys("a");
  }

  @Test
  void gangReservesAllItsNodesForTheLatestTimeAndOthersBackfill() {
    b.hold(4, 60);
    c.hold(4, 120);

    ClusterPlan plan =
        plan(gang("gang", 2, 4, null), job("long", 1, 1, 61), job("short", 1, 1, 60));

    assertThat(plan.reservations())
        .containsEntry("a", new Kept("gang", in(60)))
        .containsEntry("b", new Kept("gang", in(60)));
    assertThat(plan.placements()).containsExactly(new Placement("short", List.of("a"), true));
    assertThat(plan.waits().get("gang").reason()).isEqualTo("needs 2 nodes (1 with room)");
    assertThat(plan.waits().get("long").reason()).isEqualTo("waits for earlier jobs");
  }

  @Test
  void gangThatCannotReserveAllItsNodesReservesNone() {
    List.of(a, b, c).forEach(node -> node.hold(1, 60));

    assertThat(plan(job("large", 1, 4, null), gang("gang", 3, 4, null)).reservations().values())
        .containsExactly(new Kept("large", in(60)));
  }

  @Test
  void gangAvoidsANodeThatClosesWhileItWaitsForTheOthers() {
    a.closesAt = in(80);
    b.hold(4, 60);
    c.hold(4, 120);

    assertThat(plan(gang("gang", 2, 4, 20)).reservations()).containsOnlyKeys("a", "b");
    assertThat(plan(gang("gang", 2, 4, 21)).reservations()).containsOnlyKeys("b", "c");
  }

  @Test
  void reasonsAreTrueOfTheNodesThatCouldRunTheJob() {
    a.capacity = gpus(8);
    a.closed = "waits for the node to be undrained";
    b.capacity = gpus(6);
    b.closesAt = in(60);

    ClusterPlan plan =
        plan(
            job("closed", 1, 8, null),
            job("late", 1, 6, null),
            job("huge", 1, 9, null),
            gang("wide", 4, 1, null),
            gang("tall", 2, 8, null),
            job("nowhere", 1, 1, null).on(new Where(1, Set.of(), false, Set.of(), Set.of())),
            job("held", 1, 1, null).blockedBy("is held"));

    Map<String, String> reasons = new HashMap<>();
    plan.waits().forEach((id, wait) -> reasons.put(id, wait.reason()));
    assertThat(reasons)
        .containsOnly(
            entry("closed", "waits for the node to be undrained"),
            entry("late", "has no time limit that ends before the node's maintenance"),
            entry("huge", "needs 9 GPUs (8 on the closest node)"),
            entry("wide", "needs 4 nodes (3 that it may run on)"),
            entry("tall", "needs 2 nodes (1 large enough)"),
            entry("nowhere", "waits for a node that it may run on"),
            entry("held", "is held"));
    assertThat(plan.reservations()).isEmpty();
  }

  @Test
  void withNoNodesEveryJobWaits() {
    ClusterPlan plan = Scheduler.plan(NOW, List.of(job("job", 1, 1, 1)), Map.of(), Policy.DEFAULT);

    assertThat(plan.waits().get("job").cause()).isEqualTo(Wait.Cause.TOO_FEW_NODES);
    assertThatIllegalArgumentException().isThrownBy(() -> gang("none", 0, 1, null));
  }

  @Test
  void jobForAllGpusTakesAWholeNodeOfAnySizeButNotOneWithNone() {
    a.capacity = gpus(0);
    b.hold(1, null);
    c.capacity = gpus(2);

    ClusterPlan plan =
        plan(
            job("all", 1, 0, null).on(new Where(1, null, true, Set.of(), Set.of())),
            job("after", 1, 1, null).on(new Where(1, Set.of("c"), false, Set.of(), Set.of())));

    assertThat(plan.placements()).containsExactly(new Placement("all", List.of("c"), true));
  }

  @Test
  void freeRoomComesBeforeEvictingAMemberAndThatBeforePreemptingAJob() {
    a.hold(9, Priority.LOW, 4, null);
    b.keepWarm(true);

    ClusterPlan plan = plan(job("array", 1, 4, null).times(4));

    assertThat(plan.placements())
        .containsExactly(
            new Placement("array", List.of("c"), true),
            new Placement("array", List.of("b"), false),
            new Placement("array", List.of("a"), false));
    assertThat(plan.waits().get("array").cause()).isEqualTo(Wait.Cause.NO_ROOM);
  }

  @Test
  void claimGoesToAReadyMember() {
    a.hold(3, null);
    b.keepWarm(false);
    c.keepWarm(true);

    Request claim = Request.of("claim", 1, Priority.NORMAL, gpus(1), null, Duration.ZERO, "pool");

    assertThat(plan(claim).placements())
        .containsExactly(new Placement("claim", List.of("c"), true));
  }

  @Test
  void earlierJobLeavesANodeThatIsDrainingForALaterOneIfItCan() {
    a.hold(3, 10);
    b.hold(1, null);
    c.hold(4, null);

    ClusterPlan plan = plan(job("small", 1, 1, null), had(job("large", 1, 4, null), "a"));

    assertThat(plan.placements()).containsExactly(new Placement("small", List.of("b"), true));
    assertThat(plan.reservations()).containsOnly(entry("a", new Kept("large", in(10))));
  }

  @Test
  void placeholderKeepsRoomThatItWouldFitInAndPreemptsNoOne() {
    a.hold(9, Priority.LOW, 1, null);

    Plan plan =
        planOnA(
            gang("gang", 2, 3, null).asPlaceholder(in(30)),
            job("long", 1, 2, 31),
            job("short", 1, 2, 30),
            job("surplus", 1, 1, null));

    assertThat(plan.reservedFor()).isEqualTo("gang");
    assertThat(plan.starts()).extracting(Plan.Start::job).containsExactly("short", "surplus");
    assertThat(plan.preemptions()).isEmpty();
    assertThat(plan.waits().get("gang").reason()).isEqualTo("waits for the cluster to start it");
    assertThat(plan.waits().get("gang").startsBy()).isEqualTo(in(30));
  }

  @Test
  void placeholderHasTheLaterOfTheTwoTimesAndUnknownIsLatest() {
    a.hold(1, 60);
    Request large = job("large", 1, 4, null);

    assertThat(planOnA(large.asPlaceholder(in(30))).waits().get("large").startsBy())
        .isEqualTo(in(60));
    assertThat(
            planOnA(large.asPlaceholder(null), job("long", 1, 1, 16), job("short", 1, 1, 15))
                .starts())
        .extracting(Plan.Start::job)
        .containsExactly("short");
  }

  @Test
  void placeholderBehindAnEarlierReservationGetsNone() {
    a.hold(1, 60);

    Plan plan = planOnA(job("local", 1, 4, null), job("far", 1, 1, 1).asPlaceholder(NOW));

    assertThat(plan.reservedFor()).isEqualTo("local");
    assertThat(plan.starts()).isEmpty();
    assertThat(plan.waits()).containsOnlyKeys("local", "far");
  }

  private ClusterPlan plan(Request... jobs) {
    return Scheduler.plan(
        NOW,
        List.of(jobs),
        Map.of("a", a.inventory(), "b", b.inventory(), "c", c.inventory()),
        Policy.DEFAULT);
  }

  private Plan planOnA(Request... jobs) {
    return Scheduler.plan(NOW, List.of(jobs), a.inventory(), Policy.DEFAULT);
  }

  private static List<String> placed(ClusterPlan plan) {
    return plan.placements().stream().map(Placement::job).toList();
  }

  private static Request had(Request job, String reserved) {
    return job.on(new Where(1, null, false, Set.of(reserved), Set.of()));
  }

  private static Request gang(String id, int nodes, int gpus, Integer minutes) {
    return job(id, 1, gpus, minutes).on(new Where(nodes, null, false, Set.of(), Set.of()));
  }

  private static Request job(String id, int user, int gpus, Integer minutes) {
    Duration limit = minutes == null ? null : Duration.ofMinutes(minutes);
    return Request.of(id, user, Priority.NORMAL, gpus(gpus), limit, Duration.ZERO, null);
  }

  private static Instant in(Integer minutes) {
    return minutes == null ? null : NOW.plus(Duration.ofMinutes(minutes));
  }

  private static Resources gpus(int count) {
    return new Resources(count, 0, 0);
  }
}
