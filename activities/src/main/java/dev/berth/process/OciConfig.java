package dev.berth.process;

import static java.util.Comparator.comparingInt;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;

import dev.berth.ledger.Attempt;
import dev.berth.ledger.Edits;
import dev.berth.linux.Device;
import dev.berth.model.Json;
import dev.berth.model.Size;
import dev.berth.model.Spec;
import dev.berth.sandbox.IdMap;
import dev.berth.sandbox.RootInImage;
import dev.berth.sandbox.Sandboxes;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The {@code config.json} that tells the runtime what to build. */
final class OciConfig {
  private static final Path ROOT = Path.of("/");
  private static final List<String> MASKED =
      List.of("/proc/kcore", "/proc/keys", "/proc/timer_list", "/sys/firmware");
  private static final List<String> READ_ONLY =
      List.of("/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger");

  private final Attempt attempt;
  private final Toolbox toolbox;
  private final Sandboxes sandboxes;
  private final Edits edits;

  OciConfig(Attempt attempt, Toolbox toolbox, Sandboxes sandboxes) {
    this.sandboxes = sandboxes;
    this.attempt = attempt;
    this.toolbox = toolbox;
    edits = attempt.allEdits();
  }

  byte[] json(Path rootfs, List<Edits.Bind> cgroups, Path runtimeState) {
    List<String> namespaces = new ArrayList<>(List.of("pid", "mount", "ipc"));
    if (attempt.spec().network() == Spec.Network.NONE) {
      namespaces.add("network");
    }
    Map<String, Object> linux =
        new HashMap<>(
            Map.of(
                "namespaces", namespaces.stream().map(type -> Map.of("type", type)).toList(),
                // The host's mounts, autofs among them, reach the job; none goes the other way.
                "rootfsPropagation", "rslave",
                "devices", devices(),
                "maskedPaths",
                    Stream.concat(
                            MASKED.stream(),
                            Stream.of(sandboxes.state().toString(), runtimeState.toString()))
                        .toList(),
                "readonlyPaths", READ_ONLY));
    if (isFiltered()) {
      linux.put("seccomp", Seccomp.filter(attempt.has(IdMap.KEY)));
    }
    return Json.bytes(
        Map.of(
            "ociVersion",
            "1.0.2",
            "root",
            Map.of("path", rootfs.toString()),
            "process",
            process(),
            "mounts",
            mounts(cgroups),
            "hooks",
            hooks(),
            "linux",
            linux));
  }

  /**
   * A user's job on the host's files can do what that user could, Apptainer included. Root's could
   * use a user namespace to mount its cgroup writable.
   */
  private boolean isFiltered() {
    return attempt.spec().image() != null
        || attempt.admission().user().isRoot()
        || attempt.isShared();
  }

  private Map<String, Object> process() {
    Spec spec = attempt.spec();
    // The runtime creates its directory if it is missing, which is right only in an image.
    boolean mayCreate =
        spec.image() != null && spec.workdir() != null && !spec.isInVolume(spec.workdir());
    OciProcess process = new OciProcess(attempt, attempt);
    return process.describe(
        toolbox.commandLine(attempt, spec, true),
        process.startingEnvironment(spec),
        mayCreate ? requireNonNull(spec.workdir()) : "/",
        spec.terminal());
  }

  private Map<String, List<Map<String, Object>>> hooks() {
    return edits.hooks().stream()
        .collect(
            groupingBy(
                Edits.RuntimeHook::stage,
                Collectors.mapping(
                    hook -> Map.of("path", hook.path(), "args", hook.args(), "env", hook.env()),
                    Collectors.toList())));
  }

  private List<Map<String, Object>> devices() {
    return edits.devices().stream()
        .map(device ->
            Map.<String, Object>of(
                "path", device.path(),
                "type", device.type(),
                "major", device.major(),
                "minor", device.minor(),
                "fileMode", 0b110_110_110))
        .toList();
  }

  private List<OciMount> mounts(List<Edits.Bind> cgroups) {
    List<Edits.Bind> binds = new ArrayList<>(edits.binds());
    binds.add(toolbox.bind());
    if (attempt.has(IdMap.KEY)) {
      binds.add(RootInImage.bind(attempt, sandboxes));
    }
    Path fuse = Path.of(Device.FUSE.path());
    if (!isFiltered() && Files.exists(fuse)) {
      binds.add(Edits.Bind.recursive(fuse, fuse));
    }
    List<OciMount> mounts = new ArrayList<>(binds.stream().map(OciMount::of).toList());
    // Without a size, tmpfs allows half the machine's memory, and the job's limit still applies.
    Size shm = attempt.spec().shmSize();
    mounts.addAll(
        List.of(
            OciMount.fresh("/proc", "proc", "nosuid,nodev,noexec"),
            // The kernel will not mount the host network's sysfs over itself.
            attempt.spec().network() == Spec.Network.NONE
                ? OciMount.fresh("/sys", "sysfs", "nosuid,nodev,noexec,ro")
                : OciMount.of(Edits.Bind.readOnly(Path.of("/sys"), Path.of("/sys"))),
            OciMount.fresh("/dev", "tmpfs", "nosuid,mode=755,size=1m"),
            OciMount.fresh(
                "/dev/pts", "devpts", "nosuid,noexec,newinstance,ptmxmode=0666,mode=0620"),
            OciMount.fresh("/dev/mqueue", "mqueue", "nosuid,nodev,noexec"),
            OciMount.fresh(
                "/dev/shm",
                "tmpfs",
                "nosuid,nodev,mode=1777" + (shm == null ? "" : ",size=" + shm.bytes())),
            OciMount.fresh("/sys/fs/cgroup", "tmpfs", "nosuid,nodev,noexec,ro,mode=755")));
    cgroups.forEach(bind -> mounts.add(OciMount.of(bind)));
    mounts.sort(comparingInt(OciMount::depth));
    if (binds.stream().noneMatch(bind -> bind.target().equals("/"))) {
      mounts.addAll(0, hostsFiles(cgroups.isEmpty() ? "/sys" : "/sys/fs/cgroup"));
    }
    return mounts;
  }

  /**
   * The host's mounts, less its cgroups and /dev. Covering them is not enough: a JVM takes the
   * first cgroup mount that mountinfo lists, hidden or not. A second copy leaves out what is marked
   * unbindable in the first, and an entry with no type only sets that mark.
   */
  private static List<OciMount> hostsFiles(String cgroups) {
    return List.of(
        OciMount.fresh("/", "tmpfs", "size=4k"),
        OciMount.of(Edits.Bind.recursive(ROOT, Path.of("/host"))),
        OciMount.fresh("/host" + cgroups, "", "unbindable"),
        OciMount.fresh("/host/dev", "", "unbindable"),
        OciMount.of(Edits.Bind.recursive(Sandboxes.BUILDING_SITE.resolve("host"), ROOT)));
  }

  /** One entry of "mounts". */
  record OciMount(String destination, String type, String source, List<String> options) {
    static OciMount of(Edits.Bind bind) {
      return new OciMount(bind.target(), bind.type(), bind.source(), bind.options());
    }

    static OciMount fresh(String destination, String type, String options) {
      return new OciMount(destination, type, type, List.of(options.split(",")));
    }

    int depth() {
      return Path.of(destination).getNameCount();
    }
  }
}
