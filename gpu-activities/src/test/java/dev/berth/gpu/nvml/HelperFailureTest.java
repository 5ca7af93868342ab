package dev.berth.gpu.nvml;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertTimeout;

import dev.berth.gpu.nvml.StandInDriver.Trouble;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.Test;

class HelperFailureTest extends NvmlFixture {
  private static final Duration SHORT = Duration.ofMillis(500);

  @Test
  void answersForOtherGpusDuringACallThatNeverReturns() throws IOException {
    machineWith(2);
    nvml.discover();
    driver.setTrouble(0, Trouble.HANG);
    CompletableFuture<Usage> hung = CompletableFuture.supplyAsync(() -> usage(0));
    eventually(() -> assertThat(driver.hungCalls()).hasSize(1));

    assertThat(usage(1)).isEqualTo(IDLE);
    assertThat(hung).isNotDone();
  }

  @Test
  void setsApartAGpuThatBlocksTheWholeLibraryUntilItRecovers() throws IOException {
    impatientMachineWith(2);
    driver.setTrouble(0, Trouble.HANG_WITH_LOCK);

    assertThat(reason(assertTimeout(Duration.ofSeconds(3), () -> usage(0))))
        .contains("did not answer");
    awaitHungCalls(2);
    long shared = awaitSharedHelper(1);

    awaitHungCalls(3);
    eventually(() -> assertThat(runningHelpers()).containsExactly(shared));

    driver.setTrouble(0, Trouble.NONE);
    eventually(() -> assertThat(usage(0)).isEqualTo(IDLE));
    eventually(() -> assertThat(runningHelpers()).containsExactly(shared));
  }

  @Test
  void startsNoMoreHelpersWhileOneCannotBeKilled() throws IOException {
    impatientMachineWith(2);
    driver.setTrouble(0, Trouble.UNKILLABLE);
    awaitHungCalls(2);
    List<Long> started = driver.clients();

    Awaitility.await()
        .during(SHORT.multipliedBy(5))
        .untilAsserted(() -> assertThat(reason(usage(0))).contains("did not answer"));
    assertThat(driver.clients()).isEqualTo(started);
    eventually(() -> assertThat(usage(1)).isEqualTo(IDLE));

    driver.setTrouble(0, Trouble.NONE);
    eventually(() -> assertThat(usage(0)).isEqualTo(IDLE));
  }

  @Test
  void discoversAroundAGpuThatCrashesTheLibrary() throws IOException {
    machineWith(3);
    driver.setTrouble(1, Trouble.CRASH);

    Inventory inventory = nvml.discover();

    assertThat(inventory.devices())
        .extracting(NvmlDevice::uuid)
        .containsExactly(driver.uuid(0), driver.uuid(2));
    assertThat(inventory.problems())
        .extracting(Inventory.Problem::reason)
        .containsExactly("GPU 1: the NVML helper process ended without an answer");
    assertThat(usage(0)).isEqualTo(IDLE);
  }

  @Test
  void asksAgainWhenTheHelperDiesDuringACall() throws IOException {
    machineWith(1);
    nvml.discover();
    driver.setTrouble(0, Trouble.HANG);
    CompletableFuture<Usage> asked = CompletableFuture.supplyAsync(() -> usage(0));
    eventually(() -> assertThat(driver.hungCalls()).hasSize(1));
    driver.setTrouble(0, Trouble.NONE);

    ProcessHandle.of(driver.clients().get(0)).orElseThrow().destroyForcibly();

    assertThat(asked.join()).isEqualTo(IDLE);
  }

  @Test
  void doesNotWaitForAReplacementThatCannotStart() throws IOException {
    long shared = impatientMachineWith(1);
    driver.set("hangs", 1);
    ProcessHandle.of(shared).orElseThrow().destroyForcibly();

    assertThat(reason(assertTimeout(Duration.ofSeconds(3), () -> usage(0))))
        .contains("did not answer");
  }

  @Test
  void aHungHelperEndsWithItsWorker() throws IOException {
    machineWith(1);
    driver.set("hangs", 1);
    Process worker =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:-UsePerfData",
                "-cp",
                System.getProperty("java.class.path"),
                Worker.class.getName(),
                driver.library().toString())
            .start();
    try {
      eventually(() -> assertThat(driver.hungCalls()).hasSize(1));
      assertThat(runningHelpers()).hasSize(1);
    } finally {
      worker.toHandle().destroyForcibly();
    }
    eventually(() -> assertThat(runningHelpers()).isEmpty());
  }

  /**
   * Discovers GPUs whose calls time out soon, and returns their helper's pid. On a busy machine a
   * healthy helper that has just started may miss that deadline too, and be replaced. So these
   * tests ask again until they see the state that they need, and assume no helper's pid.
   */
  private long impatientMachineWith(int gpus) throws IOException {
    machineWith(gpus, SHORT);
    eventually(() -> assertThat(nvml.discover().devices()).hasSize(gpus));
    return awaitSharedHelper(0);
  }

  /** The pid of the only helper, once it has answered about a GPU and lived on. */
  private long awaitSharedHelper(int gpu) throws IOException {
    eventually(() -> {
      List<Long> before = runningHelpers();
      assertThat(usage(gpu)).isEqualTo(IDLE);
      assertThat(runningHelpers()).hasSize(1).isEqualTo(before);
    });
    return runningHelpers().getFirst();
  }

  /** Asks about GPU 0 until so many calls have hung. */
  private void awaitHungCalls(int count) {
    eventually(() -> {
      if (driver.hungCalls().size() < count) {
        usage(0);
      }
      assertThat(driver.hungCalls()).hasSize(count);
    });
  }

  static final class Worker {
    private Worker() {}

    public static void main(String[] arguments) {
      Path library = Path.of(arguments[0]);
      new Nvml(
              library,
              library.resolveSibling("dev"),
              library.resolveSibling("proc"),
              Timing.DEFAULT)
          .discover();
    }
  }
}
