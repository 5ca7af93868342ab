package dev.berth.model;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What any member may know of a job or an array that runs or waits.
 *
 * @param request what it, or each of its tasks, reserves
 * @param gpuMemory set if its one GPU is only a share
 * @param tasks for an array, how many have yet to start; each that runs has an entry of its own
 * @param endsAt when its time limit is reached
 * @param idleSince set while it uses none of its GPUs
 * @param expectedStart if every job runs for its time limit and no other arrives
 * @param reason why it waits
 */
@JsonIgnoreProperties(ignoreUnknown = true)
public record QueueEntry(
    String id,
    @Nullable String name,
    String user,
    State state,
    String node,
    Spec.Priority priority,
    Resources request,
    @Nullable Size gpuMemory,
    @Nullable Span timeout,
    @Nullable Integer tasks,
    Instant createdAt,
    @Nullable Instant startedAt,
    @Nullable Instant endsAt,
    @Nullable Instant idleSince,
    @Nullable Instant expectedStart,
    @Nullable String reason) {

  /**
   * For an entry of the cluster's queue, which has no node yet: its status, as far as that is
   * known.
   */
  public Status asStatus(@Nullable String taskOf) {
    Spec asked =
        Spec.builder()
            .gpus(gpuMemory != null || request.gpus() == 0 ? null : new GpuCount(request.gpus()))
            .gpuMemory(gpuMemory)
            .cpus(request.milliCpus() == 0 ? null : request.milliCpus() / 1000.0)
            .memory(request.memoryBytes() == 0 ? null : new Size(request.memoryBytes()))
            .timeout(timeout)
            .priority(priority == Spec.Priority.NORMAL ? null : priority)
            .build();
    return new UnplacedJob(id, user, name, /* command= */ List.of(), asked, createdAt)
        .queued(reason, taskOf);
  }
}
