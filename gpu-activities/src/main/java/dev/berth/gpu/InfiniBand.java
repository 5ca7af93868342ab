package dev.berth.gpu;

import static dev.berth.model.BerthException.Kind.INVALID;
import static dev.berth.model.Words.quote;

import dev.berth.linux.Device;
import dev.berth.linux.Directories;
import dev.berth.model.Spec;
import dev.berth.model.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** The RDMA devices that NCCL uses. Jobs share them; those that manage the fabric stay closed. */
public record InfiniBand(Path dev, Policy policy) {
  /** Which jobs get them. */
  public enum Policy {
    GPU_JOBS,
    ALL,
    NONE;

    public static Policy parse(String text) {
      return Arrays.stream(values())
          .filter(policy -> Words.of(policy).equals(text))
          .findFirst()
          .orElseThrow(() -> INVALID.because(quote(text) + " is not gpu-jobs, all or none"));
    }
  }

  boolean isOpenTo(Spec spec) {
    return spec.network() != Spec.Network.NONE
        && (policy == Policy.ALL || (policy == Policy.GPU_JOBS && spec.wantsGpus()));
  }

  List<Device> devicesFor(Spec spec) throws IOException {
    List<Device> devices = new ArrayList<>();
    if (isOpenTo(spec)) {
      for (Path node : Directories.list(dev.resolve("infiniband"))) {
        if (node.getFileName().toString().matches("uverbs\\d+|rdma_cm")) {
          devices.add(DeviceFiles.at(dev, node));
        }
      }
    }
    return devices;
  }
}
