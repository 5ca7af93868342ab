package dev.berth.scheduler;

import dev.berth.model.Resources;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A job that has resources now.
 *
 * @param endsBy the latest that it gives them back, or null if that is not known
 * @param leaving whether it has been preempted, and will be gone in a moment
 * @param member set if a claim could run in it, and so take over what it holds
 */
public record Holder(
    String id,
    int user,
    Priority priority,
    Resources holds,
    @Nullable Instant endsBy,
    boolean leaving,
    @Nullable Member member) {
  /**
   * An idle member of a warm pool.
   *
   * @param onlyFor the one user that it may serve, once it has served any
   */
  public record Member(String pool, boolean ready, @Nullable Integer onlyFor) {}

  boolean givesWayTo(Priority other) {
    return !leaving && priority.isPreemptible() && priority.compareTo(other) < 0;
  }

  boolean canServe(Request claim) {
    return member != null
        && member.pool.equals(claim.pool())
        && (member.onlyFor == null || member.onlyFor == claim.user());
  }
}
