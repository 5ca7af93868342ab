package dev.berth.run;

import static dev.berth.model.BerthException.Kind.NO_CAPACITY;
import static dev.berth.testing.Api.job;
import static dev.berth.testing.Eventually.eventually;
import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.linux.Device;
import dev.berth.model.GpuStatus;
import dev.berth.model.GpuStatus.Availability;
import dev.berth.model.Outcome;
import dev.berth.model.Outcome.Reason;
import dev.berth.model.State;
import dev.berth.model.Status;
import dev.berth.sandbox.Sandboxes;
import dev.berth.testing.Api;
import dev.berth.testing.Host;
import dev.berth.testing.Jobs;
import dev.berth.testing.OnHost;
import dev.berth.testing.Shell;
import dev.berth.testing.TestNode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** What a job gets, and what it cannot. */
@OnHost
@Tag(OnHost.EVERY_VIEW)
final class JobIT {
  @RegisterExtension
  static final TestNode node = new TestNode("--simulate-gpus=2", "--log-limit=8M");

  private final Api api = node.api();

  @Test
  void printsItsGpuAndExitsWithItsStatus() throws Exception {
    Shell.Result result =
        node.cli(
            "run",
            "--gpus",
            "1",
            "--",
            "sh",
            "-c",
            "echo $BERTH_GPU_UUIDS $CUDA_VISIBLE_DEVICES; exit 7");

    assertThat(result).isEqualTo(new Shell.Result(7, api.gpus().get(0).uuid() + " 0\n", ""));
  }

  @Test
  void opensOnlyTheGpusThatItWasGranted() throws Exception {
    // Nodes that the job can see and has permission for, so that only its cgroup can refuse.
    Path nodes = Host.newDirectory();
    for (int i = 0; i < 2; i++) {
      Device gpu = Device.at(Path.of(api.gpus().get(i).devices().get(0)));
      Shell.sh("mknod -m 666 $1 b $2 $3", nodes.resolve("gpu" + i), gpu.major(), gpu.minor());
    }
    String tryEach =
        "for gpu in $BERTH_GPU_DEVICES gpu0 gpu1; do (: <$gpu) 2>/dev/null && echo yes || echo no; done";

    assertThat(api.logs(api.run(job(tryEach, "gpus", 1, "workdir", nodes.toString())).id()))
        .isEqualTo("yes\nyes\nno\n");
    assertThat(
            api.logs(
                api.run(
                        job(
                            tryEach,
                            "workdir",
                            nodes.toString(),
                            "env",
                            Map.of("BERTH_GPU_DEVICES", "x")))
                    .id()))
        .isEqualTo("no\nno\n");
  }

  @Test
  void getsArgumentsEnvironmentAndDirectoryExactly() throws Exception {
    List<String> arguments =
        List.of(
            "",
            "a b",
            "--",
            "--help",
            "@berth",
            "\"q\"",
            "$HOME",
            "*",
            "é😀",
            "line\nbreak",
            "%s\\");
    Path directory = Files.createDirectory(Host.newDirectory().resolve("a é"));
    List<String> words =
        new ArrayList<>(
            List.of(
                "run",
                "-e",
                "GIVEN=a=b",
                "sh",
                "-c",
                "printf '%s|' \"$PWD\" \"$OWN\" $GIVEN $LC_ALL \"$@\"",
                "sh"));
    words.addAll(arguments);
    ProcessBuilder command =
        node.command(List.of(), words.toArray(String[]::new)).directory(directory.toFile());
    command.environment().putAll(Map.of("OWN", "ü x", "LC_ALL", "C"));

    assertThat(Shell.start(command).finish().ok())
        .isEqualTo(directory + "|ü x|a=b|C|" + String.join("|", arguments) + "|");
  }

