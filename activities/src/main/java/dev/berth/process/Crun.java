package dev.berth.process;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berth.linux.Descriptor;
import dev.berth.linux.Identity;
import dev.berth.model.Words;
import dev.berth.sandbox.Sandboxes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** crun's command lines for one container, whose state it keeps in that container's sandbox. */
record Crun(Path program, Path sandbox) {
  /** Each sandbox has a runtime root of its own, so one name serves every container. */
  static final String ID = "job";

  /**
   * crun runs a protected copy of itself. Given no usable directory it makes the copy in memory;
   * given /tmp it mounts there for a moment, on the host, where a kill would leak the mount.
   */
  static final Map<String, String> VARIABLES = Map.of("_LIBCONTAINER_STATEDIR", "/dev/null");

  private static final Path UNIFIED_CONTROLLERS =
      Path.of("/sys/fs/cgroup/unified/cgroup.controllers");

  /** Has crun keep its state in memory, where its files cost the least to make and delete. */
  void keepStateIn(Path directory) throws IOException {
    Files.createSymbolicLink(root(), Sandboxes.createFor(Identity.ROOT, directory));
  }

  List<String> command(String... arguments) {
    // With no log of its own, the runtime would warn into the job's stderr.
    return Stream.concat(
            Stream.of(
                program.toString(),
                "--cgroup-manager=disabled",
                "--root=" + root(),
                "--log=" + log()),
            Stream.of(arguments))
        .toList();
  }

  /**
   * crun refuses to create a container on a hybrid machine whose v2 hierarchy offers any
   * controller, even when it manages no cgroups, and most offer hugetlb or misc. These words give
   * it a mount namespace where the list is empty.
   */
  static List<String> hidingUnusedControllers() throws IOException {
    String hide = "mount --no-mtab --bind /dev/null \"$0\" && exec \"$@\"";
    return !Files.exists(UNIFIED_CONTROLLERS) || Files.readString(UNIFIED_CONTROLLERS).isEmpty()
        ? List.of()
        : List.of(
            "unshare",
            "--mount",
            "--propagation=slave",
            "sh",
            "-c",
            hide,
            UNIFIED_CONTROLLERS.toString());
  }

  /**
   * Lets a created container run. This is all that "crun start" does where there are no hooks to
   * run after it, and saves starting crun. Returns false if no container waits at that pipe.
   */
  boolean release() throws IOException {
    Path pipe = root().resolve(ID).resolve("exec.fifo");
    try (Descriptor waiting = Descriptor.toPipe(pipe).orElse(null)) {
      return waiting != null
          && waiting.write(new byte[1], false, () -> false)
          && Files.deleteIfExists(pipe);
    }
  }

  /** Why it failed: the last line of its log, or else what it printed. */
  String complaint(String output) throws IOException {
    String logged = Files.exists(log()) ? new String(Files.readAllBytes(log()), UTF_8).strip() : "";
    String last = logged.substring(logged.lastIndexOf('\n') + 1).replaceFirst("^\\S+Z: ", "");
    return Words.printable(last.isEmpty() ? output.strip() : last);
  }

  private Path root() {
    return sandbox.resolve("runtime");
  }

  private Path log() {
    return sandbox.resolve("runtime.log");
  }
}
