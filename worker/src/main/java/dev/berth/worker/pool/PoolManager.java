package dev.berth.worker.pool;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.stream.Collectors.toSet;

import dev.berth.gpu.GpuInventory;
import dev.berth.ledger.Attempt;
import dev.berth.ledger.Drains;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.MemberState;
import dev.berth.ledger.Members;
import dev.berth.ledger.Role;
import dev.berth.model.BerthException;
import dev.berth.model.Outcome;
import dev.berth.model.Outcome.Reason;
import dev.berth.model.PoolStatus;
import dev.berth.model.Span;
import dev.berth.model.Spec;
import dev.berth.model.State;
import dev.berth.process.Stopper;
import dev.berth.worker.lifecycle.Admissions;
import dev.berth.worker.schedule.Allocator;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Keeps each pool full. Every round starts from the ledger, so a restart is like any other round.
 */
public final class PoolManager {
  /** A refill would compete with the claim that made it necessary. */
  private static final Duration AFTER_A_CHANGE = Duration.ofMillis(30);

  private static final int MOST_LAUNCHING = 8;

  private final Ledger ledger;
  private final Members members;
  private final Pools pools;
  private final Claims claims;
  private final GpuInventory gpus;
  private final Allocator allocator;
  private final Admissions admissions;

  private final Stopper stopper;
  private final Warmer warmer;
  private final UsedMembers used;
  private final PoolMetrics metrics;
  private final Semaphore changed = new Semaphore(1);

  /** By revision, so that a mended template is tried at once. */
  private final Map<String, Backoff> backoffs = new ConcurrentHashMap<>();

  private final Map<String, String> obstacles = new ConcurrentHashMap<>();

  public PoolManager(
      Ledger ledger,
      Members members,
      Pools pools,
      Claims claims,
      GpuInventory gpus,
      Allocator allocator,
      Admissions admissions,
      Stopper stopper,
      Warmer warmer,
      MeterRegistry registry) {
    this.ledger = ledger;
    this.members = members;
    this.pools = pools;
    this.claims = claims;
    this.gpus = gpus;
    this.allocator = allocator;
    this.admissions = admissions;
    this.warmer = warmer;
    this.stopper = stopper;
    used = new UsedMembers(members);
    metrics = new PoolMetrics(registry);
  }

  /** Waits for a reason to look, and then puts right what it can. */
  public void tend() throws IOException, InterruptedException {
    if (changed.tryAcquire(pools.all().isEmpty() ? 5000 : 250, MILLISECONDS)) {
      Thread.sleep(AFTER_A_CHANGE.toMillis());
      changed.drainPermits();
    }
    for (Attempt member : members.all()) {
      look(member.id());
    }
    Set<String> revisions = pools.all().stream().map(Definition::revision).collect(toSet());
    backoffs.keySet().retainAll(revisions);
    obstacles.keySet().retainAll(revisions);
    for (Definition pool : pools.all()) {
      ledger.holdsAtomically(() -> fill(pool));
    }
    for (Attempt member : members.all()) {

      poolOf(member).ifPresent(pool -> warmer.warmIfDue(member.id(), pool.pool()));
    }
    metrics.show(pools.all().stream().map(this::status).toList());
  }

  public void wake() {
    changed.release();
  }

  /** Counts only the members that every user of the pool can have. */
  public PoolStatus status(Definition pool) {
    return status(pool, memberState -> !memberState.keptForOneUser());
  }

  /** Also counts the members that are kept for this user. */
  public PoolStatus statusFor(Definition pool, int uid) {
    return status(pool, memberState -> !memberState.keptForOneUser() || memberState.mayServe(uid));
  }

