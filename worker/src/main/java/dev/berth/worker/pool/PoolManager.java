package dev.berth.worker.pool;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.stream.Collectors.toSet;

import dev.berth.gpu.Allocator;
import dev.berth.ledger.Container;
import dev.berth.ledger.Members;
import dev.berth.ledger.Role;
import dev.berth.ledger.Warmth;
import dev.berth.linux.Threads;
import dev.berth.model.BerthException;
import dev.berth.model.Outcome;
import dev.berth.model.Outcome.Reason;
import dev.berth.model.PoolStatus;
import dev.berth.model.Span;
import dev.berth.model.Spec;
import dev.berth.model.State;
import dev.berth.worker.Machine;
import dev.berth.worker.lifecycle.Launches;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Semaphore;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Keeps each pool full. Every round starts from the ledger, so a restart is like any other round.
 */
public final class PoolManager implements Closeable {
  /** A refill would compete with the claim that made it necessary. */
  private static final Duration AFTER_A_CHANGE = Duration.ofMillis(30);

  private static final int MOST_LAUNCHING = 8;

  private final Machine machine;
  private final Launches launches;
  private final ExecutorService threads = Threads.onDemand("pool");
  private final Warmer warmer;
  private final UsedMembers used;
  private final PoolMetrics metrics;
  private final Semaphore changed = new Semaphore(1);

  /** By revision, so that a mended template is tried at once. */
  private final Map<String, Backoff> backoffs = new ConcurrentHashMap<>();

  private final Map<String, String> obstacles = new ConcurrentHashMap<>();

  public PoolManager(Machine machine, Launches launches, MeterRegistry registry) {
    this.machine = machine;
    this.launches = launches;
    warmer = new Warmer(machine, threads);
    used = new UsedMembers(machine.members);
    metrics = new PoolMetrics(registry, machine.ledger);
    machine.ledger.onChange(this::notice);
  }

  /** Waits for a reason to look, and then puts right what it can. */
  public void tend() throws IOException, InterruptedException {
    if (changed.tryAcquire(machine.pools.all().isEmpty() ? 5000 : 250, MILLISECONDS)) {
      Thread.sleep(AFTER_A_CHANGE.toMillis());
      changed.drainPermits();
    }
    for (Container member : machine.members.all()) {
      look(member.id());
    }
    Set<String> revisions = machine.pools.all().stream().map(Definition::revision).collect(toSet());
    backoffs.keySet().retainAll(revisions);
    obstacles.keySet().retainAll(revisions);
    for (Definition pool : machine.pools.all()) {
      machine.ledger.holdsAtomically(() -> fill(pool));
    }
    for (Container member : machine.members.all()) {
      launches.launch(member);
      poolOf(member).ifPresent(pool -> warmer.warmIfDue(member.id(), pool.pool()));
    }
    metrics.show(machine.pools.all().stream().map(this::status).toList());
  }

  public void wake() {
    changed.release();
  }

  /** Counts only the members that every user of the pool can have. */
  public PoolStatus status(Definition pool) {
    return status(pool, warmth -> !warmth.keptForOneUser());
  }

  /** Also counts the members that are kept for this user. */
  public PoolStatus statusFor(Definition pool, int uid) {
    return status(pool, warmth -> !warmth.keptForOneUser() || warmth.mayServe(uid));
  }

