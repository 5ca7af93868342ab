package dev.berth.cgroup;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * Finds a place for Berth's root under cgroup v2, where a cgroup can hand on its controllers only
 * if it holds no process. The worker's own cgroup holds at least the worker.
 */
final class UnifiedParent {
  private static final String LEAF = "init";
  private static final int MOST_ROUNDS = 100;

  private UnifiedParent() {}

  /**
   * The nearest cgroup at or above {@code own} that can hand on controllers. Jobs must not escape a
   * limit, so the search ends at one. There, or at the top of a container, the processes are moved
   * into a leaf, under the same limits as before.
   */
  static String above(MountedHierarchy hierarchy, String own) throws IOException {
    Path path = Path.of(own);
    if (!offersControllers(hierarchy.at(hierarchy.mount().root()))) {
      return own;
    }
    while (!path.equals(Path.of(hierarchy.mount().root()))) {
      Cgroup cgroup = hierarchy.at(path.toString());
      if (hasLimit(cgroup) || (offersControllers(cgroup) && processes(cgroup).isEmpty())) {
        break;
      }
      path = requireNonNull(path.getParent());
    }
    Cgroup parent = hierarchy.at(path.toString());
    // The machine's true root, which has no type, may do both.
    for (int round = 0;
        round < MOST_ROUNDS && parent.has("cgroup.type") && !processes(parent).isEmpty();
        round++) {
      moveToLeaf(parent);
    }
    return path.toString();
  }

  private static void moveToLeaf(Cgroup cgroup) throws IOException {
    Files.createDirectories(cgroup.child(LEAF).path());
    for (String pid : processes(cgroup)) {
      try {
        cgroup.child(LEAF).write("cgroup.procs", pid);
      } catch (IOException ended) {
        // If it is still there, the next round finds it.
      }
    }
  }

  private static boolean offersControllers(Cgroup cgroup) throws IOException {
    return List.of(cgroup.read("cgroup.controllers").split(" "))
        .containsAll(List.of("memory", "pids"));
  }

  private static boolean hasLimit(Cgroup cgroup) throws IOException {
    for (String file : List.of("memory.max", "memory.high", "pids.max", "cpu.max")) {
      if (cgroup.read(file).matches("\\d.*")) {
        return true;
      }
    }
    return !cgroup.read("cpuset.cpus").isEmpty();
  }

  private static List<String> processes(Cgroup cgroup) throws IOException {
    return cgroup.read("cgroup.procs").lines().toList();
  }
}
