package dev.berth.worker.lifecycle;

import dev.berth.ledger.Admission;
import dev.berth.ledger.Attempt;
import dev.berth.ledger.AttemptIds;
import dev.berth.ledger.GpuLoans;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.LedgerFile;
import dev.berth.ledger.NodeClock;
import dev.berth.ledger.Role;
import dev.berth.ledger.UnreadableRows;
import dev.berth.linux.Directories;
import dev.berth.model.BerthException;
import dev.berth.model.Outcome;
import dev.berth.model.Span;
import dev.berth.model.State;
import dev.berth.model.StepStatus;
import dev.berth.model.Words;
import dev.berth.process.ProcessStep;
import dev.berth.process.Stopper;
import dev.berth.sandbox.Sandboxes;
import dev.berth.step.Step;
import dev.berth.step.StepRunner;
import dev.berth.step.Steps;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What the worker puts right at start-up, before it admits any work. */
public final class Recovery {
  private static final Logger log = LoggerFactory.getLogger(Recovery.class);

  private static final int OPEN_ATTEMPTS = 3;
  private static final Duration BETWEEN_ATTEMPTS = Duration.ofMillis(100);
  private static final int MOST_NAMED = 10;

  private final Sandboxes sandboxes;
  private final NodeClock clock;
  private @Nullable Ledger opened;
  private @Nullable String setAside;
  private Collection<String> rescued = List.of();
  private volatile boolean goneRowsChecked;

  public Recovery(Sandboxes sandboxes, NodeClock clock) {
    this.clock = clock;
    this.sandboxes = sandboxes;
  }

  /** Opens the ledger. A corrupt one is set aside, and {@link #rescue} refills the new one. */
  public Ledger openLedger() throws IOException, InterruptedException {
    Path file = sandboxes.state().resolve("ledger.db");
    try {
      opened = openPatiently(file);
    } catch (LedgerFile.DamagedException e) {
      opened = replace(file, e);
    }
    return opened;
  }

  /** What was found wrong with the stored state, for {@code doctor}. */
  public Optional<String> damage() {
    List<String> findings = new ArrayList<>();
    if (setAside != null) {
      findings.add(setAside);
    }
    if (opened != null) {
      describeUnreadableRows(opened).ifPresent(findings::add);
    }
    if (!rescued.isEmpty()) {
      findings.add("rescued from copies of their records: " + some(rescued));
    }
    return findings.isEmpty() ? Optional.empty() : Optional.of(String.join("; ", findings));
  }

  /** Takes back each container that has a copy of its record, however the record was lost. */
  public void rescue(Ledger ledger) throws IOException {
    rescued = new Rescue(sandboxes, ledger).run(setAside != null);
  }

  /** Fences what cannot go on, and completes any start that the last worker had begun. */
  public void resume(Ledger ledger, Steps steps, StepRunner runner, Stopper stopper)
      throws IOException, InterruptedException {
    restoreLost(ledger, steps);
    ledger.arrays().recount();
    for (Attempt attempt : ledger.live()) {
      for (Step step : steps.inOrder()) {
        step.recover(attempt);
      }
      ledger.note(attempt.id(), GpuLoans::keepAll);
    }
    for (Attempt attempt : ledger.live()) {
      if (attempt.allocation().wasGranted()
          && !attempt.allocation().bootId().equals(clock.now().boot())) {
        stopper.fence(
            attempt.id(), Span.ZERO, Outcome.Reason.LOST.outcome("the machine restarted"));
      } else if (attempt.state() == State.LAUNCHING && attempt.startedAt() != null) {
        runner.run(attempt.id(), ProcessStep.NAME, StepStatus.Phase.APPLY, Duration.ofSeconds(1));
      }
    }
  }

  /** Stands in for the jobs that have lost their records. A destroy removes whatever they left. */
  private void restoreLost(Ledger ledger, Steps steps) throws IOException {
    Map<String, Admission> lost = new HashMap<>();
    Map<String, String> attemptIds = new HashMap<>();
    ledger.unreadable().ofLiveJobs().forEach(job -> lost.put(job.id(), job));
    for (Path sandbox : Directories.list(sandboxes.root())) {
      String id = sandbox.getFileName().toString();
      // A helper may still run for it, or the runtime may wait for a start that will never come.
      if (Files.exists(sandboxes.scratch(id)) || Files.exists(sandbox.resolve("config.json"))) {
        lost.computeIfAbsent(
            AttemptIds.jobOf(id), job -> Admission.unknown(job, clock.now().time()));
        attemptIds.put(AttemptIds.jobOf(id), id);
      }
    }
    lost.forEach((id, job) -> {
      if (ledger.findJob(id).isEmpty()) {
        ledger
            .lifecycle()
            .restoreLost(
                job,
                attemptIds.getOrDefault(id, id),
                steps.namesFor(job.spec(), Role.JOB),
                Rescue.RECORD_LOST);
      }
    });
  }

  /** SQLite reports a failed read as corruption, so no single attempt is believed. */
  private Ledger openPatiently(Path file) throws IOException, InterruptedException {
    for (int attempt = 1; ; attempt++) {
      try {
        return new Ledger(new LedgerFile(file, sandboxes::logBytes), clock);
      } catch (IOException e) {
        if (attempt == OPEN_ATTEMPTS) {
          throw e;
        }
        log.debug("cannot open the ledger yet", e);
        Thread.sleep(BETWEEN_ATTEMPTS.toMillis());
      }
    }
  }

  private Ledger replace(Path file, LedgerFile.DamagedException damage) throws IOException {
    requireReadable(file);
    requireReadable(Path.of(file + "-wal"));
    Path aside = Directories.setAside(file);
    setAside =
        "the ledger was damaged ("
            + Words.printable(BerthException.describe(damage))
            + ") and is set aside as "
            + aside
            + "; running jobs keep their GPUs, but queued jobs, drains and old records are restored"
            + " only if they could still be read";
    log.error(setAside);
    LedgerFile fresh = new LedgerFile(file, sandboxes::logBytes);
    fresh.salvage(aside);
    return new Ledger(fresh, clock);
  }

  /** If the disk is what fails, the ledger may be intact, and it stays where it is. */
  private static void requireReadable(Path file) throws IOException {
    if (Files.exists(file)) {
      try (InputStream content = Files.newInputStream(file)) {
        content.transferTo(OutputStream.nullOutputStream());
      } catch (IOException e) {
        throw new IOException("cannot read " + file + ": " + e.getMessage(), e);
      }
    }
  }

  private Optional<String> describeUnreadableRows(Ledger ledger) {
    if (!goneRowsChecked) {
      try {
        // Start-up reads only the live rows.
        ledger.past().select(new LedgerFile.Filter(null, null, null)).forEach(parsed -> {});
        goneRowsChecked = true;
      } catch (BerthException e) {
        return Optional.of(BerthException.describe(e));
      }
    }
    UnreadableRows rows = ledger.unreadable();
    return Optional.of(rows.ids())
        .filter(ids -> !ids.isEmpty())
        .map(ids -> "unreadable rows are kept in " + rows.directory() + ": " + some(ids));
  }

  private static String some(Collection<String> ids) {
    List<String> named = ids.stream().sorted().limit(MOST_NAMED).map(Words::printable).toList();
    int more = ids.size() - named.size();
    return String.join(", ", named) + (more == 0 ? "" : " and " + more + " more");
  }
}
