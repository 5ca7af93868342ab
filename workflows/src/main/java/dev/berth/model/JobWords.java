package dev.berth.model;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A job as people read it, in the same words on the command line and in the dashboard. */
public final class JobWords {
  private JobWords() {}

  /** Its fields by their headings, less those that have nothing to say. */
  public static Map<String, Object> facts(Status job) {
    Usage usage = job.usage();
    ArrayStatus tasks = job.array();
    Map<String, @Nullable Object> facts = new LinkedHashMap<>();
    facts.put("Id", job.id());
    facts.put("Name", job.name());
    facts.put("Node", job.node().isEmpty() ? null : job.node());
    facts.put("User", job.user());
    facts.put("Pool", job.pool() == null ? null : job.pool().name());
    facts.put("Member", job.pool() == null ? null : job.pool().member());
    facts.put("Command", job.command().isEmpty() ? null : Words.forShell(job.command()));
    facts.put("State", job.state() + (job.waiting() == null ? "" : ": it " + job.waiting()));
    facts.put("Outcome", job.outcome() == null ? null : job.outcome().summary());
    facts.put("Idle", job.idleReport(Instant.now()).map(report -> "it " + report).orElse(null));
    facts.put("Array", job.taskOf());
    facts.put("Tasks", tasks == null ? null : tasks.summary());
    facts.put("Failed tasks", tasks == null || tasks.failed() == 0 ? null : tasks.failedIndices());
    facts.put("Stopped by", job.stoppedBy());
    facts.put("Attempt", job.attempt() == 1 ? null : job.attempt());
    facts.put("Pid", job.pid());
    facts.put(
        "GPUs",
        job.gpus().isEmpty()
            ? null
            : String.join(", ", job.gpus()) + (job.simulatedGpus() ? " (simulated)" : ""));
    facts.put("Created", local(job.createdAt()));
    facts.put("Started", local(job.startedAt()));
    facts.put("Gone", local(job.goneAt()));
    facts.put("CPU time", usage.cpuSeconds() == null ? null : seconds(usage.cpuSeconds()));
    facts.put(
        "Peak memory",
        usage.peakMemoryBytes() == null ? null : new Size(usage.peakMemoryBytes()).rounded());
    facts.put(
        "Peak GPU memory",
        usage.peakGpuMemoryBytes() == null ? null : new Size(usage.peakGpuMemoryBytes()).rounded());
    facts.put(
        "GPU utilization",
        usage.gpuUtilizationPercent() == null
            ? null
            : Math.round(usage.gpuUtilizationPercent()) + "% on average");
    facts.put("GPU time", usage.gpuSeconds() == 0 ? null : seconds(usage.gpuSeconds()));
    facts.values().removeIf(Objects::isNull);
    return facts;
  }

  /** By the spec's own field names, less those that are among the {@link #facts}. */
  public static Map<String, Object> request(Status job) {
    Spec request = requireNonNullElse(job.request(), Spec.reference(job.id()));
    Map<String, Object> fields = request.fields();
    fields.keySet().removeAll(List.of("id", "name", "command"));
    fields.replace("env", String.join(" ", request.env().keySet()));
    fields.replace(
        "ulimits",
        request.ulimits().entrySet().stream().map(Object::toString).collect(joining(" ")));
    fields.replace(
        "script",
        Words.count(String.valueOf(request.script()).lines().count(), "line")
            + "; 'berth inspect --json' shows it");
    fields.replaceAll((_, value) ->
        value instanceof Map || value instanceof List
            ? new String(Json.bytes(value), UTF_8)
            : value);
    return fields;
  }

  /** What it has, or else what it, or each of its tasks, asks for. */
  public static @Nullable String resources(Status job) {
    Spec request = requireNonNullElse(job.request(), Spec.reference(job.id()));
    boolean granted = job.array() == null && !job.gpus().isEmpty();
    boolean wantsAll = !granted && GpuCount.ALL.equals(request.gpus());
    Resources asked = Resources.askedBy(request, 0);
    String text =
        Stream.of(
                wantsAll ? "all GPUs" : "",
                asked
                    .withGpus(granted ? job.gpus().size() : wantsAll ? 0 : asked.gpus())
                    .summary(request.gpuMemory())
                    .replaceFirst("GPUs?", job.simulatedGpus() ? "simulated $0" : "$0"),
                request.priorityOrNormal() == Spec.Priority.NORMAL
                    ? ""
                    : request.priority() + " priority")
            .filter(part -> !part.isEmpty())
            .collect(joining(", "));
    return text.isEmpty() ? null : text;
  }

  /** Its state, or for a job that is gone how it ended, as in "succeeded". */
  public static String state(Status job) {
    Outcome outcome = job.outcome();
    return job.state() != State.GONE || outcome == null ? job.state().toString() : outcome.word();
  }

  /** How long it has run or ran, and its limit. */
  public static String time(Status job) {
    Span limit = job.request() == null || job.array() != null ? null : job.request().timeout();
    Instant end = requireNonNullElse(job.goneAt(), Instant.now());
    return (job.startedAt() == null ? "-" : Span.between(job.startedAt(), end).toString())
        + (limit == null ? "" : " of " + limit);
  }

  public static String note(Status job) {
    if (job.array() != null) {
      boolean explains = job.state() == State.QUEUED && job.waiting() != null;
      return job.array().summary() + (explains ? "; it " + job.waiting() : "");
    } else if (job.outcome() != null) {
      return job.outcome().summary();
    }
    PoolUse pool = job.pool();
    return requireNonNullElse(
        job.idleReport(Instant.now()).orElse(job.waiting()),
        pool != null && job.id().equals(pool.member()) ? "warm in pool " + pool.name() : "");
  }

  private static @Nullable OffsetDateTime local(@Nullable Instant instant) {
    return instant == null ? null : Times.local(instant);
  }

  /** As in 0.04s, 12.4s or 3m20s. */
  private static String seconds(double seconds) {
    return seconds < 60
        ? String.format(Locale.ROOT, seconds < 1 ? "%.2fs" : "%.1fs", seconds)
        : Span.seconds(Math.round(seconds)).toString();
  }
}
