package dev.berth.cgroup;

import static dev.berth.model.BerthException.Kind.CONFLICT;

import dev.berth.ledger.Counters;
import dev.berth.linux.Device;
import dev.berth.model.Outcome;
import dev.berth.model.Outcome.Reason;
import dev.berth.model.Size;
import dev.berth.model.Spec;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The controllers of one job's leaf, each in whichever hierarchy has it. */
public final class JobLimits {
  public static final Duration SHRINKING = Duration.ofSeconds(30);

  private final Cgroups cgroups;
  private final ContainerCgroups tree;

  JobLimits(Cgroups cgroups, ContainerCgroups tree) {
    this.cgroups = cgroups;
    this.tree = tree;
  }

  public void apply(Spec spec) throws IOException {
    if (spec.cpus() != null) {
      Hierarchy cpu = cgroups.require("cpu");
      cpu.dialect.limitCpu(tree.limited(cpu), Math.round(spec.cpus() * Dialect.CPU_PERIOD_MICROS));
    }
    if (spec.memory() != null || cgroups.with("memory").isPresent()) {
      Hierarchy memory = cgroups.require("memory");
      memory.dialect.killAsOne(tree.limited(memory));
      if (spec.memory() != null) {
        memory.dialect.limitMemory(tree.limited(memory), spec.memory().bytes());
      }
    }
    if (spec.pids() != null || cgroups.with("pids").isPresent()) {
      AllJobs all = cgroups.allJobs();
      long most =
          spec.pids() == null
              ? all.tasksOfOneJob()
              : Math.min(spec.pids() + tree.ownProcesses(), all.tasks().capacity());
      tree.limited(cgroups.require("pids")).write("pids.max", most);
    }
  }

  /** Goes from one spec's CPU and memory limits to another's. A refusal changes nothing. */
  public void change(Spec from, Spec to) throws IOException, InterruptedException {
    if (to.memory() != null) {
      makeRoomFor(to.memory());
    } else if (from.memory() != null) {
      Hierarchy memory = cgroups.require("memory");
      memory.dialect.unlimitMemory(tree.limited(memory));
    }
    if (to.cpus() == null && from.cpus() != null) {
      Hierarchy cpu = cgroups.require("cpu");
      cpu.dialect.unlimitCpu(tree.limited(cpu));
    }
    apply(to);
  }

  /** From now on the job can open these and the standard devices. What is open stays open. */
  public void allowDevices(List<Device> devices) throws IOException {
    Hierarchy hierarchy = cgroups.require("devices");
    hierarchy.dialect.allowOnly(
        tree.entered(hierarchy),
        Stream.concat(Device.STANDARD.stream(), devices.stream()).toList(),
        tree.isMember());
  }

  public Optional<Long> memoryInUse() throws IOException {
    Hierarchy memory = cgroups.with("memory").orElse(cgroups.tracker());
    return memory.dialect.memoryInUse(tree.job(memory));
  }

  /** Refuses a memory limit below what is in use, and evicts file cache down to any other. */
  private void makeRoomFor(Size limit) throws IOException, InterruptedException {
    Hierarchy memory = cgroups.require("memory");
    Cgroup job = tree.limited(memory);
    long inUse = memory.dialect.memoryInUse(job).orElse(0L);
    if (inUse > limit.bytes()) {
      throw CONFLICT.because(
          "the job is using "
              + new Size(inUse).rounded()
              + ", which is more than "
              + limit.rounded());
    }
    String file = memory.dialect.memoryLimitFile();
    if (limit.bytes() < job.number(file).orElse(Long.MAX_VALUE)) {
      // In a child, since dirty pages may be bound for a dead mount.
      List<String> lower =
          List.of(
              "timeout",
              SHRINKING.toSeconds() + "s",
              "sh",
              "-c",
              "echo $1 >\"$0\"",
              job.path().resolve(file).toString(),
              Long.toString(limit.bytes()));
      if (tree.runHelper(lower, Map.of()).status() != 0) {
        throw CONFLICT.because("the job's memory cannot be brought under " + limit.rounded());
      }
    }
  }

  public Counters counters() throws IOException {
    Hierarchy cpu = cgroups.with("cpuacct").orElse(cgroups.tracker());
    Hierarchy memory = cgroups.with("memory").orElse(cgroups.tracker());
    return new Counters(
        cpu.dialect.cpuSeconds(tree.job(cpu)).orElse(null),
        memory.dialect.peakMemory(tree.job(memory)).orElse(null));
  }

  public long memoryHeld() throws IOException {
    Hierarchy memory = cgroups.with("memory").orElse(cgroups.tracker());
    return memory.dialect.memoryHeld(tree.job(memory));
  }

  public long tasksInUse() throws IOException {
    return tree.job(cgroups.with("pids").orElse(cgroups.tracker()))
        .number("pids.current")
        .orElse(0L);
  }

  /** The job's outcome, if the kernel has killed or refused it something that it may need. */
  public Optional<Outcome> exhaustion(Spec spec) throws IOException {
    if (ranOutOfMemory()) {
      Hierarchy memory = cgroups.require("memory");
      return Optional.of(
          spec.memory() != null && memory.dialect.reachedMemoryLimit(tree.limited(memory))
              ? Reason.OUT_OF_MEMORY.outcome("the job's memory limit is " + spec.memory().rounded())
              : Reason.OUT_OF_MEMORY.outcome("the machine ran out of memory"));
    }
    // A job that chose its own limit expects a fork to fail there.
    return spec.pids() == null && ranOutOfPids()
        ? Optional.of(
            Reason.OUT_OF_PIDS.outcome(
                "without --pids, a job on this node may have "
                    + cgroups.allJobs().tasksOfOneJob()
                    + " processes and threads"))
        : Optional.empty();
  }

  private boolean ranOutOfMemory() throws IOException {
    Hierarchy memory = cgroups.with("memory").orElse(cgroups.tracker());
    return memory.dialect.outOfMemoryKills(tree.entered(memory)) > 0;
  }

  /**
   * v1 counts a failed fork where it was tried, whichever limit refused it, so the peak must agree.
   */
  private boolean ranOutOfPids() throws IOException {
    Hierarchy pids = cgroups.with("pids").orElse(cgroups.tracker());
    Cgroup limited = tree.limited(pids);
    Cgroup counting = pids.isUnified() ? limited : tree.entered(pids);
    return counting.number("pids.events", "max").orElse(0L) > 0
        && limited.number("pids.peak").orElse(Long.MAX_VALUE)
            >= limited.number("pids.max").orElse(Long.MAX_VALUE);
  }
}
