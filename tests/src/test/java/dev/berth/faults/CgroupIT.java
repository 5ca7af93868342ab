package dev.berth.faults;

import static dev.berth.testing.Api.job;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.cgroup.Cgroups;
import dev.berth.cgroup.ContainerCgroups;
import dev.berth.linux.Proc;
import dev.berth.model.Spec;
import dev.berth.model.State;
import dev.berth.model.Status;
import dev.berth.model.StepStatus;
import dev.berth.model.StepStatus.Progress;
import dev.berth.testing.Api;
import dev.berth.testing.Host;
import dev.berth.testing.OnHost;
import dev.berth.testing.Shell;
import dev.berth.testing.TestNode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** What other software, and the kernel, do to a container's cgroups and mounts. */
@OnHost
@Tag(OnHost.EVERY_VIEW)
final class CgroupIT {
  @RegisterExtension
  static final TestNode node = new TestNode("--temporal=memory", "--compact-memory=true");

  private final Api api = node.api();

  /** YARN-8648: a runtime made the container's path in every hierarchy, and no one removed it. */
  @Test
  void removesWhatOthersMadeUnderAContainerInEveryHierarchy() throws Exception {
    Status job = api.launch(job("exec sleep 3600", "id", "parent"));
    List<Path> roots = Roots.all();
    assertThat(roots).hasSameSizeAs(Roots.hierarchies());
    for (Path root : roots) {
      Files.createDirectories(root.resolve("c-parent/docker/abc"));
      Files.createDirectories(root.resolve("c-parent/job/inner/deeper"));
    }
    Path nested = Roots.tracker().resolve("c-parent/job/inner/deeper/cgroup.procs");
    Files.writeString(nested, job.pid().toString());

    assertThat(api.stop("parent", "0s").state()).isEqualTo(State.GONE);

    assertThat(roots).noneMatch(root -> Files.exists(root.resolve("c-parent")));
  }

  /** A resize, or the cleaning of a warm member, can start its helper as a destroy ends. */
  @Test
  void aHelperThatComesAfterItsContainerLeavesNoCgroup(@TempDir Path state) throws Exception {
    Cgroups cgroups = new Cgroups(state.resolve("roots"), "late-helper", null);
    ContainerCgroups tree = cgroups.of("late");
    tree.create(List.of());
    tree.removeOrFail();

    assertThat(tree.runHelper(List.of("cat", "/proc/self/cgroup"), Map.of()).output())
        .contains("/c-late/helpers/");

    assertThat(tree.exists()).isFalse();
    assertThat(cgroups.removeRootsIfUnused()).isTrue();
  }

  @Test
  void makesAVanishedParentAgain() throws Exception {
    for (Path root : Roots.all()) {
      Files.delete(root);
    }

    assertThat(api.logs(api.run(job("cat /proc/self/cgroup", "id", "orphan")).id()))
        .contains("/c-orphan/job");
    node.killWorker();
    node.start();
  }

  @Test
  void killsAPausedJob() throws Exception {
    api.launch(job("exec sleep 3600", "id", "paused"));
    if (Files.exists(Freezer.HIERARCHY)) {
      Freezer.freeze(Roots.in(Freezer.HIERARCHY).resolve("c-paused/job"));
    } else {
      Files.writeString(Roots.tracker().resolve("c-paused/job/cgroup.freeze"), "1");
    }

    Status gone = api.stop("paused", "0s");

    assertThat(gone.state()).isEqualTo(State.GONE);
    assertThat(gone.outcome().exitCode()).isEqualTo(137);
  }

  /** Slurm 3154: the cpuset was removed before its memory nodes were read for compaction. */
  @Test
  void pinsAJobAndCompactsItsMemoryNodesOrRefusesIt() throws Exception {
    String cpu =
        Proc.fields(Proc.ownPid(), "status").get("Cpus_allowed_list").replaceAll(".*\\D", "");
    Map<String, Object> pinned =
        job("grep _allowed_list /proc/self/status", "cpusetCpus", cpu, "cpusetMems", "0");
    if (!Host.hasControllers()) {
      assertThat(api.post(pinned).error().message()).contains("no cpuset cgroup controller");
      return;
    }
    long before = pagesScannedForCompaction();

    Status job = api.run(pinned);

    assertThat(api.logs(job.id()))
        .isEqualTo("Cpus_allowed_list:\t" + cpu + "\nMems_allowed_list:\t0\n");
    assertThat(job.steps())
        .extracting(StepStatus::name)
        .containsSubsequence("cgroup", "cpuset", "compaction");
    assertThat(job.steps()).allMatch(step -> step.status() == Progress.DONE);
    assertThat(pagesScannedForCompaction()).isGreaterThan(before);
    assertThat(api.post(job("true", "cpusetCpus", "1000")).error().message())
        .contains("the node has only");
  }

  @Test
  void noMountPropagatesToTheHost() throws Exception {
    Path source = Host.newDirectory();
    Path target = Host.newDirectory();
    Shell.sh("mount --make-rshared /");
    try {
      List<String> before = Host.mounts();
      List<Spec.Volume> volumes =
          List.of(
              new Spec.Volume(source.toString(), target.toString(), false),
              new Spec.Volume(source.toString(), "/berth-test-data", true));
      api.launch(job("exec sleep 3600", "volumes", volumes));
      api.launch(job("exec sleep 3600", "volumes", volumes));

      assertThat(Host.mounts()).isEqualTo(before);
    } finally {
      Shell.sh("mount --make-rprivate /");
    }
  }

  @Test
  void aMissingHostPathFailsTheLaunchByNameAndIsNotCreated() throws Exception {
    Path missing = Host.newDirectory().resolve("nfs/data");
    List<Spec.Volume> volumes = List.of(new Spec.Volume(missing.toString(), "/mnt", false));

    assertThat(api.post(job("true", "volumes", volumes)).error().message())
        .contains(missing + "': No such file");
    assertThat(missing.getParent()).doesNotExist();
    node.assertNothingLeaked();
  }

  private static long pagesScannedForCompaction() throws Exception {
    return Long.parseLong(Shell.sh("sed -n 's/^compact_migrate_scanned //p' /proc/vmstat").strip());
  }
}
