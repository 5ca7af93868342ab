package dev.berth.gpu;

import static dev.berth.model.BerthException.Kind.LAUNCH_FAILED;
import static java.util.stream.Collectors.joining;

import dev.berth.gpu.cdi.Cdi;
import dev.berth.gpu.cdi.NvidiaDriverFiles;
import dev.berth.gpu.nvml.NvmlDevice;
import dev.berth.ledger.Edits;
import dev.berth.linux.Device;
import dev.berth.model.BerthException;
import dev.berth.model.Finding;
import dev.berth.model.Spec;
import dev.berth.sandbox.Sandboxes;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The devices, files and variables that a job gets with NVIDIA GPUs.
 *
 * @param dev where the nodes are that a job sees in /dev
 */
public record NvidiaEdits(Path dev, Cdi cdi, NvidiaDriverFiles files, SharedDevices shared) {
  private static final Logger log = LoggerFactory.getLogger(NvidiaEdits.class);

  /** {@code all} is every device of the machine, in the driver's order. */
  Edits of(List<NvmlDevice> granted, List<NvmlDevice> all, Spec spec) throws IOException {
    Set<Device> nodes = new LinkedHashSet<>();
    for (Path node : granted.stream().flatMap(device -> device.nodes().stream()).toList()) {
      nodes.add(DeviceFiles.at(dev, node));
    }
    nodes.addAll(shared.find(dev));
    Map<String, String> env = new TreeMap<>();
    // CUDA would otherwise hand its work to any MPS daemon of the host's, outside the job's cgroup.
    env.put("CUDA_MPS_PIPE_DIRECTORY", Sandboxes.TEMPORARY_INSIDE.toString());
    boolean wsl = granted.getFirst().minor() < 0;
    if (wsl) {
      // One node opens every GPU there, so only the numbers keep jobs apart.
      env.put("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
      env.put(
          "CUDA_VISIBLE_DEVICES",
          granted.stream()
              .map(device -> Integer.toString(all.indexOf(device)))
              .collect(joining(",")));
    }
    Edits own = new Edits(List.of(), List.copyOf(nodes), env);
    if (spec.image() == null) {
      return own;
    }
    return (wsl ? files.editsUnderWsl(spec.env()) : driverFiles(granted, spec)).and(own);
  }

  List<Finding> findings(List<NvmlDevice> all) {
    List<Finding> findings = new ArrayList<>();
    shared
        .missing(dev)
        .forEach(pattern ->
            findings.add(
                Finding.fault(
                    "gpus", "gpu-devices names " + pattern + ", which is no device here")));
    for (NvmlDevice device : all) {
      try {
        var _ = fromSpec(List.of(device));
      } catch (BerthException stale) {
        findings.add(
            Finding.fault(
                "gpus",
                BerthException.describe(stale)
                    + ". Until then, images get the driver's files without it"));
        break;
      }
    }
    return findings;
  }

  private Edits driverFiles(List<NvmlDevice> granted, Spec spec) {
    Optional<Edits> listed = Optional.empty();
    try {
      listed = fromSpec(granted);
    } catch (BerthException stale) {
      log.warn("not using the CDI spec: {}", stale.getMessage());
    }
    return listed.orElseGet(() -> files.edits(spec.env()));
  }

  /** Empty if no spec names the devices. Throws if one does, and is stale. */
  private Optional<Edits> fromSpec(List<NvmlDevice> granted) {
    List<String> names =
        granted.stream().map(device -> NvidiaGpus.CDI_KIND + "=" + device.uuid()).toList();
    if (!cdi.defines(names)) {
      return Optional.empty();
    }
    Edits listed = cdi.resolve(names);
    List<String> own =
        granted.stream()
            .flatMap(device -> device.nodes().stream())
            .map(node -> DeviceFiles.inside(dev, node))
            .toList();
    // Minor numbers can change at boot, and a spec from before would open another job's GPU.
    for (Device node : listed.devices()) {
      if (DeviceFiles.belongsToOneGpu(node.path()) && !own.contains(node.path())) {
        throw LAUNCH_FAILED.because(
            "the CDI spec is stale ("
                + node.path()
                + " is not among the nodes of "
                + names
                + "); generate it again");
      }
    }
    return Optional.of(listed);
  }
}
