package dev.berth.gpu;

import static dev.berth.model.BerthException.Kind.DRAINED;
import static dev.berth.model.BerthException.Kind.NO_CAPACITY;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import dev.berth.ledger.Container;
import dev.berth.ledger.Grant;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.Role;
import dev.berth.linux.Poll;
import dev.berth.model.GpuStatus.Availability;
import dev.berth.model.Resources;
import dev.berth.model.Spec;
import dev.berth.step.MustWaitException;
import java.io.IOException;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Shares out GPUs, CPU and memory. What it advertises and what it grants come from one sum over the
 * ledger.
 */
public final class Allocator {
  /** The key under which the whole node's drain is kept. */
  public static final String NODE_DRAIN = "node";

  /** Where claims get their members. Both are called under the ledger's lock. */
  public interface Hosts {
    /** The warmest idle member that may serve a claim. */
    Optional<Container> find(Container claim);

    /** Admits a new member for a claim that finds none. */
    Container admit(Container claim);
  }

  private final Ledger ledger;
  private final GpuPool pool;
  private final Resources capacity;
  private final Supplier<Optional<String>> shortage;
  private final String bootId;
  private final Spares spares;
  private final Hosts hosts;
  private final Line line;
  private final Collection<Container> granted;

  /** The jobs that wait for an eviction, whose room no new member may take. */
  private final Set<String> evicting = ConcurrentHashMap.newKeySet();

  /**
   * {@code shortage} names what the machine has run out of, if anything: no job starts meanwhile.
   */
  public Allocator(
      Ledger ledger,
      GpuPool pool,
      Spares spares,
      Hosts hosts,
      Resources capacity,
      Supplier<Optional<String>> shortage,
      String bootId) {
    this.shortage = shortage;
    this.spares = spares;
    this.hosts = hosts;
    this.ledger = ledger;
    this.pool = pool;
    this.capacity = capacity.withGpus(pool.size());
    this.bootId = bootId;
    line = new Line(ledger);
    granted = ledger.view(container -> container.grant() != null);
  }

  public Resources capacity() {
    return capacity;
  }

  public Resources free() {
    return ledger.atomically(
        () -> {
          Resources free = capacity.withGpus(pool.in(Availability.FREE).size());
          for (Container container : granted) {
            free = free.minus(requireNonNull(container.grant()).reserved());
          }
          return closed().isPresent() ? Resources.NONE : free;
        });
  }

  /** What a job can have on top of what is free, at the cost of warm members. */
  public Resources evictable() {
    return ledger.atomically(() -> closed().isPresent() ? Resources.NONE : spares.evictable());
  }

  /** Throws unless a new member may have its share now. Only what no job can use is spare. */
  public void checkSpare(Spec template) {
    Resources asked = asked(template);
    Resources free = free();
    if (isDrained()) {
      throw DRAINED.because("the node is drained");
    } else if (closed().isPresent()) {
      throw NO_CAPACITY.because("a member " + closed().orElse("must wait"));
    } else if (!asked.fitsIn(free)) {
      throw NO_CAPACITY.because("a member " + asked.shortage(free, "free"));
    } else if (!asked.equals(Resources.NONE) && !(evicting.isEmpty() && ready().isEmpty())) {
      throw NO_CAPACITY.because("jobs that wait go first");
    }
  }

  /** Raises what a running job reserves, at the cost of warm members if need be. */
  public void grow(String id, Resources wanted) throws IOException, InterruptedException {
    whileEvicting(
        id,
        () -> {
          Resources held = requireNonNull(ledger.get(id).grant()).reserved();
          Resources more = wanted.minus(held).withGpus(0);
          Resources room = free().plus(evictable());
          if (!more.fitsIn(room)) {
            throw NO_CAPACITY.because(
                "the job cannot grow that much: on top of what it has, it "
                    + more.shortage(room, "free"));
          }
          if (!makeRoom(id, more, null)) {
            return false;
          }
          ledger.grant(id, draft -> draft.changeGrant(grant -> grant.reserving(held.plus(more))));
          return true;
        });
  }

  public Resources asked(Spec spec) {
    return Resources.askedBy(spec, allGpus());
  }

  public boolean isAnyQueued() {
    return ledger.atomically(() -> !line.isEmpty());
  }

  /** The queued jobs whose turn has come. */
  public List<String> ready() {
    return ledger.atomically(() -> line.isEmpty() ? List.of() : line.ready(supply()));
  }

  /** Why each of some containers waits, if it does. */
  public Map<String, String> reasonsFor(List<String> ids) {
    List<Line.Place> places =
        ledger.atomically(
            () -> {
              Line.Supply supply = supply();
              return ids.stream()
                  .flatMap(id -> ledger.findLive(id).filter(Line::waits).stream())
                  .map(container -> line.placeOf(container, supply))
                  .toList();
            });
    return places.stream()
        .filter(place -> !place.isReady())
        .collect(toMap(Line.Place::id, Line.Place::why));
  }

