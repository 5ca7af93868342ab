package dev.berth.gpu;

import static java.util.stream.Collectors.joining;

import dev.berth.gpu.nvml.Inventory;
import dev.berth.gpu.nvml.Nvml;
import dev.berth.gpu.nvml.NvmlDevice;
import dev.berth.gpu.nvml.Usage;
import dev.berth.gpu.nvml.Xids;
import dev.berth.gpu.topology.Placement;
import dev.berth.ledger.Edits;
import dev.berth.linux.Child;
import dev.berth.linux.Proc;
import dev.berth.model.Finding;
import dev.berth.model.Size;
import dev.berth.model.Spec;
import dev.berth.model.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;

/** NVIDIA's GPUs and MIG slices, as NVML lists them. */
public final class NvidiaGpus implements GpuDriver, Maintenance {
  public static final String CDI_KIND = "nvidia.com/gpu";

  private static final Duration RESET = Duration.ofMinutes(5);

  /** What one discovery found. */
  private record Found(Inventory inventory, List<Gpu> gpus, Map<String, String> parents) {}

  private final Nvml nvml;
  private final NvidiaEdits edits;
  private final UsageRules rules;
  private final Xids xids;
  private volatile Found found;

  public NvidiaGpus(Nvml nvml, NvidiaEdits edits, List<String> ignoredPrograms, Xids xids) {
    this.nvml = nvml;
    this.edits = edits;
    this.xids = xids;
    rules = new UsageRules(ignoredPrograms);
    found = describe(nvml.discover());
  }

  @Override
  public List<Gpu> gpus() {
    return found.gpus();
  }

  @Override
  public String absence() {
    return found.inventory().problems().stream()
        .map(Inventory.Problem::reason)
        .collect(joining("; "));
  }

  @Override
  public void retryDiscovery() {
    if (gpus().isEmpty()) {
      found = describe(nvml.discover());
    }
  }

  @Override
  public Answer ask(Gpu gpu) {
    return ask(gpu, Usage.Detail.PROCESSES);
  }

  @Override
  public Answer askToGrant(Gpu gpu) {
    return ask(gpu, Usage.Detail.GRANT);
  }

  @Override
  public Reading read(Gpu gpu) {
    return nvml.usage(gpu.uuid(), Usage.Detail.LOAD) instanceof Usage.Known known
        ? new Reading(
            known.memoryUsedBytes(),
            known.utilizationPercent(),
            known.processes().stream()
                .map(one -> new ProcessLoad(one.pid(), one.memoryBytes(), one.utilizationPercent()))
                .toList())
        : Reading.NONE;
  }

  @Override
  public boolean limitMemory(Gpu gpu, Path cgroup, Size most) {
    return nvml.limitMemory(gpu.uuid(), cgroup, most.bytes());
  }

  @Override
  public void watch(BiConsumer<String, String> faults) {
    nvml.watch(xids, fault -> faults.accept(fault.uuid(), fault.reason()));
  }

  @Override
  public String parentOf(Gpu gpu) {
    return found.parents().getOrDefault(gpu.uuid(), gpu.uuid());
  }

  @Override
  public List<Gpu> choose(List<Gpu> free, int count) {
    return Placement.choose(
        free, count, (first, second) -> found.inventory().link(first.uuid(), second.uuid()));
  }

  @Override
  public Edits edits(List<Gpu> granted, Spec spec) throws IOException {
    List<NvmlDevice> devices = new ArrayList<>();
    for (Gpu gpu : granted) {
      devices.add(
          device(gpu)
              .orElseThrow(() -> new IOException("the driver no longer lists " + gpu.uuid())));
    }
    return edits.of(devices, found.inventory().devices(), spec);
  }

  @Override
  public List<Finding> findings() {
    List<Finding> findings = new ArrayList<>(edits.findings(found.inventory().devices()));
    if (!gpus().isEmpty()) {
      ProcessHandle.allProcesses()
          .map(process -> (int) process.pid())
          .filter(pid -> UsageRules.runs(pid, "nvidia-cuda-mps"))
          .forEach(pid ->
              findings.add(
                  Finding.fine(
                      "gpus",
                      Proc.describe(pid)
                          + " is an MPS daemon or server. Jobs do not use one outside their own, and it quarantines the free GPUs that it holds")));
    }
    return findings;
  }