  private PoolStatus status(Definition pool, Predicate<Warmth> counted) {
    return machine.ledger.atomically(
        () -> {
          List<Container> idle =
              machine
                  .members
                  .idle()
                  .filter(
                      member ->
                          pool.includes(member) && counted.test(requireNonNull(member.warmth())))
                  .sorted(Members.WARMEST_FIRST)
                  .limit(pool.pool().size())
                  .toList();
          int ready =
              (int) idle.stream().filter(member -> requireNonNull(member.warmth()).ready()).count();
          Optional<Warmer.Failure> check = warmer.failureAmong(idle);
          int claimed =
              (int)
                  machine.members.all().stream()
                      .filter(
                          member ->
                              machine.members.isClaimed(member)
                                  && requireNonNull(member.warmth())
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
              machine.allocator.asked(template).gpus(),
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
    return machine.members.all().stream()
        .anyMatch(
            member ->
                removed.includes(member)
                    && !machine.members.isClaimed(member)
                    && member.state() != State.STUCK);
  }

  @Override
  public void close() {
    threads.shutdownNow();
  }

  private void notice(Container before, Container after) {
    if (after.role() == Role.JOB) {
      return;
    }
    used.notice(after);
    Warmth warmth = after.warmth();
    if (warmth != null && before.fence() == null && after.fence() != null && hasFailed(after)) {
      backoffs.compute(
          warmth.membership().revision(),
          (revision, earlier) -> Backoff.after(earlier, after, Instant.now()));
    }
    if (before.state() != after.state() || !Objects.equals(before.claim(), after.claim())) {
      wake();
    }
  }

  /** Whether it ended for a reason that lies in its template, and not with a user or a claim. */
  private boolean hasFailed(Container member) {
    Reason reason = requireNonNull(member.outcome()).reason();
    return reason != Reason.EVICTED && reason != Reason.STOPPED && !isSatIn(member);
  }

  private boolean isSatIn(Container member) {
    return machine
        .members
        .claimOn(member.id())
        .filter(claim -> requireNonNull(claim.claim()).seat() != null)
        .isPresent();
  }

  /** Ends a member that its pool cannot use, and the claim of one that has ended. */
  private void look(String id) throws IOException {
    machine.ledger.holdsAtomically(
        () -> {
          Container member = machine.members.findLive(id).orElse(null);
          Container claim = machine.members.claimOn(id).orElse(null);
          if (member == null) {
            return false;
          } else if (member.fence() != null) {
            if (claim != null && claim.fence() == null && isSatIn(member)) {
              machine.stopper.fence(claim.id(), null, AttachStep.followingMember(claim, member));
            }
          } else if (poolOf(member).isEmpty() && !isSatIn(member)) {
            retire(member, "its pool was changed or removed");
          } else if (claim == null && machine.ledger.drains().containsKey(Allocator.NODE_DRAIN)) {
            retire(member, "the node was drained");
          } else if (claim == null
              && member.state() == State.RUNNING
              && !machine.claims.isSound(member)) {
            retire(member, "its GPU was drained");
          }
          return true;
        });
  }

  /** Under the ledger's lock, so that what is counted is still so when it is acted on. */
  private boolean fill(Definition pool) throws IOException {
    int size = pool.pool().size();
    List<Container> idle =
        machine
            .members
            .idle()
            .filter(
                member ->
                    pool.includes(member) && !requireNonNull(member.warmth()).keptForOneUser())
            .sorted(Members.WARMEST_FIRST)
            .toList();
    for (List<Container> kind : List.of(idle, used.of(pool))) {
      for (Container surplus : kind.subList(Math.min(size, kind.size()), kind.size())) {
        retire(surplus, "its pool is full");
      }
    }
    long missing = size - idle.size() - comingBack(pool);
    long launching = idle.stream().filter(member -> member.state() == State.LAUNCHING).count();
    Backoff backoff = backoffs.get(pool.revision());
    obstacles.remove(pool.revision());
    try {
      for (;
          missing > 0 && launching < MOST_LAUNCHING && (backoff == null || backoff.isOver());
          missing--, launching++) {
        machine.allocator.checkSpare(pool.pool().template());
        machine.allocator.grantSpare(machine.claims.admitMember(pool));
      }
    } catch (BerthException e) {
      if (!reclaimRoom(pool, missing)) {
        obstacles.put(pool.revision(), BerthException.describe(e));
      }
    }
    return missing <= 0;
  }

  /** Retires used members that hold the room of missing ones. Returns whether room will come. */
  private boolean reclaimRoom(Definition pool, long missing) throws IOException {
    if (!pool.pool().shared()
        || machine.allocator.asked(pool.pool().template()).fitsIn(machine.allocator.free())) {
      return false;
    }
    long leaving =
        machine.members.all().stream()
            .filter(member -> pool.includes(member) && member.state() == State.STOPPING)
            .count();
    List<Container> kept = used.of(pool);
    int needed = (int) Math.min(kept.size(), Math.max(0, missing - leaving));
    for (Container member : kept.subList(kept.size() - needed, kept.size())) {
      if (used.mustGiveWay(member)) {
        retire(member, "it made room for a member that any user can claim");
      }
    }
    return leaving + needed > 0;
  }

  private long comingBack(Definition pool) {
    return machine.members.all().stream()
        .filter(
            member ->
                pool.includes(member)
                    && member.fence() == null
                    && machine.members.isClaimed(member))
        .filter(this::willServeAnyone)
        .count();
  }

  /** Whether a claimed member will be there for every user of its pool once the claim is gone. */
  private boolean willServeAnyone(Container member) {
    Warmth warmth = requireNonNull(member.warmth());
    return hasLeft(member)
        ? !warmth.keptForOneUser()
        : warmth.outlastsAClaim() && !member.isShared();
  }

  /** Whether a member's claim has detached from it, and is all but gone. */
  private boolean hasLeft(Container member) {
    Integer seat =
        requireNonNull(machine.members.claimOn(member.id()).orElseThrow().claim()).seat();
    return seat != null && seat < requireNonNull(member.warmth()).seat();
  }

  private boolean isFull(Definition pool, int ready) {
    return ready + comingBack(pool) >= pool.pool().size();
  }

  private @Nullable String problem(Definition pool) {
    Backoff backoff = backoffs.get(pool.revision());
    Outcome outcome =
        backoff == null
            ? null
            : machine.ledger.find(backoff.lastMember()).map(Container::outcome).orElse(null);
    if (backoff == null || outcome == null || obstacles.containsKey(pool.revision())) {
      return obstacles.get(pool.revision());
    }
    return "the member "
        + backoff.lastMember()
        + " ended: "
        + outcome.summary()
        + (backoff.isOver()
            ? ""
            : "; the next try is in "
                + Span.between(Instant.now(), backoff.until().plusSeconds(1)));
  }

  private Optional<Definition> poolOf(Container member) {
    return machine
        .pools
        .find(requireNonNull(member.warmth()).membership().pool())
        .filter(pool -> pool.includes(member));
  }

  private void retire(Container member, String why) throws IOException {
    machine.stopper.fence(
        member.id(),
        requireNonNullElse(member.spec().grace(), Span.ZERO),
        Reason.EVICTED.outcome(why));
  }
}
