package dev.berth.lab;

import static dev.berth.testing.Api.job;
import static dev.berth.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.model.AttemptStatus;
import dev.berth.model.GpuStatus;
import dev.berth.model.GpuStatus.Availability;
import dev.berth.model.Outcome.Reason;
import dev.berth.model.QueueEntry;
import dev.berth.model.State;
import dev.berth.model.Status;
import dev.berth.testing.Api;
import dev.berth.testing.Host;
import dev.berth.testing.OnHost;
import dev.berth.testing.Shell;
import dev.berth.testing.TestNode;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Priorities, limits, expected starts and maintenance, among members. */
@OnHost
@Tag(OnHost.LONG)
final class PolicyIT {
  @RegisterExtension
  static final TestNode node =
      new TestNode("--group=4000", "--simulate-gpus=2", "--priority-users=1002")
          .configured(
              """
              users:
                1004: {max-timeout: none}
              groups:
                4001: {gpus-per-user: 1, default-timeout: 1h, max-timeout: 2h}
              """);

  private static final List<String> FIRST = Host.asUser(1001, 4000);
  private static final List<String> SECOND = Host.asUser(1002, 4000);
  private static final List<String> STUDENT = Host.asUser(1003, 4000, 4001);

  private final Api api = node.api();

  @Test
  void nextFreeGpuGoesToTheUserWhoHasNone() throws Exception {
    String greedy = run(FIRST, "--array=0-9 --gpus=1 -- sleep 600");
    awaitState(greedy + "_1", State.RUNNING);
    String other = run(SECOND, "--gpus=1 --name=modest -- sleep 601");

    assertThat(node.cliAs(STUDENT, "queue").ok())
        .containsPattern("(?s)_0 +1001 .*_1 +1001 .*modest .*needs 1 GPU.*\\(8 tasks\\)")
        .doesNotContain("sleep");
    api.stop(greedy + "_0", "0s");

    awaitState(other, State.RUNNING);
    assertThat(api.status(greedy).array().running()).isOne();
  }

  @Test
  void lowJobSavesKeepsItsPlaceAndRunsAgain() throws Exception {
    String trainer =
        """
        import os, signal, sys, time
        def save(*_):
            time.sleep(0.5); print('saved'); sys.exit(0)
        signal.signal(signal.SIGTERM, save)
        print('attempt', os.environ['BERTH_ATTEMPT'], flush=True)
        time.sleep(600)
        """;
    String low =
        node.cliAs(FIRST, "run", "-d", "--priority=low", "--gpus=2", "--", "python3", "-c", trainer)
            .ok()
            .strip();
    api.awaitOutput(low, "attempt 1");
    String younger = run(FIRST, "--priority=low --gpus=2 -- true");

    node.cliAs(SECOND, "run", "--gpus=1", "--", "true").ok();

    api.awaitOutput(low, "attempt 2");
    assertThat(api.logs(low)).isEqualTo("attempt 1\nsaved\nattempt 2\n");
    assertThat(api.status(low).earlierAttempts())
        .extracting(attempt -> attempt.outcome().reason())
        .containsExactly(Reason.PREEMPTED);
    assertThat(api.status(younger).state()).isEqualTo(State.QUEUED);
    assertThat(node.cliAs(FIRST, "update", "--priority=normal", low).err())
        .contains("only root may raise it");
  }

  @Test
  void shortJobBackfillsAndAnUrgentOneIsMovedUp() throws Exception {
    String holder = run(FIRST, "--gpus=1 --timeout=10m -- sleep 600");
    String whole = run(FIRST, "--gpus=2 -- sleep 600");
    String lengthy = run(FIRST, "--gpus=1 --timeout=1h -- sleep 600");
    assertThat(api.gpus())
        .extracting(GpuStatus::state)
        .containsExactly(Availability.ALLOCATED, Availability.RESERVED);

    String brief = run(FIRST, "--gpus=1 --timeout=1m -- sleep 600");

    assertThat(Stream.of(holder, whole, lengthy, brief).map(this::stateOf))
        .containsExactly(State.RUNNING, State.QUEUED, State.QUEUED, State.RUNNING);
    assertThat(node.cliAs(FIRST, "update", "--timeout=1h", brief).err())
        .contains("only root may give");
    assertThat(node.cliAs(FIRST, "update", "--priority=high", lengthy).err())
        .contains("priority-users");
    node.cli("update", "--priority=high", lengthy).ok();
    api.stop(brief, "0s");
    awaitState(lengthy, State.RUNNING);
    run(SECOND, "--priority=high -- true");
  }

