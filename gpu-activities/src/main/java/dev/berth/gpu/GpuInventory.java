package dev.berth.gpu;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toCollection;

import dev.berth.ledger.Attempt;
import dev.berth.ledger.Drains;
import dev.berth.ledger.Ledger;
import dev.berth.linux.Threads;
import dev.berth.model.GpuStatus;
import dev.berth.model.GpuStatus.Availability;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The state of each GPU. Allocations and drains are in the ledger. A doubt is the reason why a GPU
 * that no container holds may be in use all the same. Doubts are only in memory, since the driver
 * is asked again before every grant.
 */
public final class GpuInventory {
  private static final Logger log = LoggerFactory.getLogger(GpuInventory.class);

  /** A review waits this long for its answers. Those that come later count all the same. */
  private static final Duration REVIEW = Duration.ofMillis(200);

  private final GpuDriver driver;
  private final GpuMeter meter;
  private final ExecutorService threads = Threads.onDemand("gpu-question");
  private final Set<String> underReview = ConcurrentHashMap.newKeySet();
  private final Ledger ledger;
  private final Map<String, Object> locks = new ConcurrentHashMap<>();
  private final GpuDrains drains;
  private final Optional<Attachments> attachments;
  private final Map<String, String> doubts = new ConcurrentHashMap<>();
  private final GpuHolders holders;
  private final GpuStatuses statuses;
  private volatile boolean driverCapsShares;
  private volatile Map<String, Gpu> gpus = Map.of();

  /** {@code processesOf} gives the pids of an attempt's job. */
  public GpuInventory(GpuDriver driver, Ledger ledger, Function<String, Set<Integer>> processesOf) {
    this.driver = driver;
    this.ledger = ledger;
    drains = new GpuDrains(ledger.drains());
    attachments = driver.maintenance().map(work -> new Attachments(this, work, ledger));
    relist();
    holders = new GpuHolders(ledger);
    meter = new GpuMeter(driver, ledger, holders, processesOf);
    statuses = new GpuStatuses(holders, meter);
    driver.watch(this::drainFor);
  }

  public GpuDriver driver() {
    return driver;
  }

  /** How many GPUs can ever be granted. */
  public int size() {
    return grantable().size();
  }

  public List<String> models() {
    return grantable().stream().map(Gpu::model).distinct().sorted().toList();
  }

  /**
   * How many a job gets that asks for all. Drained GPUs are left out, or the job would wait for
   * them.
   */
  public int all() {
    return Math.max(
        1, mostTogether(grantable().stream().filter(gpu -> drain(gpu) == null).toList()));
  }

  /** The most of these that one job can use. CUDA cannot use a MIG slice with any other device. */
  public int mostTogether(List<Gpu> some) {
    return Math.max(Math.min(1, some.size()), whole(some).size());
  }

  boolean workTogether(List<Gpu> some) {
    return mostTogether(some) == some.size();
  }

  /** Of some GPUs, the free ones that are best together. The caller has the ledger's lock. */
  public List<String> choose(int count, List<String> among) {
    return count == 0
        ? List.of()
        : choose(
            find(among).stream().filter(gpu -> state(gpu) == Availability.FREE).toList(), count);
  }

  /**
   * The memory of each GPU that is free or is held in the usual way. A survivor of a share
   * withholds only its own part, so that GPU is among them.
   */
  public Map<String, Long> usable() {
    Map<String, Long> usable = new LinkedHashMap<>();
    for (Gpu gpu : gpus.values()) {
      boolean divided =
          holders.of(gpu.uuid()).stream().anyMatch(holder -> holder.allocation().gpuPart() != null);
      if (isSound(gpu) && (divided || quarantine(gpu) == null)) {
        usable.put(gpu.uuid(), requireNonNullElse(gpu.memoryBytes(), 0L));
      }
    }
    return usable;
  }

  List<String> choose(List<Gpu> usable, int count) {
    List<Gpu> whole = whole(usable);
    return driver.choose(count > 1 && whole.size() >= count ? whole : usable, count).stream()
        .map(Gpu::uuid)
        .toList();
  }

  List<Gpu> whole(List<Gpu> some) {
    return some.stream().filter(gpu -> driver.parentOf(gpu).equals(gpu.uuid())).toList();
  }

  public List<Gpu> in(Availability state) {
    return gpus.values().stream().filter(gpu -> state(gpu) == state).toList();
  }

