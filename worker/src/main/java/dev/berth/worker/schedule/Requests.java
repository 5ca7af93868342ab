package dev.berth.worker.schedule;

import dev.berth.model.Resources;
import dev.berth.model.Spec;
import dev.berth.scheduler.GpuChoice;
import dev.berth.scheduler.Priority;
import dev.berth.scheduler.Request;
import java.time.Duration;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A spec in the scheduler's terms. */
public final class Requests {
  private Requests() {}

  /** For a job that no node has yet, and so any of whose GPUs will do. */
  public static Request of(String id, int user, Spec spec, Resources asks) {
    return of(id, user, spec, asks, priorityOf(spec), spec.pool(), Set.of());
  }

  /** {@code gpus} names the only ones that will do, and is empty if any will. */
  static Request of(
      String id,
      int user,
      Spec spec,
      Resources asks,
      Priority priority,
      @Nullable String pool,
      Set<String> gpus) {
    Duration timeLimit = spec.timeout() == null ? null : spec.timeout().duration();
    long shareBytes = spec.gpuMemory() == null ? 0 : spec.gpuMemory().bytes();
    return Request.of(id, user, priority, asks, timeLimit, spec.graceOrDefault().duration(), pool)
        .choosing(new GpuChoice(gpus, shareBytes));
  }

  public static Priority priorityOf(Spec spec) {
    return switch (spec.priorityOrNormal()) {
      case LOW -> Priority.LOW;
      case NORMAL -> Priority.NORMAL;
      case HIGH -> Priority.HIGH;
    };
  }
}
