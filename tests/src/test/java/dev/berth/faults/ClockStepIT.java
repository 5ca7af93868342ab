package dev.berth.faults;

import static dev.berth.testing.Api.job;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.model.Outcome.Reason;
import dev.berth.model.State;
import dev.berth.testing.Api;
import dev.berth.testing.Host;
import dev.berth.testing.OnHost;
import dev.berth.testing.Shell;
import dev.berth.testing.TestNode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/**
 * The worker's time of day jumps, as after a first NTP sync. The jump is simulated, in its C
 * library.
 */
@OnHost
@Tag(OnHost.LONG)
final class ClockStepIT {
  private static final String SHIM =
      """
      #include <stdlib.h>
      #include <sys/stat.h>
      #include <sys/syscall.h>
      #include <time.h>
      #include <unistd.h>

      int clock_gettime(clockid_t clock, struct timespec *time) {
        int result = syscall(SYS_clock_gettime, clock, time);
        struct stat file;
        if (clock == CLOCK_REALTIME && stat(getenv("STEP_FILE"), &file) == 0) time->tv_sec += file.st_mtime - 1000000;
        return result;
      }
      """;

  @RegisterExtension static final TestNode node = new TestNode("--simulate-gpus=1");

  private final Api api = node.api();

  @Test
  void timeLimitsAndGracePeriodsKeepTheirLength() throws Exception {
    Path directory = Host.newDirectory();
    Files.writeString(directory.resolve("step.c"), SHIM);
    Shell.sh("cd $1; gcc -shared -fPIC -o step.so step.c", directory);
    Path step = directory.resolve("step");
    node.killWorker();
    node.using(null, Map.of("LD_PRELOAD", directory + "/step.so", "STEP_FILE", step.toString()))
        .start();
    String patient = api.launch(job("sleep 600", "timeout", "1h", "gpus", 1)).id();

    Shell.sh("touch -d @$((1000000 + 7200)) $1", step);
    assertThat(api.node().at()).isAfter(Instant.now().plus(Duration.ofHours(1)));
    String brief = api.launch(job("trap '' TERM; sleep 600", "timeout", "2s", "grace", "1s")).id();
    assertThat(api.status(patient).state()).isEqualTo(State.RUNNING);
    Shell.sh("touch -d @1000000 $1", step);

    assertThat(api.awaitGone(brief).outcome().reason()).isEqualTo(Reason.TIMED_OUT);
    assertThat(api.stop(patient, "0s").usage().gpuSeconds()).isBetween(2.0, 600.0);
  }
}
