package dev.berth.gpu;

import dev.berth.ledger.Allocation;
import dev.berth.ledger.Attempt;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.Role;
import dev.berth.model.Outcome.Reason;
import dev.berth.model.Resources;
import dev.berth.model.Span;
import dev.berth.step.ProcessTree;
import dev.berth.step.ProcessTrees;
import dev.berth.step.Step;
import java.io.IOException;
import java.time.Duration;
import java.util.List;

/**
 * Has the driver confirm the GPUs that the scheduler gave an attempt, and at the end returns its
 * share.
 */
public final class AllocationStep implements Step {
  static final String NAME = "allocation";

  private static final Duration FIRST_PATIENCE = Duration.ofSeconds(1);

  private final GpuInventory inventory;
  private final ProcessTrees trees;
  private final Ledger ledger;

  public AllocationStep(GpuInventory inventory, ProcessTrees trees, Ledger ledger) {

    this.inventory = inventory;
    this.trees = trees;
    this.ledger = ledger;
  }

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public List<String> needs() {
    return List.of();
  }

  @Override
  public boolean serves(Role role) {
    return true;
  }

  @Override
  public boolean onlyNotes(Attempt attempt) {
    return attempt.heldGpus().isEmpty();
  }

  @Override
  public void apply(Attempt attempt) throws IOException, InterruptedException {
    String id = attempt.id();
    for (Duration patience = FIRST_PATIENCE;
        !inventory.grants().confirm(ledger.get(id), patience);
        patience = patience.multipliedBy(2)) {
      // One of them is silent, or someone outside Berth has it. It is in quarantine now.
      if (!inventory.grants().replaceDoubted(id)) {
        ledger
            .lifecycle()
            .fence(id, Span.ZERO, Reason.PREEMPTED.outcome("its GPU turned out to be in use"));
        throw new IOException("no other GPU is free");
      }
    }
  }

  @Override
  public void undo(Attempt attempt) throws IOException, InterruptedException {
    if (!trees.of(attempt.id()).isEmpty(ProcessTree.Part.JOB)) {
      throw new IOException("the survivors' CPU and memory stay counted");
    }
    ledger.note(attempt.id(), now -> now.withAllocation(Allocation::releasing));
    inventory.takeBack(attempt, true);
  }

  /** No one saw what it did while no worker ran, so its idle time starts again. */
  @Override
  public void recover(Attempt attempt) {
    ledger.note(
        attempt.id(),
        now ->
            now.gpuUse() == null
                ? now
                : now.withGpuUse(now.gpuUse().withIdleness(null, 0)).with(Attempt.IDLE_STOP, null));
  }

  @Override
  public boolean holds(Attempt attempt) {
    return !attempt.heldGpus().isEmpty() || !attempt.allocation().reserved().equals(Resources.NONE);
  }
}
