package dev.berth.worker.fleet;

import static dev.berth.model.BerthException.Kind.UNAVAILABLE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.model.BerthException;
import java.time.Duration;
import org.junit.jupiter.api.Test;

final class TurnsTest {
  private final Turns turns = new Turns(Duration.ofMillis(1));

  @Test
  void oneCallTooManyIsRefusedAndFailedCallsGiveTheirTurnsBack() {
    assertThatThrownBy(() -> nest(Turns.AT_ONCE + 1))
        .isInstanceOfSatisfying(
            BerthException.class, refusal -> assertThat(refusal.kind()).isEqualTo(UNAVAILABLE));

    assertThat(nest(Turns.AT_ONCE)).isEqualTo(Turns.AT_ONCE);
  }

  /** Has so many calls under way at once. */
  private int nest(int calls) {
    return calls == 0 ? 0 : turns.take(() -> 1 + nest(calls - 1));
  }
}
