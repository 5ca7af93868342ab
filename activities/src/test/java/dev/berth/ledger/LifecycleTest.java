package dev.berth.ledger;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.model.Outcome;
import dev.berth.model.Outcome.Reason;
import dev.berth.model.Resources;
import dev.berth.model.Span;
import dev.berth.model.Spec;
import dev.berth.model.State;
import dev.berth.model.StepStatus;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

final class LifecycleTest {
  private static final Outcome FAILURE = new Outcome(Reason.EXITED, 1, null);
  private static final Launcher LAUNCH = new Launcher("launch", "run");

  private Moment now = new Moment(Instant.parse("2030-01-01T00:00:00Z"), "boot", Duration.ZERO);
  private Ledger ledger;
  private Lifecycle lifecycle;

  @BeforeEach
  void open(@TempDir Path directory) throws IOException {
    ledger = new Ledger(new LedgerFile(directory.resolve("ledger.db"), id -> 0), () -> now);
    lifecycle = ledger.lifecycle();
  }

  @AfterEach
  void close() {
    ledger.close();
  }

  @Test
  void jobGoesFromQueuedToGone() {
    List<State> states = new ArrayList<>();
    ledger.setObserver((before, after) -> states.add(after.state()));

    submit(0);
    run(new Outcome(Reason.EXITED, 0, null));

    assertThat(states.stream().distinct())
        .containsExactly(State.QUEUED, State.LAUNCHING, State.RUNNING, State.STOPPING, State.GONE);
  }

  @ParameterizedTest
  @CsvSource({
    "EXITED, 1, true",
    "EXITED, 0, false",
    "TIMED_OUT, 0, true",
    "OUT_OF_MEMORY, 137, true",
    "LOST, , true",
    "LAUNCH_FAILED, 127, false"
  })
  void retriesOnlyWhatAnotherAttemptCouldMend(Reason reason, Integer exitCode, boolean retried) {
    submit(1);

    run(new Outcome(reason, exitCode, null));

    assertThat(ledger.job("a").awaitsRoom()).isEqualTo(retried);
  }

  @Test
  void preemptionUsesUpNoRetryAndEveryAttemptGetsTheVariables() {
    submit(1);

    for (Outcome outcome :
        List.of(Reason.PREEMPTED.outcome(), FAILURE, Reason.PREEMPTED.outcome(), FAILURE)) {
      run(outcome);
    }

    assertThat(ledger.job("a").attempts())
        .extracting(Attempt::id)
        .containsExactly("a", "a@2", "a@3", "a@4");
    assertThat(ledger.job("a").phase()).isEqualTo(new JobState.Gone(now.time(), FAILURE));
  }

  @Test
  void stopDuringAFailedAttemptsCleanUpEndsTheJob() {
    submit(5);
    lifecycle.fence(begin(), null, FAILURE);

    lifecycle.stop("a", null, Reason.STOPPED.outcome(), "root");
    lifecycle.gone("a");

    assertThat(ledger.job("a").phase()).isEqualTo(new JobState.Gone(now.time(), FAILURE));
  }

  @Test
  void lateWordOfAnEarlierAttemptLeavesTheNextAlone() {
    submit(1);
    run(FAILURE);
    String second = begin();

    lifecycle.fence("a", Span.ZERO, FAILURE);
    lifecycle.gone("a");
    ledger.note("a", attempt -> attempt.withInitPid(1));

    assertThat(ledger.get(second).state()).isEqualTo(State.LAUNCHING);
    assertThat(ledger.get(second).initPid()).isNull();
  }

  @Test
  void firstReasonAndEarliestDeadlineWin() {
    submit(0);
    lifecycle.startCommand(begin());

    lifecycle.fence("a", Span.seconds(60), Reason.TIMED_OUT.outcome());
    lifecycle.fence("a", Span.seconds(5), Reason.STOPPED.outcome());
    lifecycle.fence("a", Span.seconds(20), Reason.STOPPED.outcome());

    assertThat(ledger.get("a").fence())
        .isEqualTo(
            new Fence(now, now.plus(Duration.ofSeconds(5)), null, 0, Reason.TIMED_OUT.outcome()));
  }

  @Test
  void failedLaunchUnwindsUntilItsWorkflowEnds() {
    submit(0);
    lifecycle.takeLaunch(begin(), LAUNCH);

    lifecycle.fail("a", "no");
    lifecycle.endLaunch("a", new Launcher("launch", "another run"));
    AttemptState during = ledger.get("a").phase();
    lifecycle.endLaunch("a", LAUNCH);

    assertThat(during).isInstanceOf(AttemptState.Unwinding.class);
    assertThat(ledger.get("a").phase()).isInstanceOf(AttemptState.Stopping.class);
  }

  @Test
  void eachAttemptIsInTheUsageLogOnceAndStaysWhenItsJobExpires() {
    submit(1);
    run(FAILURE);
    run(FAILURE);
    ledger.past().forget(List.of("a"));

    List<UsageEntry> log = new ArrayList<>();
    ledger.past().readUsage(Instant.EPOCH, log::add);

    assertThat(log).extracting(UsageEntry::gpuSeconds).containsExactly(20.0, 20.0);
  }

  private void submit(int retries) {
    Spec spec = Spec.builder().id("a").retries(retries).env(Map.of("KEY", "value")).build();
    lifecycle.add(
        lifecycle.create(
            Admission.unknown("a", now.time()).withSpec(spec),
            List.of("process"),
            Terms.of(spec, false),
            Callers.NONE),
        true);
  }

  private String begin() {
    Job job =
        lifecycle.begin(
            ledger.job("a"), Allocation.of(now, Resources.NONE, List.of("gpu-0", "gpu-1")), null);
    assertThat(job.active().orElseThrow().spec().env()).containsEntry("KEY", "value");
    return job.attemptId();
  }

  /** One attempt, which takes ten seconds. */
  private void run(Outcome outcome) {
    String id = begin();
    lifecycle.startCommand(id);
    lifecycle.endStep(id, "process", StepStatus.Progress.DONE, null);
    now = now.plus(Duration.ofSeconds(10));
    lifecycle.fence(id, null, outcome);
    lifecycle.gone(id);
  }
}
