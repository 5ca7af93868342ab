package dev.berth.gpu;

import dev.berth.linux.Device;
import java.io.IOException;
import java.nio.file.Path;

/** Device nodes under a directory that is the host's /dev, or stands for it. */
final class DeviceFiles {
  private DeviceFiles() {}

  /** Where a job sees a node. */
  static String inside(Path dev, Path node) {
    return "/dev/" + dev.relativize(node);
  }

  static Device at(Path dev, Path node) throws IOException {
    Device host = Device.at(node);
    return new Device(inside(dev, node), host.type(), host.major(), host.minor());
  }

  /** Whether a path, as a job sees it, opens one NVIDIA GPU or slice. */
  static boolean belongsToOneGpu(String path) {
    return path.matches("/dev/(nvidia|nvidia-caps/nvidia-cap)\\d+");
  }
}
