package dev.berth.worker.schedule;

import static dev.berth.model.BerthException.Kind.NO_CAPACITY;
import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.gpu.GpuInventory;
import dev.berth.gpu.GpuRequests;
import dev.berth.ledger.Allocation;
import dev.berth.ledger.Attempt;
import dev.berth.ledger.Claim;
import dev.berth.ledger.Fence;
import dev.berth.ledger.Job;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.MemberState;
import dev.berth.ledger.Members;
import dev.berth.ledger.Moment;
import dev.berth.ledger.Role;
import dev.berth.ledger.UsageEntry;
import dev.berth.linux.Identity;
import dev.berth.model.GpuStatus.Availability;
import dev.berth.model.Resources;
import dev.berth.model.Spec;
import dev.berth.model.State;
import dev.berth.model.Sweep;
import dev.berth.model.TaskId;
import dev.berth.scheduler.FairShare;
import dev.berth.scheduler.GpuChoice;
import dev.berth.scheduler.Holder;
import dev.berth.scheduler.Inventory;
import dev.berth.scheduler.Policy;
import dev.berth.scheduler.Priority;
import dev.berth.scheduler.Request;
import dev.berth.worker.access.Limits;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Describes the node and its jobs in the scheduler's terms. The ledger's lock guards it. */
public final class Inventories {
  /** An eviction that takes longer is no longer counted on, and other members go in its place. */
  private static final Duration EVICTING = Duration.ofSeconds(5);

  /** How much of the usage log is read at start-up. Older use has decayed to under 0.5%. */
  private static final Duration REMEMBERED = FairShare.HALF_LIFE.multipliedBy(8);

  /**
   * The longest that room is kept between the last process of a job and the end of its clean-up.
   */
  private static final Duration HANDING_OVER = Duration.ofSeconds(1);

  private static final int MOST_TASKS_AT_ONCE = 1000;

  /** For tasks that reserve no GPU or CPU, unless the machine has more CPUs. */
  private static final int USUAL_TASKS_AT_ONCE = 16;

  private final Ledger ledger;
  private final Members members;
  private final GpuInventory gpus;
  private final Resources cpuAndMemory;
  private final Limits limits;
  private final Predicate<String> isAwaited;
  private final Maintenance maintenance;
  private final Supplier<Optional<String>> shortage;
  private final Collection<Attempt> holding;
  private final FairShare fairShare = new FairShare();
  private final Map<Integer, String> names = new HashMap<>();
  private volatile boolean shuttingDown;

  /**
   * {@code shortage} names what the machine has run out of, if anything: no job starts meanwhile.
   * {@code isAwaited} says whether another job comes after one.
   */
  public Inventories(
      Ledger ledger,
      Members members,
      GpuInventory gpus,
      Resources cpuAndMemory,
      Limits limits,
      Predicate<String> isAwaited,
      Supplier<Optional<String>> shortage) {
    this.ledger = ledger;
    this.members = members;
    this.gpus = gpus;
    this.shortage = shortage;
    this.limits = limits;
    this.isAwaited = isAwaited;
    maintenance = new Maintenance(ledger);
    this.cpuAndMemory = cpuAndMemory;
    // This includes attempts that have returned their allocation, since their use is charged only
    // when they are gone.
    holding =
        ledger.view(attempt ->
            attempt.role() != Role.JOB
                || !attempt.allocation().gpus().isEmpty()
                || !attempt.allocation().share().equals(Resources.NONE));
    ledger.past().readUsage(ledger.now().time().minus(REMEMBERED), this::charge);
  }

  public Resources capacity() {
    return cpuAndMemory.withGpus(gpus.size());
  }

  public GpuRequests gpuRequests() {
    return new GpuRequests(gpus);
  }

  Policy policy() {
    return Policy.usual(limits.sharesAcrossUsers());
  }

  public Resources askedBy(Spec spec) {
    return Resources.askedBy(spec, gpus.all());
  }

  /** A claim's includes its member's. */
  Resources askedBy(Job job, int allGpus) {
    Claim claim = job.terms().claim();
    return Resources.askedBy(job.spec(), allGpus)
        .atLeast(claim == null ? Resources.NONE : claim.template());
  }

