package dev.berth.ledger;

import dev.berth.model.Outcome;
import org.jspecify.annotations.Nullable;

/**
 * The mark that an attempt is being destroyed.
 *
 * @param killedAt when the first SIGKILL was sent, or the job was found to need none
 * @param outcome why, as far as that is known yet
 */
public record Fence(Moment at, Moment graceEndsAt, @Nullable Moment killedAt, Outcome outcome) {
  Fence endingGraceBy(Moment end) {
    return end.isBefore(graceEndsAt) ? new Fence(at, end, killedAt, outcome) : this;
  }

  Fence afterKill(Moment now) {
    return killedAt == null ? new Fence(at, graceEndsAt, now, outcome) : this;
  }

  Fence with(Outcome revised) {
    return new Fence(at, graceEndsAt, killedAt, revised);
  }
}
