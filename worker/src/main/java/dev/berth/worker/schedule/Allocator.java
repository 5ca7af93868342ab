package dev.berth.worker.schedule;

import static dev.berth.model.BerthException.Kind.DRAINED;
import static dev.berth.model.BerthException.Kind.NO_CAPACITY;
import static dev.berth.model.BerthException.Kind.UNAVAILABLE;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toCollection;
import static java.util.stream.Collectors.toMap;

import dev.berth.gpu.GpuInventory;
import dev.berth.ledger.Allocation;
import dev.berth.ledger.Attempt;
import dev.berth.ledger.Claim;
import dev.berth.ledger.Job;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.Lifecycle;
import dev.berth.ledger.Role;
import dev.berth.linux.Poll;
import dev.berth.model.BerthException;
import dev.berth.model.GpuStatus;
import dev.berth.model.GpuStatus.Availability;
import dev.berth.model.Outcome.Reason;
import dev.berth.model.QueueEntry;
import dev.berth.model.Resources;
import dev.berth.model.Span;
import dev.berth.model.Spec;
import dev.berth.model.State;
import dev.berth.process.Stopper;
import dev.berth.scheduler.Plan;
import dev.berth.scheduler.Request;
import dev.berth.scheduler.Wait;
import dev.berth.scheduler.Wait.Cause;
import dev.berth.worker.access.Limits;
import dev.berth.worker.pool.Claims;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Carries out the scheduler's plans. Each is made and committed under the ledger's lock. */
public final class Allocator {
  /** Each is a write to the disk, so the lock is let go after so many. */
  private static final int MOST_STARTS = 32;

  /** What a job could have at once, and what it could have on top at the cost of warm members. */
  public record Offer(Resources free, Resources evictable) {}

  private final Ledger ledger;
  private final Lifecycle lifecycle;
  private final Inventories inventories;
  private final GpuInventory gpus;
  private final Claims claims;
  private final Quotas quotas;
  private final Stopper stopper;
  private final Maintenance maintenance;
  private final Planner planner;

  public Allocator(
      Ledger ledger,
      Inventories inventories,
      GpuInventory gpus,
      Claims claims,
      Quotas quotas,
      Stopper stopper) {
    this.ledger = ledger;
    this.inventories = inventories;
    this.gpus = gpus;
    this.claims = claims;
    this.quotas = quotas;
    this.stopper = stopper;
    maintenance = new Maintenance(ledger);
    lifecycle = ledger.lifecycle();
    planner = new Planner(ledger, inventories, quotas);
  }

  /**
   * Enters a new job in the ledger, with an attempt if it fits. Refuses one that cannot wait and
   * must.
   *
   * @param hasImage if so, it waits for a lease on the image only if it has to wait for room too
   */
  public Job submit(Job job, boolean hasImage) {
    return ledger.atomically(() -> {
      String drain = maintenance.reason();
      if (drain != null && !job.terms().mayQueue()) {
        throw DRAINED.because("the node is drained: " + drain);
      }
      inventories.checkCanEverFit(inventories.askedBy(job, gpus.all()));
      quotas.check(job);
      if (!(job.awaitsRoom() || hasImage) || job.isArray()) {
        return lifecycle.add(job, false);
      }
      Plan plan = planner.plan(job);
      Wait wait = plan.waits().get(job.id());
      if (wait == null) {
        return start(job, plan.startOf(job.id()).orElseThrow(), plan);
      } else if (hasImage || isAboutToStart(job, wait)) {
        return lifecycle.add(job, false);
      } else if (!job.terms().mayQueue()) {
        throw NO_CAPACITY.because(refusal(job, wait));
      }
      return lifecycle.add(job, true);
    });
  }

  /** Starts a new job that asks for nothing, even on a node that is full or drained. */
  public Job startAtOnce(Job job) {
    return ledger.atomically(() -> begin(job, Resources.NONE, List.of(), null));
  }

  /**
   * Starts the waiting jobs whose turn has come, and preempts others for them. The caller has the
   * ledger's lock.
   */
  public void schedule() {
    maintenance.beginIfDue();
    if (!planner.isIdle()) {
      commit(planner.plan(null));
    }
  }

