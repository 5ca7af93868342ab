package dev.berth.gpu;

import dev.berth.ledger.Container;
import dev.berth.ledger.Grant;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.Role;
import dev.berth.model.Resources;
import dev.berth.step.ProcessTree;
import dev.berth.step.ProcessTrees;
import dev.berth.step.Step;
import java.io.IOException;
import java.time.Duration;
import java.util.List;

/** The container's share of the node, all at once or a place in the queue. */
public final class AllocationStep implements Step {
  private static final Duration FIRST_PATIENCE = Duration.ofSeconds(1);

  private final Allocator allocator;
  private final GpuPool pool;
  private final ProcessTrees trees;
  private final Ledger ledger;

  public AllocationStep(Allocator allocator, GpuPool pool, ProcessTrees trees, Ledger ledger) {
    this.allocator = allocator;
    this.pool = pool;
    this.trees = trees;
    this.ledger = ledger;
  }

  @Override
  public String name() {
    return "allocation";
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
  public void apply(Container container) throws IOException, InterruptedException {
    String id = container.id();
    Duration patience = FIRST_PATIENCE;
    while (!pool.confirm(allocator.grant(id), patience)) {
      // One of them is silent, or someone outside Berth has it. It is quarantined, so choose again.
      ledger.grant(id, draft -> draft.grant = null);
      patience = patience.multipliedBy(2);
    }
    ledger.note(id, draft -> draft.queueTurn = null);
  }

  @Override
  public void undo(Container container) throws IOException, InterruptedException {
    if (!trees.of(container.id()).isEmpty(ProcessTree.Part.JOB)) {
      throw new IOException("the survivors' CPU and memory stay counted");
    }
    ledger.note(
        container.id(), draft -> draft.changeGrant(grant -> grant.reserving(Resources.NONE)));
    pool.takeBack(container, true);
  }

  @Override
  public boolean holds(Container container) {
    Grant grant = container.grant();
    return grant != null
        && !(grant.heldGpus().isEmpty() && grant.reserved().equals(Resources.NONE));
  }
}
