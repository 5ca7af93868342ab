package dev.berth.scheduler;

import java.time.Duration;

/**
 * The numbers that scheduling depends on.
 *
 * @param shortJob the longest job that may use reserved room when it is unknown how long that is
 *     idle
 * @param turn how much of a running job's future counts against its user already
 */
public record Policy(Duration shortJob, Duration turn) {
  public static final Policy DEFAULT = new Policy(Duration.ofMinutes(15), Duration.ofMinutes(10));
}