  public void checkCanEverFit(Resources asked) {
    if (asked.gpus() > 0 && gpus.size() == 0) {
      throw NO_CAPACITY.because("the node has no GPUs: " + gpus.driver().absence());
    }
    // No job can use a MIG slice together with another GPU.
    Resources capacity = cpuAndMemory.withGpus(gpus.mostTogether(gpus.grantable()));
    if (!asked.fitsIn(capacity)) {
      throw NO_CAPACITY.because(
          "the job can never fit: it " + asked.shortage(capacity, "on this node"));
    }
  }

  public void charge(UsageEntry used) {
    names.put(used.uid(), used.user());
    fairShare.charge(used.uid(), cost(used), used.endedAt());
  }

  public void setShuttingDown(boolean now) {
    shuttingDown = now;
  }

  public boolean isShuttingDown() {
    return shuttingDown;
  }

  /** {@code spec} is the job's, or what it is about to become. */
  public void checkLimits(Job job, Spec spec) {
    limits.checkGpus(spec, askedBy(job, gpus.all()).gpus(), job.admission().user());
  }

  /** For an array, its {@code count} is of all the tasks that remain. */
  Request request(Job job, GpuRequests.Supply supply) {
    Spec spec = job.spec();
    Claim claim = job.terms().claim();
    Identity user = job.admission().user();
    Request request =
        Requests.of(
                job.id(),
                user.uid(),
                spec,
                askedBy(job, supply.all()),
                job.role() == Role.MEMBER ? Priority.SPARE : Requests.priorityOf(spec),
                claim == null ? null : claim.revision(),
                supply.suitable(spec))
            .times(job.tasks() == null ? 1 : job.tasks().remaining())
            .withUserGpus(limits.gpusOf(user));
    if (claim != null) {
      // It gets its member's GPUs.
      request = request.choosing(GpuChoice.ANY);
    }
    return spec.onHold() ? request.blockedBy("is held") : request;
  }

  /**
   * How many of an array's tasks may be open. Those that reserve nothing would otherwise all start.
   */
  int capOf(Job array) {
    Resources asks = askedBy(array, 1);
    boolean bounded = asks.gpus() > 0 || asks.milliCpus() > 0;
    int usual =
        bounded
            ? MOST_TASKS_AT_ONCE
            : (int) Math.max(USUAL_TASKS_AT_ONCE, cpuAndMemory.milliCpus() / 1000);
    return Math.min(MOST_TASKS_AT_ONCE, Sweep.cap(array.spec()).orElse(usual));
  }

  /** Of everyone who holds anything, or has in the past. */
  Map<Integer, String> userNames() {
    Map<Integer, String> all = new HashMap<>(names);
    holding.forEach(
        attempt -> all.put(attempt.admission().user().uid(), attempt.admission().user().name()));
    return all;
  }

  /** The node as it would be if the attempts with the ids in {@code without} were gone. */
  Inventory at(Moment now, Set<String> without) {
    Map<String, Long> usable = gpus.usable();
    Resources free = cpuAndMemory;
    Map<Integer, Double> usage = fairShare.asOf(now.time());
    List<Holder> holders = new ArrayList<>();
    // The youngest has least to lose, so it is preempted first.
    for (Attempt attempt :
        holding.stream().sorted(comparing(one -> one.allocation().at().time())).toList()) {
      if (attempt.role() != Role.MEMBER) {
        usage.merge(
            attempt.admission().user().uid(), cost(UsageEntry.upTo(now, attempt)), Double::sum);
        if (!without.contains(attempt.id())) {
          holders.add(holder(attempt, attempt, now, usable));
        }
      }
    }
    for (Attempt member : members.all().stream().sorted(Members.WARMEST_FIRST).toList()) {
      holders.add(
          members
              .claimOn(member.id())
              .filter(claim -> !without.contains(claim.id()))
              .map(claim -> holder(member, claim, now, usable))
              .orElseGet(() -> unclaimed(member, now, usable)));
    }
    Set<String> freeGpus = new HashSet<>(usable.keySet());
    for (Holder holder : holders) {
      free = free.minus(holder.holds());
      holder.gpus().forEach(freeGpus::remove);
    }
    int inService = gpus.in(Availability.FREE).size() + gpus.in(Availability.ALLOCATED).size();
    return new Inventory(
        capacity(),
        cpuAndMemory.withGpus(inService),
        free.withGpus(freeGpus.size()),
        usable,
        holders,
        usage,
        closed(),
        maintenance.plannedAt());
  }

