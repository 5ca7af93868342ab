package dev.berth.faults;

import static dev.berth.testing.Api.job;
import static dev.berth.testing.Eventually.eventually;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.berth.linux.Threads;
import dev.berth.model.GpuStatus.Availability;
import dev.berth.model.Outcome;
import dev.berth.model.Outcome.Reason;
import dev.berth.model.Span;
import dev.berth.model.State;
import dev.berth.model.Status;
import dev.berth.pools.TestPools;
import dev.berth.testing.Api;
import dev.berth.testing.Host;
import dev.berth.testing.Jobs;
import dev.berth.testing.OnHost;
import dev.berth.testing.SmallHost;
import dev.berth.testing.TestNode;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Random;
import java.util.concurrent.CompletionService;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

/**
 * Launches, claims, stops, greedy jobs and unkillable processes, while the worker and Temporal are
 * killed.
 */
@OnHost
@Tag(OnHost.LONG)
final class ChaosIT {
  /** One of them is held throughout. */
  static final int GPUS = 12;

  private static final long SEED = Long.getLong("chaos.seed", 1);
  private static final int CONTAINERS = Integer.getInteger("chaos.containers", 36);
  private static final int KILLS = Integer.getInteger("chaos.kills", 3);
  private static final int MOST_IN_FLIGHT = 40;
  private static final Duration STALLED = Duration.ofMinutes(2);

  /** A task that dies with Temporal waits out its timeout, and the worker may clean up first. */
  @RegisterExtension
  static final TestNode node =
      new TestNode("--simulate-gpus=" + GPUS, "--kill-timeout=1s")
          .on(new SmallHost("2G", 2000, "1G"))
          .mayLag(true);

  private final Api api = node.api();
  private final Random random = new Random(SEED);
  private final ExecutorService clients = Threads.onDemand("chaos");
  private final CompletionService<Void> results = new ExecutorCompletionService<>(clients);
  private int launched;
  private int finished;

  @AfterEach
  void stopClients() throws InterruptedException {
    clients.shutdownNow();
    assertThat(clients.awaitTermination(30, SECONDS)).isTrue();
  }

  @Test
  @Timeout(value = 1, unit = TimeUnit.DAYS)
  void nothingLeaksRunsTwiceOrIsLost() throws Exception {
    Instant began = Instant.now();
    Path starts = Host.newDirectory();
    String resident = api.launch(job(Jobs.usingGpus("print 1; sleep 86400"), "gpus", 1)).id();
    api.awaitOutput(resident, "1");
    TestPools pools = new TestPools(api);
    ChaosJob.applyPools(pools);
    int workerKills = 0;
    int terminations = 0;

    for (int round = 1; round <= KILLS; round++) {
      for (; launched < CONTAINERS * round / KILLS; launched++) {
        awaitAllBut(MOST_IN_FLIGHT - 1);
        results.submit(
            new ChaosJob(api, "chaos-%05d".formatted(launched), starts, random.nextLong()));
      }
      Thread.sleep(random.nextInt(1500));
      switch (random.nextInt(3)) {
        case 0 -> {
          workerKills++;
          restartWorker(false);
        }
        case 1 -> {
          terminations++;
          restartWorker(true);
        }
        default -> killTemporal();
      }
      System.out.printf("Seed %d: %d kills, %d containers begun%n", SEED, round, launched);
    }
    awaitAllBut(0);
    pools.awaitFull("once");
    pools.awaitFull("reused");
    pools.removeAll();

    assertThat(api.live())
        .extracting(Status::id, Status::state)
        .containsExactly(tuple(resident, State.RUNNING));
    assertThat(api.stop(resident, "0s").outcome())
        .isEqualTo(new Outcome(Reason.STOPPED, 137, null));
    assertThat(api.gpus()).allMatch(gpu -> gpu.state() == Availability.FREE);
    assertThat(node.cli("doctor").ok()).doesNotContain("FAULT");
    eventually(STALLED, ChaosIT::assertNoWorkflowIsOpen);
    Figures.report(
        "chaos",
        "%d containers, %d SIGKILLs and %d SIGTERMs of the worker, %d kills of Temporal, in %s"
            .formatted(
                finished,
                workerKills,
                terminations,
                KILLS - workerKills - terminations,
                Span.between(began, Instant.now())));
  }

  /** The list is only an index, so each workflow in it is asked itself. */
  private static void assertNoWorkflowIsOpen() throws Exception {
    String list = node.temporal("workflow", "list", "-q", "ExecutionStatus='Running'").ok();
    for (Matcher id = Pattern.compile("\\w+/test/\\S+").matcher(list); id.find(); ) {
      assertThat(node.temporal("workflow", "describe", "-w", id.group(), "-o", "json").ok())
          .doesNotContain("WORKFLOW_EXECUTION_STATUS_RUNNING");
    }
  }

  private static void restartWorker(boolean gently) throws Exception {
    ChaosJob.NEEDS_THE_WORKER.lock();
    try {
      if (gently) {
        node.terminateWorker();
      } else {
        node.killWorker();
      }
      node.start();
    } finally {
      ChaosJob.NEEDS_THE_WORKER.unlock();
    }
  }

  /** Waits for the worker's new server to answer, so that the next kill finds work going on. */
  private void killTemporal() {
    ProcessHandle server = node.temporalProcess().orElseThrow();
    server.destroyForcibly();
    eventually(() -> assertThat(node.temporalProcess().orElseThrow()).isNotEqualTo(server));
    eventually(STALLED, () -> node.temporal("workflow", "count").ok());
  }

  private void awaitAllBut(int inFlight) throws Exception {
    for (; launched - finished > inFlight; finished++) {
      Future<Void> result = results.poll(STALLED.toSeconds(), SECONDS);
      if (result == null) {
        throw new AssertionError("no container ended in " + STALLED + ": " + api.live());
      }
      result.get();
    }
  }
}
