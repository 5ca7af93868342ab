package dev.berth.machines;

import static dev.berth.testing.Api.job;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.gpu.SimulatedGpus;
import dev.berth.linux.Libc;
import dev.berth.model.GpuStatus;
import dev.berth.sandbox.Sandboxes;
import dev.berth.testing.Host;
import dev.berth.testing.Jobs;
import dev.berth.testing.OnHost;
import dev.berth.testing.Shell;
import dev.berth.testing.TestNode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Nodes that simulate GPUs on one machine. */
@OnHost
final class SimulatedGpusIT {
  private static final long LOOP_CTL_ADD = 0x4C80;
  private static final long LOOP_CTL_REMOVE = 0x4C81;

  private final int number = new Random().nextInt(1 << 24);

  @Test
  void nodesWhoseTagsHaveOneHashShareNoDevice() throws Exception {
    TestNode first = open("%06xAa".formatted(number));
    String id = first.api().launch(job(Jobs.usingGpus("sleep 3600"), "gpus", 1)).id();
    List<String> own = devices(first);
    TestNode second = open("%06xBB".formatted(number));
    List<String> others = devices(second);
    second.close();
    try {
      assertThat(others).doesNotContainAnyElementsOf(own).noneMatch(SimulatedGpusIT::exists);
      assertThat(own).allMatch(SimulatedGpusIT::exists);
      assertThat(first.api().gpus()).extracting(GpuStatus::owner).containsExactly(id, null);
    } finally {
      first.close();
    }
    assertThat(own).noneMatch(SimulatedGpusIT::exists);
  }

  @Tag(OnHost.LONG)
  @Test
  void aRestartedWorkerKeepsItsJobsDevicesAndThoseThatItWasMaking() throws Exception {
    TestNode node = open("%08x".formatted(number));
    node.api().launch(job(Jobs.usingGpus("sleep 3600"), "gpus", 1));
    List<String> own = devices(node);
    node.killWorker();
    // The job's device has no claim, and the other's is as a crash after LOOP_CTL_ADD leaves it.
    Shell.sh(
        "rm $1; whole=$(readlink $2); ln -sfn ${whole%_*} $2",
        claimOn(own.get(0)), claimOn(own.get(1)));

    node.start();

    List<String> found = devices(node);
    node.close();
    assertThat(found).isEqualTo(own).noneMatch(SimulatedGpusIT::exists);
  }

  @Test
  void takesNoDeviceThatAnotherHasMadeUnderANumberThatItOnceHad() throws Exception {
    String tag = "%08x".formatted(number);
    Sandboxes home = new Sandboxes(Host.newDirectory());
    List<String> before = devices(new SimulatedGpus(tag, home, 2));
    control(LOOP_CTL_REMOVE, before.get(0));
    control(LOOP_CTL_ADD, before.get(0));

    SimulatedGpus restarted = new SimulatedGpus(tag, home, 2);
    SimulatedGpus twin = new SimulatedGpus(tag, new Sandboxes(Host.newDirectory()), 17);
    restarted.retire();
    twin.retire();

    control(LOOP_CTL_REMOVE, before.get(0));
    assertThat(devices(restarted)).doesNotContain(before.get(0)).endsWith(before.get(1));
    assertThat(devices(twin)).doesNotContainAnyElementsOf(devices(restarted));
  }

  private static void control(long request, String device) {
    int control = Libc.open("/dev/loop-control", Libc.O_RDWR | Libc.O_CLOEXEC);
    try {
      Libc.ioctl(control, request, Long.parseLong(device.replace("/dev/loop", "")));
    } finally {
      Libc.close(control);
    }
  }

  private static String claimOn(String device) {
    return device.replace("/dev/loop", "/dev/berth-loops/");
  }

  private static List<String> devices(SimulatedGpus driver) {
    return driver.gpus().stream().map(gpu -> gpu.devicePaths().get(0)).toList();
  }

  private static TestNode open(String tag) throws Exception {
    Path home = Host.newDirectory();
    Files.writeString(Files.createDirectory(home.resolve("state")).resolve("tag"), tag);
    return new TestNode("--simulate-gpus=2", "--temporal=memory").in(home).open();
  }

  private static List<String> devices(TestNode node) throws Exception {
    return node.api().gpus().stream().map(gpu -> gpu.devices().get(0)).toList();
  }

  private static boolean exists(String device) {
    return Files.exists(Path.of(device.replace("/dev/", "/sys/block/")));
  }
}
