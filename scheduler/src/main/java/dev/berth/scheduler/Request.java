package dev.berth.scheduler;

import dev.berth.model.Resources;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A job that waits.
 *
 * @param timeLimit null if it has none
 * @param pool for a claim, which members it can run in; {@code asks} includes a member's share
 * @param blockedBy what it waits for other than room, as in "pulls ubuntu"
 */
public record Request(
    String id,
    int user,
    Priority priority,
    Resources asks,
    @Nullable Duration timeLimit,
    Duration grace,
    @Nullable String pool,
    @Nullable String blockedBy) {

  public Request blockedBy(String reason) {
    return new Request(id, user, priority, asks, timeLimit, grace, pool, reason);
  }

  /** The latest that it would end if it started now, or null if that is not known. */
  @Nullable Instant endIfStartedAt(Instant now) {
    return timeLimit == null ? null : now.plus(timeLimit).plus(grace);
  }
}
