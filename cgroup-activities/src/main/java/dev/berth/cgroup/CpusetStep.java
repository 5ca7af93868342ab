package dev.berth.cgroup;

import dev.berth.ledger.Attempt;
import dev.berth.model.Ranges;
import dev.berth.model.Spec;
import dev.berth.step.TracelessStep;
import java.io.IOException;
import java.util.BitSet;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Pins a job to the CPUs and memory nodes that it asks for. The cpuset is part of the container's
 * tree, and goes with it.
 */
public final class CpusetStep implements TracelessStep {
  private final Cgroups cgroups;
  private final Function<Attempt, BitSet> nearGpus;

  /** {@code nearGpus} gives the CPUs near a container's GPUs, or none if that is not known. */
  public CpusetStep(Cgroups cgroups, Function<Attempt, BitSet> nearGpus) {
    this.nearGpus = nearGpus;
    this.cgroups = cgroups;
  }

  @Override
  public String name() {
    return "cpuset";
  }

  @Override
  public List<String> needs() {
    return List.of("cgroup");
  }

  @Override
  public boolean appliesTo(Spec spec) {
    return spec.pinsCpus();
  }

  @Override
  public void apply(Attempt attempt) throws IOException {
    Hierarchy hierarchy = cgroups.require("cpuset");
    Cgroup job = hierarchy.createJob(cgroups.of(attempt.id()).job(hierarchy), List.of("cpuset"));
    String cpus = attempt.spec().cpusetCpus();
    if (Spec.NEAR_GPUS.equals(cpus)) {
      BitSet near = nearGpus.apply(attempt);
      near.and(Ranges.parse(usable(hierarchy, job, "cpus")));
      cpus = near.isEmpty() ? null : Ranges.format(near);
    }
    pin(hierarchy, job, "cpus", cpus);
    pin(hierarchy, job, "mems", attempt.spec().cpusetMems());
    hierarchy.create(cgroups.of(attempt.id()).entered(hierarchy));
  }

  private static String usable(Hierarchy hierarchy, Cgroup job, String kind) throws IOException {
    return job.parent().read(hierarchy.dialect.effectiveCpuset(kind));
  }

  private static void pin(Hierarchy hierarchy, Cgroup job, String kind, @Nullable String asked)
      throws IOException {
    if (asked == null) {
      return;
    }
    String usable = usable(hierarchy, job, kind);
    BitSet lacking = Ranges.parse(asked);
    lacking.andNot(Ranges.parse(usable));
    // v2 would silently use whatever part of the list it can.
    if (!lacking.isEmpty()) {
      throw new IOException(
          "cpuset " + kind + " " + Ranges.format(lacking) + ": the node has only " + usable);
    }
    job.write("cpuset." + kind, Ranges.format(Ranges.parse(asked)));
  }
}
