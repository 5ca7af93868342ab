package dev.berth.model;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonPropertyOrder;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A job as its node sees it. What differs between attempts is that of the latest.
 *
 * @param waiting why it is queued, or what its launch is busy with
 * @param gpus every GPU that it was granted
 * @param withheldGpus those of them that are quarantined, each with the reason
 * @param stoppedBy the user or workflow that asked for its end
 * @param advice what an operator can do about a stuck container
 * @param remedy a command for that, which root can paste on its node
 * @param attempt the number of the latest attempt, or of the one that it waits for
 * @param request what was asked for, with the variables' values left empty. In lists and workflows'
 *     results it has no command, variables, parameters or script. Null from an older node.
 * @param array set for an array
 * @param taskOf for a task, its array's id
 * @param idleSince set while it uses none of its GPUs
 * @param idleStopAt when it will be stopped, unless it uses them or no job waits for them any more
 */
@JsonIgnoreProperties(ignoreUnknown = true)
// The Temporal UI shows only the first lines of a result.
@JsonPropertyOrder({"id", "name", "user", "state", "outcome"})
public record Status(
    String id,
    @Nullable String name,
    String node,
    State state,
    String user,
    @Nullable PoolUse pool,
    List<String> command,
    @Nullable String waiting,
    List<String> gpus,
    boolean simulatedGpus,
    Map<String, String> withheldGpus,
    @Nullable Integer pid,
    Instant createdAt,
    @Nullable Instant startedAt,
    @Nullable Instant stoppingAt,
    @Nullable Instant goneAt,
    @Nullable Outcome outcome,
    @Nullable String stoppedBy,
    Usage usage,
    List<StepStatus> steps,
    List<Survivor> survivors,
    @Nullable String advice,
    @Nullable String remedy,
    int attempt,
    List<AttemptStatus> earlierAttempts,
    @JsonIgnoreProperties(ignoreUnknown = true) @Nullable Spec request,
    @Nullable ArrayStatus array,
    @Nullable String taskOf,
    @Nullable Instant idleSince,
    @Nullable Instant idleStopAt) {

  public Status {
    // A status in a history from an earlier release has neither field.
    attempt = Math.max(1, attempt);
    earlierAttempts = earlierAttempts == null ? List.of() : earlierAttempts;
  }

  /** Follows "it", as in "it has not used its GPUs for 2h". */
  public Optional<String> idleReport(Instant now) {
    return Optional.ofNullable(idleSince)
        .map(since ->
            "has not used its "
                + (gpus.size() == 1 ? "GPU" : "GPUs")
                + " for "
                + Span.between(since, now)
                + (idleStopAt == null
                    ? ""
                    : ", and is stopped in "
                        + Span.between(now, idleStopAt)
                        + " unless it does, since another job waits"));
  }

  /** What is stuck and why, a line for each thing. */
  public List<String> stuckReport() {
    List<String> lines = new ArrayList<>();
    lines.add(
        id
            + " is stuck; its destroy began "
            + Span.between(requireNonNullElse(stoppingAt, createdAt), Instant.now())
            + " ago");
    survivors.forEach(survivor -> lines.add("survivor: " + survivor.summary()));
    withheldGpus.forEach((uuid, why) -> lines.add("quarantined: " + uuid + ", " + why));
    for (StepStatus step : survivors.isEmpty() ? steps : List.<StepStatus>of()) {
      if (!step.undone() && step.error() != null) {
        lines.add("retrying: " + step.name() + ", " + step.error());
      }
    }
    if (advice != null) {
      lines.add(advice);
    }
    if (remedy != null) {
      lines.add("as root on " + node + ": " + remedy);
    }
    return lines;
  }
}
