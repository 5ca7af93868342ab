package dev.berth.testing;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** A machine that is easily run out of: caps on memory and task ids, and a small ext4 disk. */
public final class SmallHost {
  private static final Path CGROUPS = Path.of("/sys/fs/cgroup");

  private final String memory;
  private final int tasks;
  private final String disk;

  private Path home;

  /** The sizes are typed as for truncate(1). */
  public SmallHost(String memory, int tasks, String disk) {
    this.memory = memory;
    this.tasks = tasks;
    this.disk = disk;
  }

  void open(Path home) throws IOException, InterruptedException {
    assumeTrue(Host.hasControllers(), "this view has no memory controller");
    this.home = home;
    if (isUnified()) {
      Shell.sh("echo +memory +pids +cpu >/sys/fs/cgroup/cgroup.subtree_control");
    }
    Shell.sh("mkdir -p $1 $2", cgroup("memory"), cgroup("pids"));
    resizeMemory(memory);
    limitTasks(tasks);
    // On a real disk, since pages of a file in memory would count against whoever wrote them.
    Shell.sh(
        """
        image=$(mktemp -p /var/tmp); trap 'rm $image' EXIT
        truncate -s $2 $image; mkfs.ext4 -q -m 0 -b 4096 -N 30000 $image; mount -o loop $image $1
        """,
        home,
        disk);
  }

  public void resizeMemory(String size) throws IOException {
    Files.writeString(
        cgroup("memory").resolve(isUnified() ? "memory.max" : "memory.limit_in_bytes"), size);
  }

  public void limitTasks(int most) throws IOException {
    Files.writeString(cgroup("pids").resolve("pids.max"), Integer.toString(most));
  }

  /**
   * The words that run a command on this host. Under v2, the first worker makes the leaf "init".
   */
  List<String> entering() {
    String join =
        "for top in $0; do [ ! -d $top/init ] || top=$top/init; echo $$ >$top/cgroup.procs; done; exec \"$@\"";
    return List.of("sh", "-ec", join, cgroup("memory") + " " + cgroup("pids"));
  }

  private static Path cgroup(String controller) {
    return CGROUPS.resolve(isUnified() ? "" : controller).resolve("small-host");
  }

  void close() throws IOException, InterruptedException {
    Shell.sh("umount $1; find /sys/fs/cgroup -depth -type d -path '*/small-host*' -delete", home);
  }

  private static boolean isUnified() {
    return Files.exists(CGROUPS.resolve("cgroup.controllers"));
  }
}
