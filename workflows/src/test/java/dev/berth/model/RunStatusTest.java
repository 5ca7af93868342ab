package dev.berth.model;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

final class RunStatusTest {
  @Test
  void tellsAnArrayFromAJobThatWaits() {
    assertThat(waiting(new ArrayStatus(40, 24, 4, 10, 2, 0, "3,7").summary()).hasOpenTasks())
        .isTrue();
    assertThat(waiting("needs 2 GPUs (1 free)").hasOpenTasks()).isFalse();
    assertThat(waiting(null).hasOpenTasks()).isFalse();
  }

  private static RunStatus waiting(String text) {
    return new RunStatus("sweep", text, List.of(), null);
  }
}