  private PoolStatus status(Definition pool, Predicate<MemberState> counted) {
    return ledger.atomically(() -> {
      List<Attempt> idle =
          members
              .idle()
              .filter(member ->
                  pool.includes(member) && counted.test(requireNonNull(member.memberState())))
              .sorted(Members.WARMEST_FIRST)
              .limit(pool.pool().size())
              .toList();
      int ready =
          (int)
              idle.stream().filter(member -> requireNonNull(member.memberState()).ready()).count();
      Optional<Warmer.Failure> check = warmer.failureAmong(idle);
      int claimed =
          (int)
              members.all().stream()
                  .filter(member ->
                      members.isClaimed(member)
                          && requireNonNull(member.memberState())
                              .membership()
                              .pool()
                              .equals(pool.name()))
                  .count();
      Spec template = pool.pool().template();
      return new PoolStatus(
          pool.name(),
          pool.pool().size(),
          ready,
          idle.size() - ready,
          claimed,
          pool.user().name(),
          pool.pool().shared(),
          pool.pool().mostUses(),
          template.image(),
          claims.shareOfMember(pool).gpus(),
          List.copyOf(template.env().keySet()),
          isFull(pool, ready)
              ? null
              : check
                  .filter(Warmer.Failure::cannotRun)
                  .map(Warmer.Failure::why)
                  .orElse(problem(pool)),
          check.map(Warmer.Failure::why).orElse(null));
    });
  }

  /** Whether a member of a pool that has been removed is still on its way out. */
  public boolean isEmptying(Definition removed) {
    return members.all().stream()
        .anyMatch(member ->
            removed.includes(member)
                && !members.isClaimed(member)
                && member.state() != State.STUCK);
  }

  /** Hears of each change, under the ledger's lock. {@code before} is null for a new attempt. */
  public void notice(@Nullable Attempt before, Attempt after) {
    if (after.role() == Role.JOB) {
      return;
    }
    if (before == null) {
      if (after.role() == Role.CLAIM) {
        metrics.count(after);
      }
      wake();
      return;
    }
    used.notice(after);
    MemberState memberState = after.memberState();
    if (memberState != null
        && before.fence() == null
        && after.fence() != null
        && hasFailed(after)) {
      backoffs.compute(
          memberState.membership().revision(),
          (revision, earlier) -> Backoff.after(earlier, after, ledger.now()));
    }
    if (before.state() != after.state() || !Objects.equals(before.claim(), after.claim())) {
      wake();
    }
  }

  /** Whether it ended for a reason that lies in its template, and not with a user or a claim. */
  private boolean hasFailed(Attempt member) {
    Reason reason = requireNonNull(member.outcome()).reason();
    return reason != Reason.EVICTED && reason != Reason.STOPPED && !isSatIn(member);
  }

  private boolean isSatIn(Attempt member) {
    return members
        .claimOn(member.id())
        .filter(claim -> requireNonNull(claim.claim()).seat() != null)
        .isPresent();
  }

  /** Ends a member that its pool cannot use, and the claim of one that has ended. */
  private void look(String id) throws IOException {
    ledger.holdsAtomically(() -> {
      Attempt member = members.findLive(id).orElse(null);
      Attempt claim = members.claimOn(id).orElse(null);
      if (member == null) {
        return false;
      } else if (member.fence() != null) {
        if (claim != null && claim.fence() == null && isSatIn(member)) {
          stopper.fence(claim.id(), null, AttachStep.followingMember(claim, member));
        }
      } else if (poolOf(member).isEmpty() && !isSatIn(member)) {
        retire(member, "its pool was changed or removed");
      } else if (claim == null && ledger.drains().has(Drains.NODE)) {
        retire(member, "the node was drained");
      } else if (claim == null && member.state() == State.RUNNING && !gpus.isAllInService(member)) {
        retire(member, "its GPU was drained");
      }
      return true;
    });
  }

