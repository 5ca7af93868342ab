package dev.berth.gpu;

import static dev.berth.model.BerthException.Kind.INVALID;
import static dev.berth.model.Words.quote;
import static java.util.Objects.requireNonNull;

import dev.berth.linux.Device;
import dev.berth.linux.Directories;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * The device nodes that the site gives every job with an NVIDIA GPU, such as an IMEX channel or
 * {@code /dev/gdrdrv}.
 *
 * @param patterns paths under {@code /dev}, which may end in {@code *}
 */
public record SharedDevices(List<String> patterns) {
  public SharedDevices {
    for (String pattern : patterns) {
      if (!pattern.matches("/dev(/\\w[\\w.:-]*)+\\*?")) {
        throw INVALID.because(
            quote(pattern) + " is not a path under /dev, with or without a * at its end");
      }
      if (DeviceFiles.belongsToOneGpu(pattern)) {
        throw INVALID.because(quote(pattern) + " belongs to one GPU, and cannot be shared");
      }
    }
  }

  /** Those that exist now. {@code dev} is the host's /dev, or stands for it. */
  List<Device> find(Path dev) {
    return patterns.stream().flatMap(pattern -> matches(dev, pattern).stream()).toList();
  }

  List<String> missing(Path dev) {
    return patterns.stream().filter(pattern -> matches(dev, pattern).isEmpty()).toList();
  }

  private static List<Device> matches(Path dev, String pattern) {
    Path path = dev.resolve(pattern.substring("/dev/".length()));
    List<Device> devices = new ArrayList<>();
    try {
      List<Path> nodes =
          pattern.endsWith("*")
              ? Directories.list(requireNonNull(path.getParent()))
              : List.of(path);
      for (Path node : nodes) {
        String inside = DeviceFiles.inside(dev, node);
        if (inside.startsWith(pattern.replace("*", ""))
            && !DeviceFiles.belongsToOneGpu(inside)
            && Files.exists(node)
            && !Files.isDirectory(node)) {
          devices.add(DeviceFiles.at(dev, node));
        }
      }
      return List.copyOf(devices);
    } catch (IOException notADevice) {
      return List.of();
    }
  }
}
