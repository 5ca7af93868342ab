package dev.berth.scheduler;

import dev.berth.model.Resources;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A job that has resources now.
 *
 * @param endsBy the latest that it gives them back, or null if that is not known
 * @param leaving whether it has been preempted, and will be gone in a moment
 * @param member set if a claim could run in it, and so take over what it holds
 * @param gpus the names of its GPUs
 * @param shareBytes for a share, how much it has of its one GPU, which {@code holds} then leaves
 *     out
 */
public record Holder(
    String id,
    int user,
    Priority priority,
    Resources holds,
    @Nullable Instant endsBy,
    boolean leaving,
    @Nullable Member member,
    List<String> gpus,
    long shareBytes) {
  /** One whose GPUs no job asks for by name. */
  public static Holder of(
      String id,
      int user,
      Priority priority,
      Resources holds,
      @Nullable Instant endsBy,
      boolean leaving,
      @Nullable Member member) {
    return new Holder(id, user, priority, holds, endsBy, leaving, member, List.of(), 0);
  }

  /**
   * An idle member of a warm pool.
   *
   * @param onlyFor the one user that it may serve, once it has served any
   */
  public record Member(String pool, boolean ready, @Nullable Integer onlyFor) {}

  /** The same holder, with the id, user and pool under which another scheduler knows it. */
  public Holder knownAs(String otherId, int otherUser, @Nullable Member otherMember) {
    return new Holder(
        otherId, otherUser, priority, holds, endsBy, leaving, otherMember, gpus, shareBytes);
  }

  boolean givesWayTo(Priority other) {
    return !leaving && priority.isPreemptible() && priority.compareTo(other) < 0;
  }

  /** Whether a job can only wait for it. */
  boolean isInTheWayOf(Priority other) {
    return !leaving && !givesWayTo(other);
  }

  boolean canServe(Request claim) {
    return member != null
        && member.pool.equals(claim.pool())
        && (member.onlyFor == null || member.onlyFor == claim.user());
  }
}
