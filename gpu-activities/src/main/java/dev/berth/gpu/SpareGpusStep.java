package dev.berth.gpu;

import dev.berth.ledger.Attempt;
import dev.berth.ledger.Edits;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.Role;
import dev.berth.model.GpuCount;
import dev.berth.model.Spec;
import dev.berth.step.TracelessStep;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * Gives a member the device nodes and driver files of every GPU, since a claim may bring any of
 * them. It opens none: that is up to the device rules. They end with the container's namespace.
 */
public final class SpareGpusStep implements TracelessStep {
  private final GpuInventory inventory;
  private final InfiniBand infiniBand;
  private final Ledger ledger;

  public SpareGpusStep(GpuInventory inventory, InfiniBand infiniBand, Ledger ledger) {
    this.inventory = inventory;
    this.infiniBand = infiniBand;
    this.ledger = ledger;
  }

  @Override
  public String name() {
    return "spare-gpus";
  }

  @Override
  public List<String> needs() {
    return List.of();
  }

  @Override
  public boolean serves(Role role) {
    return role == Role.MEMBER && inventory.size() > 0;
  }

  @Override
  public void apply(Attempt attempt) throws IOException {
    Spec withAll = attempt.spec().toBuilder().gpus(GpuCount.ALL).build();
    Edits all =
        new Edits(List.of(), infiniBand.devicesFor(withAll), Map.of())
            .and(inventory.driver().edits(inventory.grantable(), withAll));
    Map<String, String> env = new TreeMap<>(all.env());
    env.remove("CUDA_VISIBLE_DEVICES");
    ledger.note(
        attempt.id(),
        now ->
            now.withEdits(
                name(), new Edits(all.binds(), all.devices(), env, all.hooks(), all.groups())));
  }
}
