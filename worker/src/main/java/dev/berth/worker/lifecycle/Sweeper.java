package dev.berth.worker.lifecycle;

import dev.berth.ledger.Attempt;
import dev.berth.ledger.AttemptIds;
import dev.berth.ledger.JobState;
import dev.berth.ledger.Ledger;
import dev.berth.linux.Directories;
import dev.berth.linux.Disk;
import dev.berth.model.Words;
import dev.berth.process.LogKeeper;
import dev.berth.sandbox.Sandboxes;
import dev.berth.step.Leftover;
import dev.berth.step.Step;
import dev.berth.step.Steps;
import dev.berth.worker.config.Setting;
import dev.berth.worker.config.Settings;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Removes what belongs to no container, and the records and logs that have expired. */
public final class Sweeper {
  private static final Logger log = LoggerFactory.getLogger(Sweeper.class);

  /** No record expires so soon that the caller who waits for its result could miss it. */
  private static final Duration LEAST_RETENTION = Duration.ofSeconds(5);

  /** Two years, even with a leap day. */
  private static final Duration USAGE_RETENTION = Duration.ofDays(731);

  private final Settings settings;
  private final Ledger ledger;
  private final Steps steps;
  private final Sandboxes sandboxes;
  private final LogKeeper logs;
  private final Dependencies dependencies;
  private final MeterRegistry metrics;
  private boolean straysRemoved;

  public Sweeper(
      Settings settings,
      Ledger ledger,
      Steps steps,
      Sandboxes sandboxes,
      LogKeeper logs,
      Dependencies dependencies,
      MeterRegistry metrics) {
    this.logs = logs;
    this.dependencies = dependencies;
    this.settings = settings;
    this.ledger = ledger;
    this.steps = steps;
    this.sandboxes = sandboxes;
    this.metrics = metrics;
  }

  /** Returns how many leftovers could not be removed. */
  public int sweep() throws IOException, InterruptedException {
    List<Step> all = steps.inOrder();
    int remaining = 0;
    for (int i = all.size() - 1; i >= 0; i--) {
      int removed = 0;
      for (Leftover leftover : all.get(i).leftovers(ledger::isLive)) {
        try {
          leftover.removal().run();
          removed++;
        } catch (IOException inUse) {
          remaining++;
        }
      }
      if (removed > 0) {
        log.warn("swept {} of step {}", Words.count(removed, "leftover"), all.get(i).name());
        metrics.counter("berth.swept", "step", all.get(i).name()).increment(removed);
      }
    }
    return remaining;
  }

  public void expire() throws IOException {
    Instant now = Instant.now();
    Instant oldest = now.minus(settings.get(Setting.RETENTION).duration());
    List<String> expired =
        ledger
            .past()
            .expired(
                oldest,
                settings.get(Setting.RETENTION_COUNT),
                Math.min(
                    settings.get(Setting.RETENTION_SIZE).bytes(),
                    Disk.of(sandboxes.state()).total().bytes() / 4))
            .stream()
            .filter(id ->
                ledger.job(id).phase() instanceof JobState.Ended ended
                    && ended.at().plus(LEAST_RETENTION).isBefore(now))
            .filter(id -> attemptsOf(id).stream().noneMatch(logs::isBeingRead))
            .filter(id -> !dependencies.isAwaited(id))
            .toList();
    // Logs first: a record without logs expires again, but logs without a record would stay.
    for (String id : expired) {
      for (String attempt : attemptsOf(id)) {
        Directories.delete(sandboxes.logs(attempt));
      }
    }
    if (!expired.isEmpty()) {
      ledger.past().forget(expired);
    }
    ledger.past().forgetUsage(now.minus(USAGE_RETENTION));
    if (!straysRemoved) {
      straysRemoved = true;
      removeStrayLogs(oldest);
    }
  }

  /** With the first in any case, since a record that was unreadable lists none. */
  private List<String> attemptsOf(String id) {
    return Stream.concat(Stream.of(id), ledger.job(id).attempts().stream().map(Attempt::id))
        .distinct()
        .toList();
  }

  /** Those of a ledger that was set aside get the usual time. */
  private void removeStrayLogs(Instant oldest) throws IOException {
    for (Path log : Directories.list(sandboxes.logRoot())) {
      if (Files.getLastModifiedTime(log).toInstant().isBefore(oldest)
          && ledger.findJob(AttemptIds.jobOf(log.getFileName().toString())).isEmpty()) {
        Directories.delete(log);
      }
    }
  }
}