  /** Refuses a job that can never fit, or that does not fit now and will not wait. */
  public void checkFits(Container container) {
    String drain = ledger.drains().get(NODE_DRAIN);
    if (drain != null) {
      throw DRAINED.because("the node is drained: " + drain);
    }
    checkCanEverFit(asked(container));
    if (!container.spec().queues()) {
      ledger.atomically(() -> mustWait(container));
    }
  }

  public void checkCanEverFit(Resources asked) {
    if (asked.gpus() > 0 && pool.size() == 0) {
      throw NO_CAPACITY.because("the node has no GPUs: " + pool.driver().absence());
    }
    if (!asked.fitsIn(capacity)) {
      throw NO_CAPACITY.because(
          "the job can never fit: it " + asked.shortage(capacity, "on this node"));
    }
  }

  /** Grants what a container asks for, or queues it and throws {@link MustWaitException}. */
  Container grant(String id) throws IOException, InterruptedException {
    whileEvicting(id, () -> tryGranting(ledger.get(id)));
    return ledger.get(id);
  }

  /** Gives a member that has just been admitted its share, which the caller knows to be free. */
  public Container grantSpare(Container member) {
    return allot(member.id(), asked(member), null);
  }

  /** Returns false while an eviction is under way. */
  private boolean tryGranting(Container container) throws IOException {
    String id = container.id();
    if (container.grant() != null) {
      return true;
    } else if (container.role() == Role.MEMBER) {
      checkSpare(container.spec());
      grantSpare(container);
      return true;
    } else if (mustWait(container)) {
      if (container.queueTurn() == null) {
        ledger.grant(id, draft -> draft.queueTurn = line.nextTurn(container));
      }
      throw new MustWaitException();
    }
    // A claim takes its member and the rest of its share at once, or two could each hold half.
    Container member = container.claim() == null ? null : memberOf(container).orElse(null);
    Resources asked = asked(container);
    if (!makeRoom(id, member == null ? asked : asked.minus(spares.share(member)), member)) {
      return false;
    }
    if (container.claim() != null && member == null) {
      member = grantSpare(hosts.admit(container));
    }
    allot(id, member == null ? asked : asked.minus(spares.share(member)), member);
    return true;
  }

  private Optional<Container> memberOf(Container claim) {
    String taken = requireNonNull(claim.claim()).member();
    return taken == null ? hosts.find(claim) : Optional.of(ledger.get(taken));
  }

  private boolean makeRoom(String id, Resources needed, @Nullable Container spared)
      throws IOException {
    Resources missing = needed.equals(Resources.NONE) ? needed : needed.minus(free());
    if (missing.equals(Resources.NONE)) {
      return true;
    }
    evicting.add(id);
    spares.evict(missing, spared, id);
    return false;
  }

  private Container allot(String id, Resources share, @Nullable Container member) {
    List<Gpu> chosen =
        share.gpus() == 0
            ? List.of()
            : pool.driver().choose(pool.in(Availability.FREE), share.gpus());
    return ledger.grant(
        id,
        draft -> {
          draft.grant = Grant.of(bootId, share, chosen.stream().map(Gpu::uuid).toList());
          if (member != null && draft.claim != null && draft.claim.member() == null) {
            draft.claim = draft.claim.taking(member);
          }
        });
  }

  /** Repeats an attempt, under the ledger's lock, until it succeeds or throws. */
  private void whileEvicting(String id, Poll.Condition attempt)
      throws IOException, InterruptedException {
    try {
      Poll.until(Duration.ofDays(1), () -> ledger.holdsAtomically(attempt));
    } finally {
      evicting.remove(id);
    }
  }

  /** What every job waits for, while none may start. */
  private Optional<String> closed() {
    return isDrained()
        ? Optional.of("waits for the node to be undrained")
        : shortage.get().map(what -> "waits for " + what);
  }

  private boolean isDrained() {
    return ledger.drains().containsKey(NODE_DRAIN);
  }

  /** Whether a container has to wait for its share. Throws if it has to and may not. */
  private boolean mustWait(Container container) {
    if (asked(container).equals(Resources.NONE) && closed().isEmpty()) {
      return false;
    }
    Line.Place place = line.placeOf(container, supply());
    if (!place.isReady() && !container.spec().queues()) {
      throw NO_CAPACITY.because("the job does not fit now: it " + place.why());
    }
    return !place.isReady();
  }

  private Line.Supply supply() {
    return new Line.Supply(
        free().plus(evictable()),
        capacity,
        pool.in(Availability.FREE).size() + pool.in(Availability.ALLOCATED).size(),
        allGpus(),
        closed().orElse(null));
  }

  private Resources asked(Container container) {
    return Line.askedBy(container, allGpus());
  }

  /** Were a drained GPU part of "all", it would keep the job from the others too. */
  private int allGpus() {
    return Math.max(1, pool.undrained());
  }
}