  @Test
  void keepsBothStreamsByteForByte() throws Exception {
    byte[] noise = new byte[300_000];
    new Random(1).nextBytes(noise);
    Path file = Files.write(Host.newDirectory().resolve("noise"), noise);

    Shell run =
        node.startCli(
            "run", "--id=noise", "sh", "-c", "cat $0; head -c 9999 $0 >&2", file.toString());
    Shell.Result result = run.finish();
    Shell logs = node.startCli("logs", "noise");

    assertThat(List.of(result.status(), logs.finish().status())).containsOnly(0);
    for (Shell shown : List.of(run, logs)) {
      assertThat(shown.outBytes()).isEqualTo(noise);
      assertThat(shown.errBytes()).isEqualTo(Arrays.copyOf(noise, 9999));
    }
  }

  @Test
  void logIsCappedAndKeepsItsEnd() throws Exception {
    String id = api.run(job("seq 400000")).id();

    assertThat(new Sandboxes(node.home().resolve("state")).logBytes(id))
        .isBetween(7L << 20, 8L << 20);
    Shell.Result logs = node.cli("logs", id);
    int first = Integer.parseInt(logs.out().lines().skip(1).findFirst().orElseThrow());
    assertThat(logs.out())
        .endsWith(
            IntStream.rangeClosed(first, 400_000).mapToObj(line -> line + "\n").collect(joining()));
    assertThat(logs.err()).contains("log-limit");
  }

  @Test
  void commandThatCannotStartIsReportedOutsideItsLog() throws Exception {
    Path script =
        Files.writeString(Host.newDirectory().resolve("script"), "#!/no/such/interpreter\n");

    assertThat(node.cli("run", "--id=missing", "no-such-command"))
        .isEqualTo(
            new Shell.Result(
                127, "", "berth: cannot run 'no-such-command': No such file or directory\n"));
    assertThat(node.cli("run", "--id=denied", script.toString()).status()).isEqualTo(126);
    Shell.sh("chmod +x $1", script);
    assertThat(node.cli("run", "--id=shebang", script.toString()).status()).isEqualTo(127);
    for (String id : List.of("missing", "denied", "shebang")) {
      assertThat(api.logs(id)).isEmpty();
    }
  }

  @Test
  void limitsBiteOrAreRefused() throws Exception {
    Map<String, Object> hungry =
        job("perl -e '$x = q(x) x 100e6; sleep 60'; sleep 60", "memory", "32M");
    if (!Host.hasControllers()) {
      assertThat(api.post(hungry).error().message()).contains("no memory cgroup controller");
      return;
    }
    Status killed = api.run(hungry);
    Status throttled = api.run(job("timeout 1 sh -c 'while :; do :; done'", "cpus", 0.1));
    Status forking =
        api.run(
            job(
                "perl -e 'for (1..20) { $p = fork // last; $p or sleep 60; $n++ } print $n'",
                "pids",
                6));

    assertThat(killed.outcome().reason()).isEqualTo(Reason.OUT_OF_MEMORY);
    assertThat(killed.usage().peakMemoryBytes()).isBetween(24L << 20, 33L << 20);
    assertThat(throttled.usage().cpuSeconds()).isBetween(0.02, 0.4);
    assertThat(api.logs(forking.id())).isIn("4", "5");
  }

  @Test
  void stopSignalPassesAShellAndGraceIsKept() throws Exception {

    String id =
        api.launch(
                job(
                    "perl -e '$| = 1; $SIG{TERM} = sub { sleep 1; print qq(saved\\n); exit }; print qq(up\\n); sleep 60'; true"))
            .id();
    api.awaitOutput(id, "up");

    assertThat(api.stop(id, "30s").outcome()).isEqualTo(new Outcome(Reason.STOPPED, 143, null));
    assertThat(api.logs(id)).isEqualTo("up\nsaved\n");
  }

  @Test
  void jobThatIgnoresTheSignalIsKilledAtTheEarliestDeadline() throws Exception {
    String id = api.launch(job("trap '' TERM; echo up; setsid sleep 600 & sleep 600")).id();
    api.awaitOutput(id, "up");
    Shell patient = node.startCli("stop", "--grace=10m", id);
    eventually(() -> assertThat(api.status(id).state()).isEqualTo(State.STOPPING));

    Status status = api.stop(id, "500ms");

    assertThat(status.outcome().exitCode()).isEqualTo(137);
    assertThat(Duration.between(status.stoppingAt(), status.goneAt()))
        .isGreaterThan(Duration.ofMillis(500));
    assertThat(patient.finish().ok()).isEqualTo(id + "\n");
  }

