package dev.berth.model;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Makes the {@link Status} of a job or an array that no node has, and so none can report. */
public final class UnplacedJob {
  private final String id;
  private final String user;
  private final @Nullable String name;
  private final List<String> command;
  private final Spec request;
  private final Instant createdAt;

  public UnplacedJob(
      String id,
      String user,
      @Nullable String name,
      List<String> command,
      Spec request,
      Instant createdAt) {
    this.id = id;
    this.user = user;
    this.name = name;
    this.command = command;
    this.request = request;
    this.createdAt = createdAt;
  }

  public Status queued(@Nullable String reason, @Nullable String taskOf) {
    return status(State.QUEUED, reason, taskOf, null, null, null, 0);
  }

  public Status gone(Instant at, Outcome outcome, @Nullable ArrayStatus array, double gpuSeconds) {
    return status(State.GONE, null, null, at, outcome, array, gpuSeconds);
  }

  private Status status(
      State state,
      @Nullable String waiting,
      @Nullable String taskOf,
      @Nullable Instant goneAt,
      @Nullable Outcome outcome,
      @Nullable ArrayStatus array,
      double gpuSeconds) {
    return new Status(
        id,
        name,
        /* node= */ "",
        state,
        user,
        /* pool= */ null,
        command,
        waiting,
        /* gpus= */ List.of(),
        /* simulatedGpus= */ false,
        /* withheldGpus= */ Map.of(),
        /* pid= */ null,
        createdAt,
        /* startedAt= */ null,
        /* stoppingAt= */ null,
        goneAt,
        outcome,
        /* stoppedBy= */ null,
        new Usage(null, null, gpuSeconds, null, null),
        /* steps= */ List.of(),
        /* survivors= */ List.of(),
        /* advice= */ null,
        /* remedy= */ null,
        /* attempt= */ 1,
        /* earlierAttempts= */ List.of(),
        request,
        array,
        taskOf,
        /* idleSince= */ null,
        /* idleStopAt= */ null);
  }
}
