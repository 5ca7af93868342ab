package dev.berth.cgroup;

import dev.berth.ledger.Attempt;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.StepKey;
import dev.berth.model.Ranges;
import dev.berth.model.Spec;
import dev.berth.step.Step;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Compacts the memory nodes of a pinned job at clean-up, so that the next one finds huge pages. */
public final class CompactionStep implements Step {
  private static final String COMPACT =
      "for node; do echo 1 >/sys/devices/system/node/node$node/compact || exit; done";

  private static final StepKey<String> NODES = new StepKey<>("compaction", String.class);

  private final Cgroups cgroups;
  private final Ledger ledger;

  public CompactionStep(Cgroups cgroups, Ledger ledger) {
    this.cgroups = cgroups;
    this.ledger = ledger;
  }

  @Override
  public String name() {
    return "compaction";
  }

  @Override
  public List<String> needs() {
    return List.of("cpuset");
  }

  @Override
  public boolean appliesTo(Spec spec) {
    return spec.pinsCpus();
  }

  /** Notes the nodes now, since a retried undo may find the cpuset gone. */
  @Override
  public void apply(Attempt attempt) throws IOException {
    Hierarchy hierarchy = cgroups.require("cpuset");
    String nodes =
        cgroups.of(attempt.id()).job(hierarchy).read(hierarchy.dialect.effectiveCpuset("mems"));
    ledger.note(attempt.id(), now -> now.with(NODES, nodes));
  }

  @Override
  public void undo(Attempt attempt) throws IOException, InterruptedException {
    String nodes = attempt.get(NODES).orElse(null);
    if (nodes != null && attempt.startedAt() != null) {
      List<String> command = new ArrayList<>(List.of("sh", "-c", COMPACT, "sh"));
      Ranges.parse(nodes).stream().forEach(node -> command.add(Integer.toString(node)));
      cgroups.of(attempt.id()).runHelper(command, Map.of()).outputOrFail("compaction");
    }
  }

  @Override
  public boolean holds(Attempt attempt) {
    return false;
  }

  @Override
  public int undoAttempts() {
    return 3;
  }
}
