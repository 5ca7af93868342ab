package dev.berth.machines;

import static dev.berth.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.gpu.nvml.StandInDriver;
import dev.berth.gpu.nvml.Usage;
import dev.berth.linux.Child;
import dev.berth.testing.Host;
import dev.berth.testing.OnHost;
import dev.berth.testing.Shell;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The bundled check for real GPUs, against stand-ins for NVML, libcuda and nvidia-smi. */
@OnHost
@Tag(OnHost.LONG)
final class GpuCheckIT {
  /** Runs a command on a machine with no Java, and with none of the tools in Berth's cache. */
  private static final String BARE =
      "for directory in /usr/lib/jvm \"$1\" \"$HOME/.cache\"; do [ ! -d $directory ] || mount -t tmpfs tmpfs $directory; done; shift; exec \"$@\"";

  @Test
  void passesWithNoJavaAndNoNetworkAndLeavesNothing() throws Exception {
    Path archive = Packages.build("gpu-check", Host.newDirectory());
    assertThat(Files.size(archive)).isLessThan(64L << 20);
    NvidiaMachine machine = new NvidiaMachine(2);
    installCuda(machine.directory);
    Set<String> cgroups = Host.cgroups();

    Shell check = Shell.start(command(Packages.unpack(archive), machine));
    Path allocated = machine.directory.resolve("allocated");
    eventually(
        Duration.ofMinutes(2),
        () -> assertThat(Files.exists(allocated) || !check.process.isAlive()).isTrue());
    assertThat(allocated).as(check.out() + check.err()).exists();
    String uuid = machine.driver.uuid(0);
    machine.driver.addProcess(uuid, Usage.Kind.COMPUTE, 4242, 2 * StandInDriver.GIB);
    // The memory comes back a second after the job has died, so a GPU freed early fails the check.
    Shell.sh("cd $1; : >noticed; flock allocated sleep 1", machine.directory);
    machine.driver.endProcesses(uuid);

    Shell.Result result = check.finish();
    assertThat(result.status()).as(result.out() + result.err()).isZero();
    assertThat(result.err()).contains("--temporal memory");
    assertThat(result.out().lines().map(line -> line.replaceAll(" +", " ")))
        .satisfiesExactly(
            line ->
                assertThat(line).startsWith("ok discovery agrees with nvidia-smi").contains(uuid),
            line -> assertThat(line).isEqualTo("ok no GPU CUDA says: no device"),
            line ->
                assertThat(line)
                    .isEqualTo(
                        "ok one GPU granted "
                            + uuid
                            + "; CUDA says: sees "
                            + uuid.substring(4)
                            + "; holding"),
            line ->
                assertThat(line)
                    .isEqualTo(
                        "ok kill nvidia-smi showed 2048MiB in use by the job, and 0MiB once the GPU was free"));
    assertThat(Host.cgroups()).isSubsetOf(cgroups);
  }

  private static ProcessBuilder command(Path bundle, NvidiaMachine machine) {
    ProcessBuilder builder =
        new ProcessBuilder(
            "unshare",
            "--mount",
            "sh",
            "-ec",
            BARE,
            "sh",
            System.getProperty("java.home"),
            bundle.resolve("check").toString());
    Map<String, String> variables = builder.environment();
    variables.keySet().retainAll(Set.of("HOME", "BERTH_CGROUP_PARENT"));
    variables.put("PATH", machine.directory + ":" + Child.PATH);
    variables.put("LD_LIBRARY_PATH", machine.directory.toString());
    variables.put("TMPDIR", machine.directory.toString());
    machine
        .settings()
        .forEach(
            (key, value) ->
                variables.put(
                    "BERTH_" + key.toUpperCase(Locale.ROOT).replace('-', '_'), value.toString()));
    return builder;
  }

  private static void installCuda(Path directory) throws IOException, InterruptedException {
    for (String name : List.of("libcuda.c", "nvidia-smi")) {
      try (InputStream source = GpuCheckIT.class.getResourceAsStream(name)) {
        Files.copy(source, directory.resolve(name));
      }
    }
    Shell.sh(
        "cd $1; chmod +x nvidia-smi; mkfifo noticed; gcc -shared -fPIC -Wall -Werror -DDIRECTORY=\\\"$1\\\" -DGPUS=2 -o libcuda.so.1 libcuda.c",
        directory);
  }
}
