package dev.berth.cgroup;

import dev.berth.linux.Device;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** cgroup v2: one hierarchy. */
final class V2 implements Dialect {
  @Override
  public String entrance() {
    return "cgroup.procs";
  }

  @Override
  public String threadsFile() {
    return "cgroup.threads";
  }

  @Override
  public boolean isEmpty(Cgroup cgroup) throws IOException {
    // cgroup.procs omits a process whose leader has exited while another thread is stuck.
    return cgroup.number("cgroup.events", "populated").orElse(0L) == 0;
  }

  @Override
  public boolean killAtOnce(Cgroup cgroup) throws IOException {
    cgroup.writeIfPresent("cgroup.kill", 1);
    return cgroup.has("cgroup.kill");
  }

  @Override
  public void freeze(Cgroup cgroup, boolean frozen) throws IOException {
    cgroup.writeIfPresent("cgroup.freeze", frozen ? 1 : 0);
  }

  @Override
  public boolean isFrozen(Cgroup cgroup) throws IOException {
    return cgroup.number("cgroup.events", "frozen").orElse(0L) == 1;
  }

  @Override
  public void limitCpu(Cgroup cgroup, long quotaMicros) throws IOException {
    cgroup.write("cpu.max", quotaMicros + " " + CPU_PERIOD_MICROS);
  }

  @Override
  public void limitMemory(Cgroup cgroup, long bytes) throws IOException {
    cgroup.write(memoryLimitFile(), bytes);
    cgroup.writeIfPresent("memory.swap.max", 0);
  }

  @Override
  public void limitMemoryOfAll(Cgroup parent, long bytes) throws IOException {
    parent.write(memoryLimitFile(), bytes);
  }

  @Override
  public void killAsOne(Cgroup cgroup) throws IOException {
    cgroup.write("memory.oom.group", 1);
  }

  @Override
  public void unlimitCpu(Cgroup cgroup) throws IOException {
    cgroup.write("cpu.max", "max");
  }

  @Override
  public void unlimitMemory(Cgroup cgroup) throws IOException {
    cgroup.write(memoryLimitFile(), "max");
    cgroup.writeIfPresent("memory.swap.max", "max");
  }

  @Override
  public void allowOnly(Cgroup cgroup, List<Device> devices, boolean anyNode) throws IOException {
    DeviceProgram.attach(cgroup, devices, anyNode);
  }

  @Override
  public String effectiveCpuset(String kind) {
    return "cpuset." + kind + ".effective";
  }

  @Override
  public Optional<Double> cpuSeconds(Cgroup cgroup) throws IOException {
    return cgroup.number("cpu.stat", "usage_usec").map(micros -> micros / 1e6);
  }

  @Override
  public Optional<Long> peakMemory(Cgroup cgroup) throws IOException {
    return cgroup.number("memory.peak");
  }

  @Override
  public Optional<Long> memoryInUse(Cgroup cgroup) throws IOException {
    long cache =
        cgroup.number("memory.stat", "active_file").orElse(0L)
            + cgroup.number("memory.stat", "inactive_file").orElse(0L);
    return cgroup.number("memory.current").map(all -> Math.max(0, all - cache));
  }

  @Override
  public long memoryHeld(Cgroup cgroup) throws IOException {
    return cgroup.sum(
        "memory.stat",
        Set.of(
            "active_anon",
            "inactive_anon",
            "unevictable",
            "slab_unreclaimable",
            "pagetables",
            "kernel_stack",
            "sock"));
  }

  @Override
  public boolean reachedMemoryLimit(Cgroup cgroup) throws IOException {
    return cgroup.number("memory.events", "oom").orElse(0L) > 0;
  }

  @Override
  public String memoryLimitFile() {
    return "memory.max";
  }

  @Override
  public long outOfMemoryKills(Cgroup cgroup) throws IOException {
    return cgroup.number("memory.events", "oom_kill").orElse(0L);
  }

  @Override
  public long dyingMemoryCgroups(Cgroup mount) throws IOException {
    return mount.number("cgroup.stat", "nr_dying_descendants").orElse(0L);
  }

  @Override
  public String reclaimScript() {
    return "read -r bytes <\"$0/memory.current\" && echo $bytes >\"$0/memory.reclaim\"";
  }
}
