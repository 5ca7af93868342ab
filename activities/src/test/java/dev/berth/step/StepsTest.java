package dev.berth.step;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.ledger.Attempt;
import java.util.List;
import org.junit.jupiter.api.Test;

final class StepsTest {
  private record Declared(String name, List<String> needs) implements Step {
    @Override
    public void apply(Attempt attempt) {}

    @Override
    public void undo(Attempt attempt) {}

    @Override
    public boolean holds(Attempt attempt) {
      return false;
    }
  }

  @Test
  void needsDecideTheOrderAndWiringBreaksTies() {
    Steps steps =
        new Steps(
            List.of(step("process", "gpu"), step("hook"), step("gpu", "cgroup"), step("cgroup")));

    assertThat(steps.inOrder())
        .extracting(Step::name)
        .containsExactly("cgroup", "gpu", "process", "hook");
  }

  @Test
  void missingNeedNamesBothSteps() {
    assertThatThrownBy(() -> new Steps(List.of(step("compaction", "cpuset"))))
        .hasMessageContainingAll("'compaction' needs", "'cpuset'");
  }

  @Test
  void cycleNamesItsSteps() {
    assertThatThrownBy(() -> new Steps(List.of(step("a", "b"), step("b", "c"), step("c", "b"))))
        .hasMessage("steps need each other: b needs c needs b");
  }

  private static Step step(String name, String... needs) {
    return new Declared(name, List.of(needs));
  }
}