  @Test
  void stopRightAfterLaunchNeedsNoKill() throws Exception {
    for (int i = 0; i < 10; i++) {
      assertThat(api.stop(api.launch(job("sleep 600; true")).id(), "20s").outcome().exitCode())
          .isEqualTo(143);
    }
  }

  @Test
  void timeoutUsesTheChosenSignal() throws Exception {
    Outcome outcome = api.run(job("sleep 600", "timeout", "300ms", "stopSignal", "usr1")).outcome();

    assertThat(List.of(outcome.reason(), outcome.exitCode()))
        .containsExactly(Reason.TIMED_OUT, 138);
  }

  @Test
  void waitsItsTurnOrIsRefusedAtOnce() throws Exception {
    String first = api.launch(job("sleep 600", "gpus", 1)).id();
    Status large = api.launch(job("true", "gpus", "all"));
    Status small = api.launch(job("true", "gpus", 1));

    assertThat(large.waiting()).isEqualTo("needs 2 GPUs (1 free); number 1 in the queue");
    assertThat(small.waiting()).isEqualTo("waits for earlier jobs; number 2 in the queue");
    assertThat(api.run(job("true")).outcome().exitCode()).isZero();
    assertThat(api.post(job("true", "gpus", 1, "wait", false)).error().error())
        .isEqualTo(NO_CAPACITY);
    assertThat(api.post(job("true", "gpus", 3)).error().message())
        .isEqualTo("the job can never fit: it needs 3 GPUs (2 on this node)");
    api.stop(first, "0s");
    assertThat(api.awaitGone(large.id()).startedAt())
        .isBefore(api.awaitGone(small.id()).startedAt());
  }

  @Test
  void usersTakeTurns() throws Exception {
    String holder = api.launch(job("sleep 600", "gpus", 2)).id();
    List<String> ids = new ArrayList<>();
    for (String user : List.of("1001", "1001", "1001", "1002")) {
      ids.add(api.launch(job("true", "gpus", 2, "user", user)).id());
    }

    api.stop(holder, "0s");

    List<Status> ended = new ArrayList<>();
    for (String id : ids) {
      ended.add(api.awaitGone(id));
    }
    ended.sort(comparing(Status::startedAt));
    assertThat(ended).extracting(Status::user).containsExactly("1001", "1002", "1001", "1001");
  }

  @Test
  void gpuThatSomeoneElseUsesIsNotGranted() throws Exception {
    GpuStatus taken = api.gpus().get(0);
    Shell outsider =
        Shell.start(
            new ProcessBuilder(
                "env",
                "BERTH_GPU_DEVICES=" + taken.devices().get(0),
                "sh",
                "-c",
                Jobs.usingGpus("print q(up); <STDIN>")));
    eventually(() -> assertThat(outsider.out()).isEqualTo("up"));

    assertThat(api.run(job("true", "gpus", 1)).gpus()).containsExactly(api.gpus().get(1).uuid());
    assertThat(api.gpus().get(0).state()).isEqualTo(Availability.QUARANTINED);
    assertThat(api.gpus().get(0).reason()).contains("pid " + outsider.process.pid());
    assertThat(api.node().free().gpus()).isOne();
    outsider.finish();
    eventually(() -> assertThat(api.node().free().gpus()).isEqualTo(2));
  }

  @Test
  void scratchSpaceGoesWithoutFollowingLinks() throws Exception {
    Path precious = Files.writeString(Host.newDirectory().resolve("precious"), "kept");
    String litter =
        "cd $TMPDIR; ln -s "
            + precious.getParent()
            + " link; perl -e 'for (1..3000) { mkdir q(dd); chdir q(dd) or die }'; chmod 0 dd";

    assertThat(api.run(job(litter, "user", "1234")).outcome().exitCode()).isZero();
    assertThat(precious).hasContent("kept");
  }
}
