package dev.berth.cgroup;

import dev.berth.ledger.Attempt;
import dev.berth.model.Spec;
import dev.berth.step.ProcessTree;
import dev.berth.step.Step;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.function.LongSupplier;

/**
 * Evicts a finished job's page cache, which would keep its memory cgroup alive in the kernel. The
 * next job may want that cache, so this happens only while dying cgroups are piling up.
 */
public final class ReclaimStep implements Step {
  public static final long TOO_MANY_DYING = 5000;

  private final Cgroups cgroups;
  private final LongSupplier dying;

  public ReclaimStep(Cgroups cgroups, LongSupplier dying) {
    this.cgroups = cgroups;
    this.dying = dying;
  }

  @Override
  public String name() {
    return "reclaim";
  }

  @Override
  public List<String> needs() {
    return List.of("cgroup");
  }

  @Override
  public boolean appliesTo(Spec spec) {
    return dying.getAsLong() >= TOO_MANY_DYING;
  }

  @Override
  public void apply(Attempt attempt) {
    // There is nothing to evict yet.
  }

  @Override
  public void undo(Attempt attempt) throws IOException, InterruptedException {
    ContainerCgroups tree = cgroups.of(attempt.id());
    Hierarchy memory = cgroups.require("memory");
    if (tree.job(memory).exists() && tree.isEmpty(ProcessTree.Part.JOB)) {
      // In a child, since dirty pages may be bound for a dead mount. Falling short is no failure.
      tree.runHelper(
          List.of("sh", "-c", memory.dialect.reclaimScript(), tree.job(memory).path().toString()),
          Map.of());
    }
  }

  @Override
  public boolean holds(Attempt attempt) {
    return false;
  }

  @Override
  public int undoAttempts() {
    return 1;
  }
}