  public List<GpuStatus> statuses() {
    return ledger.atomically(() -> {
      List<GpuStatus> all = new ArrayList<>();
      for (Gpu gpu : gpus.values()) {
        all.add(
            statuses.of(
                all.size(),
                gpu,
                state(gpu),
                Optional.ofNullable(shownDrain(gpu)).orElse(quarantine(gpu)),
                whyAway(gpu) == null));
      }
      return all;
    });
  }

  /** How much of its GPU's memory a share was last seen to use. */
  public long memoryUsedBy(Attempt share) {
    return share.heldGpus().stream()
        .flatMap(uuid -> meter.latest(uuid, share.id()).map(GpuMeter.Part::memoryBytes).stream())
        .findAny()
        .orElse(0L);
  }

  List<Gpu> listed() {
    return List.copyOf(gpus.values());
  }

  public List<Gpu> heldBy(Attempt attempt) {
    return find(attempt.heldGpus());
  }

  List<Gpu> find(List<String> uuids) {
    return uuids.stream().map(gpus::get).filter(Objects::nonNull).toList();
  }

  public List<Gpu> grantable() {
    return gpus.values().stream().filter(gpu -> gpu.defect() == null).toList();
  }

  /** Whether none of a container's GPUs is drained or in quarantine. */
  public boolean isAllInService(Attempt attempt) {
    return heldBy(attempt).stream().filter(gpu -> state(gpu) == Availability.ALLOCATED).count()
        == attempt.heldGpus().size();
  }

  /** Whether the driver agreed to cap the last share that was launched. */
  public boolean driverCapsShares() {
    return driverCapsShares;
  }

  void noteCap(boolean enforced) {
    driverCapsShares = enforced;
  }

  public BitSet cpusNear(Attempt attempt) {
    BitSet cpus = new BitSet();
    heldBy(attempt).forEach(gpu -> gpu.nearbyCpus().forEach(cpus::set));
    return cpus;
  }

