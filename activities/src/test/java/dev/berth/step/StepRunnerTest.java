package dev.berth.step;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.ledger.Admission;
import dev.berth.ledger.Allocation;
import dev.berth.ledger.Attempt;
import dev.berth.ledger.Callers;
import dev.berth.ledger.Job;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.LedgerFile;
import dev.berth.ledger.NodeClock;
import dev.berth.ledger.Terms;
import dev.berth.model.Resources;
import dev.berth.model.StepStatus.Phase;
import dev.berth.workflow.NodeActivities.Verdict;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

final class StepRunnerTest {
  @TempDir Path directory;

  @ParameterizedTest
  @CsvSource({"false, 1, FAILED, 1", "true, 2, DONE, 3", "true, 100, FAILED, 5"})
  void applyIsTriedAgainOnlyIfTheDiskWasShort(
      boolean diskWasShort, int failures, Verdict end, int tries) throws Exception {
    try (Ledger ledger =
        new Ledger(new LedgerFile(directory.resolve("ledger.db"), id -> 0), NodeClock.system())) {
      Admission admission = Admission.unknown("a", Instant.now());
      Job job =
          ledger
              .lifecycle()
              .create(admission, List.of("write"), Terms.of(admission.spec(), false), Callers.NONE);
      ledger.lifecycle().begin(job, Allocation.of(ledger.now(), Resources.NONE, List.of()), null);
      StepRunner runner =
          new StepRunner(
              ledger,
              new Steps(List.of(new Failing(failures))),
              since -> diskWasShort,
              new SimpleMeterRegistry());

      Verdict verdict = Verdict.RUNNING;
      while (verdict == Verdict.RUNNING) {
        verdict = runner.resume("a", "write", Phase.APPLY, Duration.ofSeconds(10)).verdict();
      }

      assertThat(verdict).isEqualTo(end);
      assertThat(ledger.get("a").step("write").attempts()).isEqualTo(tries);
    }
  }

  private record Failing(int failures) implements TracelessStep {
    @Override
    public String name() {
      return "write";
    }

    @Override
    public List<String> needs() {
      return List.of();
    }

    @Override
    public void apply(Attempt attempt) throws IOException {
      if (attempt.step("write").attempts() <= failures) {
        throw new IOException("No space left on device");
      }
    }
  }
}