  @Test
  void everyExpectedStartIsKept() throws Exception {
    api.launch(job("sleep 600", "gpus", 1, "timeout", "6s", "user", "2001"));
    api.launch(job("sleep 600", "gpus", 1, "timeout", "4s", "user", "2001"));
    api.launch(job("sleep 600", "gpus", 2, "timeout", "3s", "user", "2001"));
    api.launch(
        job(
            "sleep 600",
            "gpus",
            1,
            "timeout",
            "3s",
            "user",
            "2002",
            "array",
            "0-2%1",
            "id",
            "steps"));
    api.launch(job("sleep 600", "gpus", 1, "timeout", "3s", "user", "2003"));
    api.launch(
        job("sleep 600", "gpus", 2, "timeout", "1s", "user", "2003", "afterAny", List.of("steps")));
    api.launch(job("sleep 600", "gpus", 1, "timeout", "1m", "user", "2004", "priority", "low"));

    List<QueueEntry> waiting =
        Stream.of(api.get("/v1/queue").as(QueueEntry[].class))
            .filter(job -> job.state() == State.QUEUED)
            .toList();

    assertThat(waiting).hasSize(5);
    for (QueueEntry job : waiting) {
      eventually(() -> assertThat(firstStart(job.id())).isNotNull());
      Instant started = firstStart(job.id());
      System.out.println(
          job.id()
              + " started "
              + Duration.between(job.expectedStart(), started)
              + " after its expected start");
      // A forecast leaves out launches and clean-ups, whose time adds up along the queue.
      Duration lag = Duration.between(job.createdAt(), job.expectedStart()).dividedBy(4);
      assertThat(started)
          .as("%s", job)
          .isBetween(
              job.expectedStart().minusSeconds(2), job.expectedStart().plusSeconds(2).plus(lag));
    }
  }

  @Test
  void groupsLimitsHoldAndLowPriorityGoesBeyondThem() throws Exception {
    String first = run(STUDENT, "--gpus=1 -- sleep 600");
    String second = run(STUDENT, "--gpus=1 -- sleep 600");

    assertThat(api.status(first).request().timeout()).hasToString("1h");
    assertThat(api.status(second).waiting()).contains("past their limit of 1 GPU");
    assertThat(stateOf(run(STUDENT, "--gpus=1 --priority=low -- sleep 600")))
        .isEqualTo(State.RUNNING);
    assertThat(node.cliAs(STUDENT, "run", "--gpus=2", "true").err()).contains("gpus-per-user is 1");
    assertThat(node.cliAs(STUDENT, "run", "--timeout=3h", "true").err())
        .contains("max-timeout of 2h");
    assertThat(node.cliAs(STUDENT, "run", "--grace=3h", "true").err())
        .contains("grace period may be up to 10m");
    assertThat(node.cliAs(STUDENT, "update", "--timeout=3h", first).err())
        .contains("max-timeout of 2h");
    node.cliAs(STUDENT, "update", "--timeout=2h", first).ok();
    node.cliAs(Host.asUser(1004, 4000, 4001), "run", "--timeout=3h", "true").ok();
  }

  @Test
  void jobIsSignalledOnceBeforeItsTimeLimit() throws Exception {
    String trainer =
        "import signal, time; signal.signal(signal.SIGUSR1, lambda *_: print('saving', flush=True)); time.sleep(600)";

    Shell.Result run =
        node.cliAs(
            FIRST,
            "run",
            "--timeout=4s",
            "--signal=USR1@2s",
            "--",
            "sh",
            "-c",
            "python3 -c \"$0\"; true",
            trainer);

    assertThat(List.of(run.status(), run.out())).containsExactly(124, "saving\n");
  }

  @Test
  void plannedDrainStartsOnlyWhatEndsInTimeAndThenQueuesAll() throws Exception {
    node.cli("nodes", "drain", "--at=1h").ok();
    try {
      String endless = run(FIRST, "--gpus=1 -- true");
      node.cliAs(FIRST, "run", "--gpus=1", "--timeout=50m", "true").ok();
      assertThat(api.status(endless).waiting()).contains("before the node's maintenance");

      node.cli("nodes", "drain", "--at=2s", "--reason=new fans", "--wait").ok();
      String brief = run(FIRST, "--timeout=1s --grace=0 -- true");
      assertThat(api.status(brief).waiting()).contains("undrained");
      assertThat(api.gpus())
          .extracting(GpuStatus::reason)
          .containsOnly("the node is drained: new fans");
      assertThat(node.cli("run", "--no-wait", "true").err()).contains("drained: new fans");
      assertThat(api.get("/metrics").body())
          .contains("berth_jobs_waiting 2.0", "berth_wait_seconds_bucket{le=\"3600.0\"}");

      node.cli("down", "--keep-jobs").ok();
      node.worker().finish().ok();
      node.start();
      node.cli("nodes", "undrain").ok();
      node.cliAs(FIRST, "wait", endless, brief).ok();
    } finally {
      node.cli("nodes", "undrain").ok();
    }
  }

  private Instant firstStart(String id) throws Exception {
    Status job = api.status(id);
    return job.earlierAttempts().stream()
        .map(AttemptStatus::startedAt)
        .filter(Objects::nonNull)
        .findFirst()
        .orElse(job.startedAt());
  }

  private State stateOf(String id) {
    try {
      return api.status(id).state();
    } catch (IOException | InterruptedException e) {
      throw new AssertionError(e);
    }
  }

  private void awaitState(String id, State state) {
    eventually(() -> assertThat(stateOf(id)).isEqualTo(state));
  }

  private static String run(List<String> user, String arguments) throws Exception {
    return node.cliAs(user, ("run -d " + arguments).split(" ", -1)).ok().strip();
  }
}
