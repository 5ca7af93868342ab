package dev.berth.cgroup;

/**
 * How much of the machine's memory, or of its task ids, jobs may have. The rest is for the worker,
 * Temporal and the system.
 *
 * @param capacity what all jobs together may use; past it, the job that took it is ended
 * @param limit where the kernel stops them. The room between the two lets other jobs go on
 *     meanwhile.
 */
public record Allowance(long capacity, long limit) {
  private static final long MIB = 1 << 20;

  static Allowance ofMemory(long bytes) {
    long limit = bytes - Math.min(bytes / 2, Math.min(512 * MIB + bytes / 20, 4096 * MIB));
    long headroom = Math.min(limit / 8, Math.min(64 * MIB + limit / 100, 2048 * MIB));
    // Whole mebibytes, so that a user can type the capacity.
    return new Allowance((limit - headroom) / MIB * MIB, limit / MIB * MIB);
  }

  static Allowance ofTasks(long tasks) {
    long limit = tasks - Math.min(tasks / 2, Math.max(512, tasks / 10));
    return new Allowance(limit - limit / 8, limit);
  }

  public long headroom() {
    return limit - capacity;
  }
}
