package dev.berth.cgroup;

import dev.berth.linux.Device;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/** What differs between cgroup v1 and v2. A hybrid machine speaks both, by controller. */
interface Dialect {
  int CPU_PERIOD_MICROS = 100_000;

  /** Writing 0 to this file moves a single-threaded writer in. */
  String entrance();

  String threadsFile();

  boolean isEmpty(Cgroup cgroup) throws IOException;

  /** Kills the subtree in one write, and returns false where there is no such write. */
  boolean killAtOnce(Cgroup cgroup) throws IOException;

  void freeze(Cgroup cgroup, boolean frozen) throws IOException;

  boolean isFrozen(Cgroup cgroup) throws IOException;

  void limitCpu(Cgroup cgroup, long quotaMicros) throws IOException;

  /** Limits memory and swap together. */
  void limitMemory(Cgroup cgroup, long bytes) throws IOException;

  /** Limits what all the cgroups below have in memory together. */
  void limitMemoryOfAll(Cgroup parent, long bytes) throws IOException;

  /** Has the kernel kill all of a cgroup's processes for memory if it kills one, where it can. */
  void killAsOne(Cgroup cgroup) throws IOException;

  void unlimitCpu(Cgroup cgroup) throws IOException;

  void unlimitMemory(Cgroup cgroup) throws IOException;

  /**
   * Allows exactly these devices, and never denies one of them on the way.
   *
   * @param anyNode whether the runtime may create, but not open, the nodes of others
   */
  void allowOnly(Cgroup cgroup, List<Device> devices, boolean anyNode) throws IOException;

  /** The file with the cpuset's {@code cpus} or {@code mems} that are really usable. */
  String effectiveCpuset(String kind);

  Optional<Double> cpuSeconds(Cgroup cgroup) throws IOException;

  Optional<Long> peakMemory(Cgroup cgroup) throws IOException;

  /** Without the file cache, which the kernel can take back. */
  Optional<Long> memoryInUse(Cgroup cgroup) throws IOException;

  /** What the kernel cannot take back without killing, by its statistics alone. */
  long memoryHeld(Cgroup cgroup) throws IOException;

  /** Whether the cgroup has been up against its own limit, and not only against one above it. */
  boolean reachedMemoryLimit(Cgroup cgroup) throws IOException;

  String memoryLimitFile();

  long outOfMemoryKills(Cgroup cgroup) throws IOException;

  /** Removed memory cgroups that the kernel still keeps for the pages charged to them. */
  long dyingMemoryCgroups(Cgroup mount) throws IOException;

  /** A shell command that evicts the pages charged to the cgroup at {@code $0}. */
  String reclaimScript();
}
