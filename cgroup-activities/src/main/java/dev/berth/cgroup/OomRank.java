package dev.berth.cgroup;

import dev.berth.linux.Proc;
import dev.berth.model.Spec;

/**
 * Whose processes the kernel kills first when memory runs out. By itself it would pick the largest
 * process, which is rarely in the job that took the memory. Each rank is an {@code oom_score_adj}.
 */
public enum OomRank {
  /** The worker, and what inherits from it: Temporal, supervisors and helpers. */
  NODE(-999),
  RESERVED(-500),
  UNRESERVED(500),
  /** The unreserved job that has taken most. */
  FIRST(1000);

  final int adjustment;

  OomRank(int adjustment) {
    this.adjustment = adjustment;
  }

  public static OomRank of(Spec spec) {
    return spec.memory() == null ? UNRESERVED : RESERVED;
  }

  /** A rank below 0 needs CAP_SYS_RESOURCE, which a node inside a container may lack. */
  public void giveTo(int pid) {
    if (!Proc.adjustOomScore(pid, adjustment)) {
      Proc.adjustOomScore(pid, 0);
    }
  }
}
