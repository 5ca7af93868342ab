package dev.berth.scheduler;

import static java.util.Objects.requireNonNull;

import dev.berth.model.Resources;
import dev.berth.scheduler.ClusterPlan.Placement;
import dev.berth.scheduler.Wait.Cause;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;

/**
 * One walk down the queue, for one node or many. Jobs are taken in {@link Order}, and each is
 * placed if it fits. One that does not fit gets a {@link Reservation} if a node is left that has
 * none, which later jobs may use only if they cannot delay it.
 */
final class Pass {
  /** Whom the plan is for, which decides how it words a wait. */
  enum Scope {
    NODE,
    CLUSTER
  }

  final List<Node> nodes = new ArrayList<>();
  final List<Placement> placements = new ArrayList<>();
  final Map<String, Wait> waits = new HashMap<>();
  private final Scope scope;
  private final Placing placing;
  private final Reserving reserving;

  /**
   * The waits of jobs that got no room since a node last changed, by {@link Request#shape}. A later
   * job of the same shape gets the same wait.
   */
  private final Map<Request, Wait> refused = new HashMap<>();

  /** The GPUs that count against a user's limit, on all nodes. Counted when they are asked for. */
  private final Map<Integer, Integer> gpusByUser = new HashMap<>();

  private Pass(
      Scope scope,
      Instant now,
      List<Request> jobs,
      SortedMap<String, Inventory> inventories,
      Policy policy) {
    this.scope = scope;
    inventories.forEach((name, inventory) -> nodes.add(new Node(name, inventory, now, policy)));
    Set<String> lastReserved = new HashSet<>();
    jobs.forEach(job -> lastReserved.addAll(job.where().reserved()));
    placing = new Placing(lastReserved, () -> new Demand(jobs, inventories.values()));
    reserving = new Reserving(policy, lastReserved);
  }

  static Pass over(
      Scope scope,
      Instant now,
      List<Request> jobs,
      SortedMap<String, Inventory> inventories,
      Policy policy) {
    Pass pass = new Pass(scope, now, jobs, inventories, policy);
    Order.visit(jobs, inventories.values(), policy, pass::consider);
    return pass;
  }

  /** Returns whether the job was given room. */
  private boolean consider(Request job) {
    if (job.blockedBy() != null) {
      keepWaiting(job, Wait.of(Cause.BLOCKED, job.asks(), Resources.NONE, job.blockedBy()));
      return false;
    }
    Wait known = refused.isEmpty() ? null : refused.get(job.shape());
    if (known != null) {
      keepWaiting(job, known);
      return false;
    }
    int allowance = allowanceOf(job);
    List<Fit> fits = new ArrayList<>(nodes.size());
    List<Fit> possible = new ArrayList<>();
    for (Node node : nodes) {
      if (job.where().allows(node.name)) {
        Fit fit = node.fit(job, allowance);
        fits.add(fit);
        if (fit.isPossible()) {
          possible.add(fit);
        }
      }
    }
    boolean hasRoom = possible.size() >= job.where().nodes();
    if (hasRoom && !job.placeholder()) {
      place(job, placing.choose(job, possible));
      return true;
    }
    Wait wait = hasRoom ? Wait.of(Cause.PLACEHOLDER, job.asks()) : explain(job, fits);
    keepWaiting(job, setAside(job, fits, wait));
    return false;
  }

  /** How many more GPUs the job's user may hold. */
  private int allowanceOf(Request job) {
    if (job.userGpus() == null || !job.reserves()) {
      return Integer.MAX_VALUE;
    }
    int held =
        gpusByUser.computeIfAbsent(
            job.user(), user -> nodes.stream().mapToInt(node -> node.room.gpusOf(user)).sum());
    return Math.max(0, job.userGpus() - held);
  }

  private void place(Request job, List<Fit> fits) {
    boolean atOnce = true;
    for (Fit fit : fits) {
      atOnce &= fit.node().place(job, fit);
    }
    refused.clear();
    gpusByUser.clear();
    placements.add(
        new Placement(job.id(), fits.stream().map(fit -> fit.node().name).toList(), atOnce));
    // A cluster hands the job to its node at once. It is there that it waits.
    if (!atOnce && scope == Scope.NODE) {
      boolean isAJobLeaving = fits.getFirst().node().room.isAJobLeaving();
      keepWaiting(job, Wait.of(isAJobLeaving ? Cause.PREEMPTION : Cause.EVICTION, job.asks()));
    }
  }

  private Wait explain(Request job, List<Fit> fits) {
    return scope == Scope.NODE && fits.size() == job.where().nodes()
        ? fits.getFirst().node().explain(job, fits.getFirst())
        : Shortfall.explain(job, fits);
  }

  /** Sets aside what it can for a job that waits, and returns the wait with its time. */
  private Wait setAside(Request job, List<Fit> fits, Wait wait) {
    List<Node> reserved = job.reserves() ? reserving.reserve(job, fits) : List.of();
    if (!reserved.isEmpty()) {
      refused.clear();
      return wait.until(requireNonNull(reserved.getFirst().reservation()).time);
    } else if (job.reserves() && !job.choice().isAny() && keepGpus(job, fits)) {
      refused.clear();
    } else if (nodes.size() > 1) {
      // With only one node, trying the job there is faster than this cache.
      refused.put(job.shape(), wait);
    }
    return wait;
  }

  /**
   * Holds back the free ones among the particular GPUs that a job needs. Otherwise later jobs would
   * take each of them while it waited for the rest.
   */
  private static boolean keepGpus(Request job, List<Fit> fits) {
    List<Fit> keeping =
        fits.stream()
            .filter(fit -> !fit.named().isEmpty() && fit.node().mayKeepGpusFor(job, fit))
            .limit(job.where().nodes())
            .toList();
    keeping.forEach(fit -> fit.node().room.keep(fit.named()));
    return !keeping.isEmpty();
  }

  /** An array's place and reason are those of its first task that waits. */
  private void keepWaiting(Request job, Wait wait) {
    waits.putIfAbsent(job.id(), wait.at(waits.size() + 1));
  }
}