  /**
   * Asks the driver about the GPUs that no container holds, so that they go in and out of
   * quarantine unaided.
   *
   * @param freeToo false to look only at those that are in quarantine or divided into shares
   */
  public void review(boolean freeToo) throws InterruptedException {
    List<Future<?>> answers = new ArrayList<>();
    for (Gpu gpu : gpus.values()) {
      // Each on a thread of its own, so that a GPU that hangs delays no other.
      boolean measure =
          freeToo
              || holders.of(gpu.uuid()).stream()
                  .anyMatch(holder -> holder.allocation().gpuPart() != null);
      if (gpu.defect() == null
          && (measure || doubts.containsKey(gpu.uuid()))
          && whyAway(gpu) == null
          && underReview.add(gpu.uuid())) {
        answers.add(threads.submit(() -> review(gpu, measure)));
      }
    }
    long deadline = System.nanoTime() + REVIEW.toNanos();
    for (Future<?> answer : answers) {
      try {
        answer.get(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
      } catch (TimeoutException | ExecutionException late) {
        log.debug("a review goes on in the background");
      }
    }
  }

  private void review(Gpu gpu, boolean measure) {
    try {
      // One question at a time: asking a simulated GPU must not collide with its next job.
      synchronized (lockFor(gpu.uuid())) {
        if (holders.of(gpu.uuid()).isEmpty()) {
          recordAnswer(gpu, driver.ask(gpu));
        }
      }
      if (measure) {
        meter.measure(gpu);
      }
    } catch (RuntimeException e) {
      log.warn("cannot review {}", gpu.uuid(), e);
    } finally {
      underReview.remove(gpu.uuid());
    }
  }

  GpuGrants grants() {
    return new GpuGrants(this, holders, ledger, threads);
  }

  void takeBack(Attempt attempt, boolean jobIsEmpty) throws IOException, InterruptedException {
    new GpuReturns(this, holders, meter, ledger, threads).takeBack(attempt, jobIsEmpty);
  }

  /**
   * Quarantines a GPU or releases it, as the driver's answer says. Returns whether it is usable.
   */
  boolean recordAnswer(Gpu gpu, GpuDriver.Answer answer) {
    boolean usable = answer.use() != GpuDriver.Use.MAYBE_IN_USE;
    if (usable && doubts.remove(gpu.uuid()) != null) {
      log.info("{} is out of quarantine", gpu.uuid());
    } else if (!usable && addDoubt(gpu, answer.detail())) {
      log.warn("{} is quarantined: {}", gpu.uuid(), answer.detail());
    }
    return usable;
  }

  /**
   * Under the ledger's lock, so that a GPU which a plan counts as free is so until it is committed.
   */
  private boolean addDoubt(Gpu gpu, String why) {
    return ledger.atomically(() -> doubts.put(gpu.uuid(), why) == null);
  }

  /** The lock for questions about one GPU. */
  Object lockFor(String uuid) {
    return locks.computeIfAbsent(uuid, _ -> new Object());
  }

  private void drainFor(String uuid, String fault) {
    if (drains.addFault(uuid, fault)) {
      log.error("{} is drained: {}", uuid, fault);
    }
  }

  /** Lets go of the GPUs that are drained and empty, and takes back those that no longer are. */
  public void followDrains() {
    attachments.ifPresent(Attachments::followDrains);
  }

  /** For a driver that could not be used when the worker started. */
  public void retryDiscovery() {
    driver.retryDiscovery();
    relist();
  }

  Optional<Attachments> attachments() {
    return attachments;
  }

  /** A whole GPU's slices, or itself. */
  List<Gpu> partsOf(String parent) {
    return gpus.values().stream().filter(gpu -> driver.parentOf(gpu).equals(parent)).toList();
  }

  Optional<Attempt> holderOf(Gpu gpu) {
    return holders.of(gpu.uuid()).stream().findFirst();
  }

  /** The whole GPUs of which no part is in service or held. */
  Set<String> drainedAndEmpty() {
    Set<String> parents =
        gpus.values().stream().map(driver::parentOf).collect(toCollection(HashSet::new));
    gpus.values().stream()
        .filter(gpu ->
            !holders.of(gpu.uuid()).isEmpty()
                || (drain(gpu) == null && !ledger.drains().has(Drains.NODE)))
        .forEach(gpu -> parents.remove(driver.parentOf(gpu)));
    return parents;
  }

  /**
   * Has the driver describe a whole GPU afresh, and say whether each part is healthy and unused.
   */
  void rediscover(Maintenance maintenance, String parent) throws IOException {
    maintenance.rediscover(parent);
    relist();
    partsOf(parent).stream().filter(gpu -> gpu.defect() == null).forEach(grants()::confirm);
  }

  private void relist() {
    Map<String, Gpu> _ =
        ledger.atomically(() -> {
          Map<String, Gpu> listed = new LinkedHashMap<>();
          driver.gpus().forEach(gpu -> listed.put(gpu.uuid(), gpu));
          gpus = listed;
          return listed;
        });
  }

  /** Whether it is neither drained nor in doubt. */
  boolean isSound(Gpu gpu) {
    return drain(gpu) == null && doubt(gpu) == null;
  }

  private @Nullable String drain(Gpu gpu) {
    return drains.reasonFor(gpu.uuid(), driver.parentOf(gpu));
  }

  private @Nullable String whyAway(Gpu gpu) {
    return attachments.map(all -> all.whyAway(driver.parentOf(gpu))).orElse(null);
  }

  private Availability state(Gpu gpu) {
    if (shownDrain(gpu) != null) {
      return Availability.DRAINED;
    } else if (quarantine(gpu) != null) {
      return Availability.QUARANTINED;
    }
    return holders.of(gpu.uuid()).isEmpty() ? Availability.FREE : Availability.ALLOCATED;
  }

  /** Its own drain, or the node's if that is why Berth has let go of it. */
  private @Nullable String shownDrain(Gpu gpu) {
    String own = drain(gpu);
    String node = ledger.drains().reasonFor(Drains.NODE);
    return own == null && node != null && whyAway(gpu) != null
        ? "the node is drained: " + node
        : own;
  }

  private @Nullable String doubt(Gpu gpu) {
    return gpu.defect() != null
        ? gpu.defect()
        : Optional.ofNullable(whyAway(gpu)).orElse(doubts.get(gpu.uuid()));
  }

  /** A GPU that is held is in quarantine only if survivors are all that is left of its holders. */
  private @Nullable String quarantine(Gpu gpu) {
    List<Map<String, String>> withheld =
        holders.of(gpu.uuid()).stream().map(holder -> holder.allocation().withheld()).toList();
    if (withheld.isEmpty()) {
      return doubt(gpu);
    }
    return withheld.stream().allMatch(reasons -> reasons.containsKey(gpu.uuid()))
        ? withheld.getFirst().get(gpu.uuid())
        : null;
  }
}