  @Override
  public Optional<Maintenance> maintenance() {
    return Optional.of(this);
  }

  @Override
  public boolean keepsGpusOpen() {
    return true;
  }

  @Override
  public void letGo(Set<String> gpus) {
    nvml.letGo(gpus);
  }

  @Override
  public synchronized void rediscover(String gpu) throws IOException {
    try {
      found = describe(nvml.rediscover(gpu));
    } catch (IOException failure) {
      // One that never told its address cannot be looked for, and stays listed as broken.
      if (found.parents().containsValue(gpu)) {
        throw failure;
      }
    }
  }

  @Override
  public Optional<String> userOf(String gpu) throws IOException {
    for (NvmlDevice device : found.inventory().devices()) {
      // A GPU that needs a reset may not answer. Open files are then the only evidence.
      if (gpu.equals(found.parents().get(device.uuid()))
          && nvml.usage(device.uuid(), Usage.Detail.PROCESSES) instanceof Usage.Known known) {
        Answer answer =
            rules.judge(
                new Usage.Known(known.processes(), known.memoryUsedBytes(), null, null),
                device.evidence());
        if (!known.processes().isEmpty() || answer.use() == Use.MAYBE_IN_USE) {
          return Optional.of(answer.detail());
        }
      }
    }
    return opener(gpu);
  }

  @Override
  public void reset(String gpu) throws IOException, InterruptedException {
    Optional<String> opener = opener(gpu);
    if (opener.isPresent()) {
      throw new IOException(opener.get());
    }
    Path tool =
        edits
            .files()
            .tool("nvidia-smi")
            .orElseThrow(() -> new IOException("nvidia-smi is not installed"));
    Process process =
        Child.start(
            Child.builder(List.of(tool.toString(), "-r", "-i", gpu), System.getenv())
                .redirectErrorStream(true));
    Child.Result result = Child.await(process, RESET);
    if (process.isAlive()) {
      process.destroyForcibly();
      throw new IOException("nvidia-smi -r did not end within " + RESET.toMinutes() + " minutes");
    }
    if (result.status() != 0) {
      // It starts with the cause, and ends with general advice.
      throw new IOException(
          "nvidia-smi -r exited with "
              + result.status()
              + ": "
              + Words.printable(result.output().strip().lines().limit(2).collect(joining(" "))));
    }
    nvml.noteReset(gpu);
  }

  @Override
  public void close() {
    nvml.close();
  }

  private Answer ask(Gpu gpu, Usage.Detail detail) {
    return rules.judge(
        nvml.usage(gpu.uuid(), detail),
        device(gpu).map(NvmlDevice::evidence).orElse(NvmlDevice.Evidence.PROCESSES_AND_MEMORY));
  }

  private Optional<String> opener(String gpu) throws IOException {
    return nvml.openers(gpu).stream().findFirst().map(pid -> "kept open by " + Proc.describe(pid));
  }

  private Optional<NvmlDevice> device(Gpu gpu) {
    return found.inventory().devices().stream()
        .filter(device -> device.uuid().equals(gpu.uuid()))
        .findFirst();
  }

  private Found describe(Inventory inventory) {
    List<Gpu> gpus = new ArrayList<>(inventory.devices().stream().map(this::describe).toList());
    for (Inventory.Problem problem : inventory.problems()) {
      if (problem.uuid() != null) {
        gpus.add(Gpu.broken(problem.uuid(), problem.reason()));
      }
    }
    Map<String, String> parents = new HashMap<>();
    gpus.forEach(
        gpu -> nvml.parentOf(gpu.uuid()).ifPresent(parent -> parents.put(gpu.uuid(), parent)));
    return new Found(inventory, List.copyOf(gpus), parents);
  }

  private Gpu describe(NvmlDevice device) {
    return new Gpu(
        device.uuid(),
        device.model(),
        false,
        device.nodes().stream()
            .map(node -> DeviceFiles.inside(edits.dev(), node))
            .filter(path -> device.minor() < 0 || DeviceFiles.belongsToOneGpu(path))
            .toList(),
        device.memoryBytes() == 0 ? null : device.memoryBytes(),
        device.nearbyCpus(),
        null);
  }
}
