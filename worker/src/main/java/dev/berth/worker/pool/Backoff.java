package dev.berth.worker.pool;

import static java.util.Objects.requireNonNull;

import dev.berth.ledger.Attempt;
import dev.berth.ledger.Moment;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The failures of one pool's members, and when another may be launched. */
record Backoff(int failures, Moment until, String lastMember) {
  private static final Duration FIRST = Duration.ofMillis(500);
  private static final Duration LONGEST = Duration.ofMinutes(5);

  /** A member that fails this long after the last pause begins a new count. */
  private static final Duration FORGIVEN = Duration.ofMinutes(1);

  static Backoff after(@Nullable Backoff earlier, Attempt failed, Moment now) {
    if (earlier != null
        && failed.allocation().at().isBefore(earlier.until)
        && now.isBefore(earlier.until.plus(FORGIVEN))) {
      // Those that were launched together fail as one.
      return new Backoff(earlier.failures, earlier.until, failed.id());
    }
    boolean served =
        requireNonNull(failed.memberState()).ready()
            && earlier != null
            && earlier.until.plus(FORGIVEN).isBefore(now);
    int failures = earlier == null || served ? 1 : earlier.failures + 1;
    Duration pause =
        Collections.min(List.of(FIRST.multipliedBy(1L << Math.min(failures - 1, 20)), LONGEST));
    return new Backoff(failures, now.plus(pause), failed.id());
  }

  boolean isOver(Moment now) {
    return !now.isBefore(until);
  }
}
