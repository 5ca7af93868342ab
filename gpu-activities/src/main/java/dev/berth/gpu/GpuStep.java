package dev.berth.gpu;

import static java.util.stream.Collectors.joining;

import dev.berth.cgroup.Cgroups;
import dev.berth.cgroup.ContainerCgroups;
import dev.berth.ledger.Attempt;
import dev.berth.ledger.Edits;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.Role;
import dev.berth.model.Size;
import dev.berth.step.ProcessTree;
import dev.berth.step.Step;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** Opens a job's GPUs to it, and at the end gets them back, whether or not the job has died. */
public final class GpuStep implements Step {

  /**
   * Other runtimes' lists of visible devices. One from the caller would count the host's GPUs, not
   * the job's.
   */
  private static final List<String> OTHER_MASKS =
      List.of(
          "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK");

  private final GpuInventory inventory;
  private final InfiniBand infiniBand;
  private final Cgroups cgroups;
  private final Ledger ledger;

  public GpuStep(GpuInventory inventory, InfiniBand infiniBand, Cgroups cgroups, Ledger ledger) {
    this.inventory = inventory;
    this.infiniBand = infiniBand;
    this.cgroups = cgroups;
    this.ledger = ledger;
  }

  @Override
  public String name() {
    return "gpu";
  }

  @Override
  public List<String> needs() {
    return List.of("allocation", "cgroup");
  }

  @Override
  public boolean serves(Role role) {
    return true;
  }

  @Override
  public boolean onlyNotes(Attempt attempt) {
    return attempt.usableGpus().isEmpty() && !infiniBand.isOpenTo(attempt.spec());
  }

  @Override
  public void apply(Attempt attempt) throws IOException {
    List<String> uuids = attempt.usableGpus();
    List<Gpu> gpus = inventory.find(uuids);
    if (gpus.size() < uuids.size()) {
      throw new IOException("the driver no longer lists all of " + uuids);
    }
    if (!inventory.workTogether(gpus)) {
      throw new IOException(
          "CUDA cannot use a MIG slice together with another GPU, and too few whole GPUs are free");
    }
    Edits needed =
        gpus.isEmpty() ? Edits.of(List.of()) : inventory.driver().edits(gpus, attempt.spec());
    Map<String, String> env = new TreeMap<>();
    env.put("BERTH_GPU_UUIDS", gpus.stream().map(Gpu::uuid).collect(joining(",")));
    env.put(
        "BERTH_GPU_DEVICES",
        gpus.stream().flatMap(gpu -> gpu.devicePaths().stream()).distinct().collect(joining(",")));
    String numbers =
        IntStream.range(0, gpus.size()).mapToObj(Integer::toString).collect(joining(","));
    env.put("CUDA_VISIBLE_DEVICES", numbers);
    OTHER_MASKS.stream()
        .filter(attempt.spec().env()::containsKey)
        .forEach(mask -> env.put(mask, numbers));
    Size share = attempt.spec().gpuMemory();
    if (share != null) {
      env.put("BERTH_GPU_MEMORY", Long.toString(share.bytes()));
      inventory.noteCap(
          cgroups
              .of(attempt.id())
              .unifiedJob()
              .filter(cgroup -> inventory.driver().limitMemory(gpus.getFirst(), cgroup, share))
              .isPresent());
    }
    Edits edits = new Edits(List.of(), infiniBand.devicesFor(attempt.spec()), env).and(needed);
    ledger.note(attempt.id(), now -> now.withEdits(name(), edits));
    if (!edits.devices().isEmpty()) {
      cgroups.of(attempt.id()).limits().allowDevices(edits.devices());
    }
  }

  @Override
  public boolean needsUndo(Attempt attempt) {
    return holds(attempt);
  }

  @Override
  public void undo(Attempt attempt) throws IOException, InterruptedException {
    ContainerCgroups tree = cgroups.of(attempt.id());
    boolean empty = attempt.heldGpus().isEmpty() || tree.isEmpty(ProcessTree.Part.JOB);
    if (!empty) {
      // No survivor can then open a GPU or run again, so the driver's answer stays true.
      tree.limits().allowDevices(List.of());
      tree.kill(ProcessTree.Part.JOB);
    }
    inventory.takeBack(attempt, empty);
  }

  @Override
  public boolean holds(Attempt attempt) {
    return !attempt.heldGpus().isEmpty();
  }
}