  /**
   * For a claimed member, {@code user} is the claim, whose owner, priority and end count. Otherwise
   * it is the attempt itself.
   */
  private Holder holder(Attempt attempt, Attempt user, Moment now, Map<String, Long> usable) {
    Instant endsBy = endOf(user).map(end -> now.time().plus(end.since(now))).orElse(null);
    // Preempting one that is stuck would free nothing.
    Priority priority =
        user.state() == State.STUCK ? Priority.NORMAL : Requests.priorityOf(user.spec());
    Fence fence = user.fence();
    boolean leaving =
        priority == Priority.LOW
            && fence != null
            && !now.plus(Limits.LONGEST_GRACE).isBefore(fence.graceEndsAt());
    Allocation had = attempt.allocation();
    boolean keeps = isHandingOver(attempt, now);
    List<String> names = keeps ? had.gpus() : had.heldGpus();
    long shareBytes = had.gpuPart() == null || names.isEmpty() ? 0 : had.gpuPart().bytes();
    Resources holds =
        (keeps ? had.share() : had.reserved())
            .withGpus(shareBytes > 0 ? 0 : countOf(names, usable));
    return new Holder(
        attempt.id(),
        user.admission().user().uid(),
        priority,
        holds,
        endsBy,
        leaving,
        null,
        names,
        shareBytes);
  }

  private Holder unclaimed(Attempt member, Moment now, Map<String, Long> usable) {
    Fence fence = member.fence();
    MemberState state = requireNonNull(member.memberState());
    if (fence != null && fence.at().plus(EVICTING).isBefore(now)) {
      return holder(member, member, now, usable);
    }
    return new Holder(
        member.id(),
        member.admission().user().uid(),
        Priority.SPARE,
        member.allocation().reserved().withGpus(countOf(member.heldGpus(), usable)),
        null,
        fence != null,
        fence == null && gpus.isAllInService(member)
            ? new Holder.Member(state.membership().revision(), state.ready(), state.user())
            : null,
        member.heldGpus(),
        0);
  }

  /**
   * An attempt gives its room back just before it is gone. If its end lets a retry, a task or a
   * dependent into the queue, the room is kept for that moment, or a later job would always get
   * there first.
   */
  private boolean isHandingOver(Attempt attempt, Moment now) {
    Moment killedAt = attempt.fence() == null ? null : attempt.fence().killedAt();
    if (killedAt == null
        || killedAt.plus(HANDING_OVER).isBefore(now)
        || attempt.state() == State.STUCK) {
      return false;
    }
    return ledger.job(attempt.jobId()).triesAgain()
        || isAwaited.test(attempt.jobId())
        || TaskId.parse(attempt.jobId())
            .flatMap(task -> ledger.findLiveJob(task.array()))
            .filter(Job::isArray)
            .filter(array ->
                array.awaitsRoom()
                    ? requireNonNull(array.tasks()).open().size() >= capOf(array)
                    : isAwaited.test(array.id()))
            .isPresent();
  }

  private static int countOf(List<String> names, Map<String, Long> usable) {
    return (int) names.stream().filter(usable::containsKey).count();
  }

  private static Optional<Moment> endOf(Attempt attempt) {
    Fence fence = attempt.fence();
    if (fence != null) {
      return Optional.of(fence.graceEndsAt()).filter(end -> attempt.state() != State.STUCK);
    }
    Moment start = requireNonNullElse(attempt.startedAt(), attempt.allocation().at());
    return Optional.ofNullable(attempt.spec().timeout())
        .map(
            limit -> start.plus(limit.duration()).plus(attempt.spec().graceOrDefault().duration()));
  }

  /** In GPU seconds. An idle member costs no one anything. */
  private double cost(UsageEntry used) {
    return used.warm()
        ? 0
        : Math.max(
            used.gpuSeconds(), used.seconds() * FairShare.weight(used.share(), cpuAndMemory));
  }

  /** What every job waits for, while none may start. */
  @Nullable String closed() {
    if (maintenance.reason() != null) {
      return "waits for the node to be undrained";
    }
    return shuttingDown
        ? "waits for the node to start again"
        : shortage.get().map(what -> "waits for " + what).orElse(null);
  }
}
