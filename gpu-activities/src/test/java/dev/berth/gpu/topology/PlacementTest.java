package dev.berth.gpu.topology;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.berth.gpu.topology.Link.Proximity;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class PlacementTest {
  /** Pairs share a PCIe switch, and fours a NUMA node. */
  private static Link pcie(int first, int second) {
    if (first / 2 == second / 2) {
      return new Link(0, Proximity.PCIE_SWITCH);
    }
    return first / 4 == second / 4 ? new Link(0, Proximity.NUMA_NODE) : Link.DISTANT;
  }

  @Test
  void prefersNvLinkThenASwitchThenANumaNode() {
    BiFunction<Integer, Integer, Link> bridged =
        (first, second) ->
            first == 2 && second == 7 ? new Link(1, Proximity.SYSTEM) : pcie(first, second);
    assertThat(Placement.choose(List.of(0, 2, 4, 5, 7), 2, bridged)).containsExactly(2, 7);
    assertThat(Placement.choose(List.of(0, 2, 4, 5), 2, bridged)).containsExactly(4, 5);
    assertThat(Placement.choose(List.of(0, 4, 6), 2, bridged)).containsExactly(4, 6);
  }

  @Test
  void aSmallJobLeavesAGoodSetWhole() {
    assertThat(Placement.choose(List.of(0, 1, 2), 1, PlacementTest::pcie)).containsExactly(2);
    assertThat(Placement.choose(range(6), 2, PlacementTest::pcie)).containsExactly(4, 5);
  }

  @Test
  void takesTheFirstAmongEquals() {
    assertThat(Placement.choose(range(8), 1, PlacementTest::pcie)).containsExactly(0);
    assertThat(Placement.choose(range(8), 4, PlacementTest::pcie)).containsExactly(0, 1, 2, 3);
  }

  @Test
  void takesNoneOrAllButNoMore() {
    assertThat(Placement.choose(range(0), 0, PlacementTest::pcie)).isEmpty();
    assertThat(Placement.choose(range(3), 3, PlacementTest::pcie)).isEqualTo(range(3));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Placement.choose(range(3), 4, PlacementTest::pcie));
  }

  @Test
  void packsSlicesOntoFewGpus() {
    BiFunction<Integer, Integer, Link> slices =
        (first, second) ->
            first / 7 == second / 7 ? new Link(0, Proximity.BOARD) : pcie(first / 7, second / 7);
    List<Integer> free = range(56).subList(4, 56);
    assertThat(Placement.choose(free, 3, slices)).containsExactly(4, 5, 6);
    assertThat(Placement.choose(free, 28, slices)).isEqualTo(range(56).subList(28, 56));
  }

  @Test
  void findsWholeSwitchesAndNodesOnAMachineTooLargeToSearch() {
    List<Integer> free = range(64).stream().filter(gpu -> gpu % 4 != 0 || gpu == 40).toList();
    assertThat(Placement.choose(free, 3, PlacementTest::pcie)).containsExactly(1, 2, 3);
    List<Integer> sparse = range(64).stream().filter(gpu -> gpu % 2 == 1 || gpu / 4 == 10).toList();
    assertThat(Placement.choose(sparse, 4, PlacementTest::pcie)).containsExactly(40, 41, 42, 43);
  }

  @Test
  void isQuickOnTheHardestSizes() {
    BiFunction<Integer, Integer, Link> irregular =
        (first, second) -> new Link(new Random(first * 64L + second).nextInt(5), Proximity.SYSTEM);
    ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    for (int size : List.of(16, 64)) {
      // CPU time, which does not grow when the machine is busy.
      long before = threads.getCurrentThreadCpuTime();
      assertThat(Placement.choose(range(size), size / 2, irregular)).hasSize(size / 2);
      assertThat(Duration.ofNanos(threads.getCurrentThreadCpuTime() - before))
          .isLessThan(Duration.ofSeconds(2));
    }
  }

  private static List<Integer> range(int size) {
    return IntStream.range(0, size).boxed().toList();
  }
}
