package dev.berth.scheduler;

import dev.berth.model.Resources;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A job that waits.
 *
 * @param timeLimit null if it has none
 * @param pool for a claim, which members it can run in; {@code asks} includes a member's share
 * @param blockedBy what it waits for other than room, as in "is held"
 * @param count for an array, how many of its tasks may start now
 * @param userGpus the most GPUs that its user may hold, if there is a limit
 * @param placeholder see {@link #asPlaceholder}, which also sets {@code startsBy}
 */
public record Request(
    String id,
    int user,
    Priority priority,
    Resources asks,
    @Nullable Duration timeLimit,
    Duration grace,
    @Nullable String pool,
    @Nullable String blockedBy,
    int count,
    @Nullable Integer userGpus,
    GpuChoice choice,
    Where where,
    boolean placeholder,
    @Nullable Instant startsBy) {
  /** A single job for any one node, with nothing but room to wait for. */
  public static Request of(
      String id,
      int user,
      Priority priority,
      Resources asks,
      @Nullable Duration timeLimit,
      Duration grace,
      @Nullable String pool) {
    return new Request(
        id,
        user,
        priority,
        asks,
        timeLimit,
        grace,
        pool,
        /* blockedBy= */ null,
        /* count= */ 1,
        /* userGpus= */ null,
        GpuChoice.ANY,
        Where.ANY,
        /* placeholder= */ false,
        /* startsBy= */ null);
  }

  public Request blockedBy(String reason) {
    return with(copy -> copy.blockedBy = reason);
  }

  public Request times(int tasks) {
    return with(copy -> copy.count = tasks);
  }

  public Request withUserGpus(@Nullable Integer most) {
    return with(copy -> copy.userGpus = most);
  }

  public Request choosing(GpuChoice wanted) {
    return with(copy -> copy.choice = wanted);
  }

  public Request on(Where nodes) {
    return with(copy -> copy.where = nodes);
  }

  /**
   * The job as it stands in the queue of a node that the cluster has reserved for it. It never
   * starts or preempts there. When its turn comes it takes the node's reservation, unless an
   * earlier job has, even if it would fit now.
   *
   * @param start the cluster's time for it, or null if that is unknown. The node's own estimate
   *     holds if it is later.
   */
  public Request asPlaceholder(@Nullable Instant start) {
    return with(copy -> {
      copy.count = 1;
      copy.where = new Where(1, null, where.allGpus(), Set.of(), Set.of());
      copy.placeholder = true;
      copy.startsBy = start;
    });
  }

  /** Jobs of one shape fit on the same nodes. The user matters only to limits, pools and shares. */
  Request shape() {
    boolean isPersonal = userGpus != null || pool != null || choice.shareBytes() > 0;
    return with(copy -> {
      copy.id = "";
      copy.user = isPersonal ? user : 0;
      copy.count = 1;
    });
  }

  /** What it asks of a node that has {@code inService}. */
  Resources asksOf(Resources inService) {
    return where.allGpus() ? asks.withGpus(Math.max(1, inService.gpus())) : asks;
  }

  boolean reserves() {
    return !priority.isPreemptible();
  }

  /** One task of an array, as a job of its own. */
  Request as(String task) {
    return with(copy -> {
      copy.id = task;
      copy.count = 1;
    });
  }

  /** The latest that it would end if it started now, or null if that is not known. */
  @Nullable Instant endIfStartedAt(Instant now) {
    return timeLimit == null ? null : now.plus(timeLimit).plus(grace);
  }

  Holder startedAt(Instant now, String holder, Resources given, List<String> gpus) {
    long share = choice.shareBytes();
    return new Holder(
        holder,
        user,
        priority,
        share == 0 ? given : given.withGpus(0),
        endIfStartedAt(now),
        false,
        null,
        gpus,
        share);
  }

  private Request with(Consumer<Copy> change) {
    Copy copy = new Copy();
    change.accept(copy);
    return new Request(
        copy.id,
        copy.user,
        priority,
        asks,
        timeLimit,
        grace,
        pool,
        copy.blockedBy,
        copy.count,
        copy.userGpus,
        copy.choice,
        copy.where,
        copy.placeholder,
        copy.startsBy);
  }

  private final class Copy {
    String id = id();
    int user = user();
    @Nullable String blockedBy = Request.this.blockedBy;
    int count = count();
    @Nullable Integer userGpus = userGpus();
    GpuChoice choice = choice();
    Where where = where();
    boolean placeholder = placeholder();
    @Nullable Instant startsBy = startsBy();
  }
}
