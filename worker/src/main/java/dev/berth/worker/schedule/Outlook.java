package dev.berth.worker.schedule;

import static java.util.Comparator.comparingInt;
import static java.util.Comparator.comparingLong;
import static java.util.stream.Collectors.toSet;

import dev.berth.gpu.GpuRequests;
import dev.berth.ledger.Attempt;
import dev.berth.ledger.Fence;
import dev.berth.ledger.Job;
import dev.berth.ledger.JobState;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.Moment;
import dev.berth.ledger.Role;
import dev.berth.model.QueueEntry;
import dev.berth.model.Span;
import dev.berth.model.State;
import dev.berth.model.TaskId;
import dev.berth.scheduler.Forecast;
import dev.berth.scheduler.Inventory;
import dev.berth.scheduler.Plan;
import dev.berth.scheduler.Request;
import dev.berth.scheduler.Wait;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The queue as everyone may see it. It is made under the ledger's lock, and read after. */
final class Outlook {
  /** Only so many of the first jobs are given an expected start. */
  private static final int MOST_FORECAST = 500;

  private final String node;
  private final Inventories inventories;
  private final GpuRequests.Supply supply;
  private final Plan plan;
  private final Set<String> starting;
  private final Moment now;
  private final Inventory inventory;
  private final List<Job> jobs;
  private final Map<String, Attempt> claims = new HashMap<>();

  Outlook(String node, Ledger ledger, Inventories inventories, Plan plan) {
    this.node = node;
    this.inventories = inventories;
    supply = inventories.gpuRequests().supply();
    this.plan = plan;
    starting = plan.starts().stream().map(Plan.Start::job).collect(toSet());
    now = ledger.now();
    inventory = inventories.at(now, Set.of());
    jobs = List.copyOf(ledger.jobs());
    for (Attempt attempt : ledger.live()) {
      if (attempt.claim() != null && attempt.claim().member() != null) {
        claims.put(attempt.claim().member(), attempt);
      }
    }
  }

  /** Those that run, oldest first, and then those that wait, in the scheduler's order. */
  List<QueueEntry> entries(int mostWaiting) {
    Comparator<Job> byAge = comparingLong(Job::serial).thenComparing(Job::id);
    List<Job> running =
        jobs.stream().filter(job -> job.active().isPresent()).sorted(byAge).toList();
    List<Job> waiting =
        jobs.stream()
            .filter(job ->
                job.active().isEmpty() && (job.tasks() == null || job.tasks().remaining() > 0))
            .filter(this::hasPlace)
            .sorted(comparingInt(this::place).thenComparing(byAge))
            .limit(mostWaiting)
            .toList();
    Map<String, Instant> starts =
        Forecast.of(
            now.time(),
            waiting.stream().limit(MOST_FORECAST).sorted(byAge).map(this::forForecast).toList(),
            running.stream().map(this::run).toList(),
            inventory,
            inventories.policy());
    return Stream.concat(running.stream(), waiting.stream())
        .filter(job -> job.role() != Role.MEMBER)
        .map(job -> entry(job, job.active().isPresent() ? null : starts.get(job.id())))
        .toList();
  }

  /** A plan of the front of a long queue leaves out the jobs behind it. */
  private boolean hasPlace(Job job) {
    return !job.awaitsRoom() || plan.waits().containsKey(job.id()) || starting.contains(job.id());
  }

  /** Jobs that wait for something other than their turn come last. */
  private int place(Job job) {
    Wait wait = plan.waits().get(job.id());
    if (wait == null) {
      return job.awaitsRoom() ? 0 : Integer.MAX_VALUE;
    }
    return wait.rank();
  }

  private Forecast.Entry forForecast(Job job) {
    TaskId task = job.terms().task();
    Request request = inventories.request(job, supply);
    return new Forecast.Entry(
        job.phase() instanceof JobState.Pulling ? request.blockedBy("pulls") : request,
        job.isArray() ? job.id() : task == null ? null : task.array(),
        job.isArray() ? inventories.capOf(job) : 1,
        job.phase() instanceof JobState.Blocked blocked ? blocked.all() : List.of());
  }

  /** A claimed member comes free with its claim. */
  private Forecast.Run run(Job job) {
    Attempt attempt = job.active().orElseThrow();
    return new Forecast.Run(
        forForecast(job), attempt.id(), endOf(claims.getOrDefault(attempt.id(), attempt)));
  }

  private @Nullable Instant endOf(Attempt attempt) {
    Fence fence = attempt.fence();
    Span limit = attempt.spec().timeout();
    if (fence != null) {
      return attempt.state() == State.STUCK
          ? null
          : now.time().plus(fence.graceEndsAt().since(now));
    }
    return limit == null
        ? null
        : now.time().plus(attempt.deadline().map(end -> end.since(now)).orElse(limit.duration()));
  }

  private QueueEntry entry(Job job, @Nullable Instant expectedStart) {
    Attempt attempt = job.active().orElse(null);
    Moment started = attempt == null ? null : attempt.startedAt();
    return new QueueEntry(
        job.id(),
        job.spec().name(),
        job.admission().user().name(),
        job.state(),
        node,
        job.spec().priorityOrNormal(),
        inventories.askedBy(job, supply.all()),
        job.spec().gpuMemory(),
        job.spec().timeout(),
        job.tasks() == null ? null : job.tasks().remaining(),
        job.admission().at(),
        started == null ? null : started.time(),
        attempt == null ? null : endOf(attempt),
        attempt == null ? null : attempt.idleSince().map(Moment::time).orElse(null),
        expectedStart,
        attempt == null ? reason(job) : null);
  }

  private String reason(Job job) {
    Wait wait = plan.waits().get(job.id());
    return switch (job.phase()) {
      case JobState.Blocked blocked -> blocked.reason();
      case JobState.Pulling _ -> "pulls its image";
      default -> wait == null ? "is next" : wait.reason();
    };
  }
}
