package dev.berth.ledger;

import java.time.Duration;
import java.time.Instant;

/**
 * A time on both of the machine's clocks. People see {@code time}. Deadlines and durations use
 * {@code uptime}, which no one can set, as long as both moments are of one boot.
 */
public record Moment(Instant time, String boot, Duration uptime) {
  /** A moment of which only the time of day is known. */
  public static Moment at(Instant time) {
    return new Moment(time, "", Duration.ZERO);
  }

  public Moment plus(Duration period) {
    return new Moment(time.plus(period), boot, uptime.plus(period));
  }

  /** Negative if this is the earlier one. */
  public Duration since(Moment other) {
    return !boot.isEmpty() && boot.equals(other.boot)
        ? uptime.minus(other.uptime)
        : Duration.between(other.time, time);
  }

  public boolean isBefore(Moment other) {
    return since(other).isNegative();
  }
}