  /**
   * The node's jobs in order, with the starts that they can expect. Of those that wait it has
   * {@code mostWaiting}, or all if that is null.
   */
  public List<QueueEntry> queue(String node, @Nullable Integer mostWaiting) {
    int most = requireNonNullElse(mostWaiting, Integer.MAX_VALUE);
    return ledger
        .atomically(() -> new Outlook(node, ledger, inventories, planner.planFirst(most)))
        .entries(most);
  }

  /** Whether any job, other than one of low priority, waits for room that others hold. */
  public boolean isContended() {
    return !ledger.atomically(planner.cluster::standIns).isEmpty()
        || ledger.atomically(() -> planner.plan(null)).waits().entrySet().stream()
            .anyMatch(wait ->
                EnumSet.of(Cause.NO_ROOM, Cause.OTHER_GPUS).contains(wait.getValue().cause())
                    && ledger
                        .findLiveJob(wait.getKey())
                        .filter(job -> job.spec().priority() != Spec.Priority.LOW)
                        .isPresent());
  }

  /**
   * As few of some attempts as must end for the waiting jobs that they keep out to start. The last
   * are spared first. The caller has the ledger's lock.
   */
  Set<String> inTheWay(List<String> attempts) {
    Set<String> gone =
        ledger.live().stream()
            .filter(attempt -> attempt.state() == State.STOPPING)
            .map(Attempt::id)
            .collect(toCollection(HashSet::new));
    gone.addAll(attempts);
    List<String> most = planner.servedWithout(gone);
    for (int i = attempts.size() - 1; i >= 0; i--) {
      gone.remove(attempts.get(i));
      List<String> served = planner.servedWithout(gone);
      if (served.size() < most.size() || !served.containsAll(most)) {
        gone.add(attempts.get(i));
      }
    }
    gone.retainAll(Set.copyOf(attempts));
    return gone;
  }

  public Offer offer() {
    Plan plan = ledger.atomically(() -> planner.plan(null));
    return new Offer(plan.free(), plan.evictable());
  }

  public Stock stock() {
    return ledger.atomically(() -> planner.cluster.stock(planner.plan(null)));
  }

  public void keepPlaces(List<ClusterTurns.Visitor> visitors, Instant sentAt) {
    ledger.atomically(() -> {
      planner.cluster.keep(visitors, sentAt);
      return visitors;
    });
  }

  /** The GPUs as users see them: only those that a new job could have at once are free. */
  public List<GpuStatus> gpus() {
    return ledger.atomically(() -> {
      Plan plan = planner.plan(null);
      List<String> grantable = gpus.choose(plan.free().gpus(), plan.spareGpus());
      String drain = maintenance.reason();
      return gpus.statuses().stream()
          .map(gpu ->
              gpu.state() != Availability.FREE || grantable.contains(gpu.uuid())
                  ? gpu
                  : drain != null
                      ? gpu.in(Availability.DRAINED, "the node is drained: " + drain)
                      : gpu.in(Availability.RESERVED, whyReserved()))
          .toList();
    });
  }

  private String whyReserved() {
    String closed = inventories.closed();
    if (closed != null) {
      return "every job " + closed;
    }
    return maintenance.plannedAt() == null
        ? "kept for a job that waits"
        : "only for a job that ends before maintenance";
  }

  /** Why each of some queued jobs waits. */
  public Map<String, String> reasonsFor(List<String> ids) {
    return ledger.atomically(() -> {
      Plan plan = planner.plan(null);
      return ids.stream().collect(toMap(id -> id, id -> planner.describe(id, plan)));
    });
  }

