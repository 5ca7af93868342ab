package dev.berth.testing;

import static java.util.stream.Collectors.joining;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.berth.linux.Directories;
import dev.berth.linux.Mount;
import dev.berth.linux.Proc;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** The throwaway host that the tests run in, read from the kernel and not from Berth. */
public final class Host {
  public static final Path CHECKOUT =
      Path.of(System.getProperty("basedir", "tests")).toAbsolutePath().getParent();

  /** Where the build has assembled Berth. */
  public static final Path ASSEMBLED = CHECKOUT.resolve("tests/target/installation");

  private static final Path INSTALLATION = Path.of("/run/berth-installation");

  private Host() {}

  /** A directory that every user can write, and that goes with the host. */
  public static Path scratch() throws IOException {
    return open(Files.createDirectories(Path.of("/run/scratch")));
  }

  public static Path newDirectory() throws IOException {
    return open(Files.createTempDirectory(scratch(), "d"));
  }

  /**
   * Berth's launcher. The build assembles it once, and this shows it where every user can run it.
   */
  public static synchronized Path berth() throws IOException, InterruptedException {
    if (!Files.exists(INSTALLATION)) {
      Shell.sh("mkdir $2; mount --bind -o ro \"$1\" $2", ASSEMBLED, INSTALLATION);
    }
    return INSTALLATION.resolve("bin/berth");
  }

  /** A program on PATH. The test is skipped if there is none. */
  public static Path tool(String name) throws IOException {
    Optional<Path> found =
        Arrays.stream(System.getenv("PATH").split(":"))
            .map(directory -> Path.of(directory, name))
            .filter(Files::isExecutable)
            .findFirst();
    assumeTrue(found.isPresent(), name + " is not installed");
    return found.get().toRealPath();
  }

  /** The words that run a command as an unprivileged user. */
  public static List<String> asUser(int uid, int... groups) {
    String extra = Arrays.stream(groups).mapToObj(Integer::toString).collect(joining(","));
    return List.of(
        "setpriv",
        "--reuid=" + uid,
        "--regid=" + uid,
        groups.length == 0 ? "--clear-groups" : "--groups=" + extra);
  }

  /** Whether jobs can be given CPU, memory and pids limits in this view. */
  public static boolean hasControllers() throws IOException {
    Path unified = Path.of("/sys/fs/cgroup/cgroup.controllers");
    return !Files.exists(unified) || Files.readString(unified).contains("memory");
  }

  /** Every cgroup in every hierarchy. */
  public static Set<String> cgroups() throws IOException, InterruptedException {
    return new TreeSet<>(Shell.run("find", "/sys/fs/cgroup", "-type", "d").out().lines().toList());
  }

  /** Every process, as "PID NAME". Zombies count. */
  public static Set<String> processes() throws IOException {
    Set<String> processes = new TreeSet<>();
    for (Path entry : Directories.list(Path.of("/proc"))) {
      String pid = entry.getFileName().toString();
      String name = pid.matches("\\d+") ? Proc.read(Integer.parseInt(pid), "comm").strip() : "";
      if (!name.isEmpty()) {
        processes.add(pid + " " + name);
      }
    }
    return processes;
  }

  public static List<String> mounts() {
    return Mount.seenBy(Proc.ownPid()).stream().map(Mount::point).sorted().toList();
  }

  private static Path open(Path directory) throws IOException {
    return Files.setAttribute(directory, "unix:mode", 0b1_111_111_111);
  }
}