  /** Under the ledger's lock, so that what is counted is still so when it is acted on. */
  private boolean fill(Definition pool) {
    int size = pool.pool().size();
    List<Attempt> idle =
        members
            .idle()
            .filter(member ->
                pool.includes(member) && !requireNonNull(member.memberState()).keptForOneUser())
            .sorted(Members.WARMEST_FIRST)
            .toList();
    for (List<Attempt> kind : List.of(idle, used.of(pool))) {
      for (Attempt surplus : kind.subList(Math.min(size, kind.size()), kind.size())) {
        retire(surplus, "its pool is full");
      }
    }
    long missing = size - idle.size() - comingBack(pool);
    long launching = idle.stream().filter(member -> member.state() == State.LAUNCHING).count();
    Backoff backoff = backoffs.get(pool.revision());
    obstacles.remove(pool.revision());
    try {
      for (;
          missing > 0
              && launching < MOST_LAUNCHING
              && (backoff == null || backoff.isOver(ledger.now()));
          missing--, launching++) {
        admissions.checkNode();
        allocator.submit(claims.newMember(pool), false);
      }
    } catch (BerthException e) {
      if (!reclaimRoom(pool, missing)) {
        obstacles.put(pool.revision(), BerthException.describe(e));
      }
    }
    return missing <= 0;
  }

  /** Retires used members that hold the room of missing ones. Returns whether room will come. */
  private boolean reclaimRoom(Definition pool, long missing) {
    if (!pool.pool().shared() || claims.shareOfMember(pool).fitsIn(allocator.offer().free())) {
      return false;
    }
    long leaving =
        members.all().stream()
            .filter(member -> pool.includes(member) && member.state() == State.STOPPING)
            .count();
    List<Attempt> kept = used.of(pool);
    int needed = (int) Math.min(kept.size(), Math.max(0, missing - leaving));
    for (Attempt member : kept.subList(kept.size() - needed, kept.size())) {
      if (used.mustGiveWay(member)) {
        retire(member, "it made room for a member that any user can claim");
      }
    }
    return leaving + needed > 0;
  }

  private long comingBack(Definition pool) {
    return members.all().stream()
        .filter(
            member -> pool.includes(member) && member.fence() == null && members.isClaimed(member))
        .filter(this::willServeAnyone)
        .count();
  }

  /** Whether a claimed member will be there for every user of its pool once the claim is gone. */
  private boolean willServeAnyone(Attempt member) {
    MemberState memberState = requireNonNull(member.memberState());
    return hasLeft(member)
        ? !memberState.keptForOneUser()
        : memberState.outlastsAClaim() && !member.isShared();
  }

  /** Whether a member's claim has detached from it, and is all but gone. */
  private boolean hasLeft(Attempt member) {
    Integer seat = requireNonNull(members.claimOn(member.id()).orElseThrow().claim()).seat();
    return seat != null && seat < requireNonNull(member.memberState()).seat();
  }

  private boolean isFull(Definition pool, int ready) {
    return ready + comingBack(pool) >= pool.pool().size();
  }

  private @Nullable String problem(Definition pool) {
    Backoff backoff = backoffs.get(pool.revision());
    Outcome outcome =
        backoff == null
            ? null
            : ledger.find(backoff.lastMember()).map(Attempt::outcome).orElse(null);
    if (backoff == null || outcome == null || obstacles.containsKey(pool.revision())) {
      return obstacles.get(pool.revision());
    }
    return "the member "
        + backoff.lastMember()
        + " ended: "
        + outcome.summary()
        + (backoff.isOver(ledger.now())
            ? ""
            : "; the next try is in "
                + new Span(
                    Duration.ofSeconds(backoff.until().since(ledger.now()).toSeconds() + 1)));
  }

  private Optional<Definition> poolOf(Attempt member) {
    return pools
        .find(requireNonNull(member.memberState()).membership().pool())
        .filter(pool -> pool.includes(member));
  }

  private void retire(Attempt member, String why) {
    ledger
        .lifecycle()
        .fence(
            member.id(),
            requireNonNullElse(member.spec().grace(), Span.ZERO),
            Reason.EVICTED.outcome(why));
  }
}