  /** Raises what a running attempt reserves, at the cost of warm members if need be. */
  public void grow(String id, Resources wanted) throws IOException, InterruptedException {
    Attempt attempt = ledger.get(id);
    Resources held = attempt.allocation().reserved();
    Resources more = wanted.minus(held).withGpus(0);
    if (more.equals(Resources.NONE)) {
      return;
    }
    Duration timeLeft = attempt.deadline().map(end -> end.since(ledger.now())).orElse(null);
    // No job has such an id.
    String key = id + " to grow";
    ledger.atomically(() ->
        planner.growth.put(
            key,
            Request.of(
                key,
                attempt.admission().user().uid(),
                Requests.priorityOf(attempt.spec()),
                more,
                timeLeft,
                Duration.ZERO,
                null)));
    try {
      Poll.until(
          Duration.ofDays(1),
          () ->
              ledger.holdsAtomically(() -> {
                Wait wait = commit(planner.plan(null)).waits().get(key);
                if (wait == null) {
                  ledger.commit(
                      id, now -> now.withAllocation(old -> old.resizedTo(held.plus(more))));
                  planner.growth.remove(key);
                } else if (!wait.hasRoomComing()) {
                  throw NO_CAPACITY.because(
                      "the job cannot grow that much: on top of what it has, it " + wait.reason());
                }
                return wait == null;
              }));
    } finally {
      ledger.atomically(() -> planner.growth.remove(key));
    }
  }

  private Plan commit(Plan plan) {
    plan.preemptions().forEach(this::preempt);
    for (Job job : planner.pending()) {
      Wait wait = plan.waits().get(job.id());
      if (wait == null || isAboutToStart(job, wait)) {
        continue;
      }
      // Only its first start must be at once: a retry waits like any job.
      if (job.spec().queues()
          || job.attempts().stream().anyMatch(attempt -> attempt.startedAt() != null)) {
        lifecycle.queue(job.id());
      } else {
        lifecycle.fail(job.id(), refusal(job, wait));
      }
    }
    plan.starts().stream()
        .limit(MOST_STARTS)
        .forEach(start ->
            ledger
                .findLiveJob(start.job())
                .filter(quotas::mayStart)
                .map(job -> job.isArray() ? ledger.arrays().nextTask(job) : job)
                .ifPresent(job -> startOrFail(job, start, plan)));
    return plan;
  }

  /**
   * A warm member goes in a moment. A preempted job takes longer, so its successor queues if it
   * may.
   */
  private static boolean isAboutToStart(Job job, Wait wait) {
    return wait.cause() == Cause.EVICTION
        || (wait.cause() == Cause.PREEMPTION && !job.terms().mayQueue());
  }

  private void preempt(Plan.Preemption preemption) {
    Attempt victim = ledger.get(preemption.holder());
    if (victim.role() == Role.MEMBER) {
      claims.evict(victim.id(), preemption.forJob());
      return;
    }
    Span grace =
        new Span(
            Collections.min(
                List.of(victim.spec().graceOrDefault().duration(), Limits.LONGEST_GRACE)));
    try {
      stopper.fence(
          victim.id(), grace, Reason.PREEMPTED.outcome("it made room for " + preemption.forJob()));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void startOrFail(Job job, Plan.Start start, Plan plan) {
    try {
      start(job, start, plan);
    } catch (BerthException e) {
      // The ledger's disk may recover, and the job keeps its place meanwhile.
      if (e.kind() == UNAVAILABLE) {
        throw e;
      }
      lifecycle.fail(job.id(), BerthException.describe(e));
    }
  }

  private Job start(Job job, Plan.Start start, Plan plan) {
    Claim claim = job.terms().claim();
    Resources share = start.share();
    Attempt member = start.member() == null ? null : ledger.get(start.member());
    if (claim != null && member == null) {
      Resources template = claim.template();
      member =
          begin(
                  claims.newMemberFor(job),
                  template,
                  gpus.choose(template.gpus(), plan.spareGpus()),
                  null)
              .latest()
              .orElseThrow();
      share = share.minus(template);
    }
    return begin(
        job,
        share,
        start.gpus().isEmpty() ? gpus.choose(share.gpus(), plan.spareGpus()) : start.gpus(),
        member);
  }

  private Job begin(Job job, Resources share, List<String> granted, @Nullable Attempt member) {
    Allocation allocation = Allocation.of(ledger.now(), share, granted);
    Allocation.GpuPart part = inventories.gpuRequests().partFor(job.spec(), granted);
    return lifecycle.begin(job, part == null ? allocation : allocation.sharing(part), member);
  }

  private static String refusal(Job job, Wait wait) {
    return (job.role() == Role.MEMBER ? "a member " : "the job does not fit now: it ")
        + wait.reason();
  }
}
