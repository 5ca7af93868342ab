package dev.berth.worker.report;

import dev.berth.ledger.Ledger;
import dev.berth.ledger.Moment;
import dev.berth.ledger.UsageEntry;
import dev.berth.model.UserUsage;
import java.time.DayOfWeek;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneId;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Adds up the usage log and the attempts that run. One that spans a boundary is divided by time.
 */
public final class UsageReport {
  /** How a report is divided, in the node's time zone. */
  public enum Period {
    DAY,
    WEEK,
    MONTH;

    LocalDate firstDay(LocalDate day) {
      return this == DAY ? day : this == WEEK ? day.with(DayOfWeek.MONDAY) : day.withDayOfMonth(1);
    }

    LocalDate next(LocalDate first) {
      return this == DAY
          ? first.plusDays(1)
          : this == WEEK ? first.plusWeeks(1) : first.plusMonths(1);
    }
  }

  private record Key(@Nullable String period, String user) {}

  private final Instant since;
  private final Instant until;
  private final @Nullable Period by;
  private final ZoneId zone = ZoneId.systemDefault();
  private final Map<Key, UserUsage> rows = new HashMap<>();

  private UsageReport(Instant since, Instant until, @Nullable Period by) {
    this.since = since;
    this.until = until;
    this.by = by;
  }

  /** By period, and in each from the largest user of GPUs down. */
  public static List<UserUsage> of(
      Ledger ledger, Instant since, Instant until, @Nullable Period by) {
    UsageReport report = new UsageReport(since, until, by);
    // An attempt that ends meanwhile is counted here, and not again from the log.
    Moment now = ledger.now();
    Map<String, UsageEntry> running = new HashMap<>();
    ledger.live().forEach(attempt -> running.put(attempt.id(), UsageEntry.upTo(now, attempt)));
    ledger
        .past()
        .readUsage(
            since,
            used -> {
              if (!running.containsKey(used.attempt())
                  || used.endedAt().isBefore(now.time().minusSeconds(1))) {
                report.add(used);
              }
            });
    running.values().forEach(report::add);
    return report.rows.values().stream().sorted(UserUsage.order()).toList();
  }

  /** A warm member is no one's: its claims are charged for the time that they have it. */
  private void add(UsageEntry used) {
    Instant began = used.endedAt().minusMillis(Math.max(1, Math.round(used.seconds() * 1000)));
    Instant end = Collections.min(List.of(used.endedAt(), until));
    for (Instant from = Collections.max(List.of(began, since));
        !used.warm() && from.isBefore(end); ) {
      LocalDate first = by == null ? null : by.firstDay(LocalDate.ofInstant(from, zone));
      Instant to =
          by == null || first == null
              ? end
              : Collections.min(List.of(end, by.next(first).atStartOfDay(zone).toInstant()));
      double part =
          Duration.between(from, to).toNanos()
              / (double) Duration.between(began, used.endedAt()).toNanos();
      Key key = new Key(first == null ? null : first.toString(), used.user());
      rows.merge(
          key,
          new UserUsage(
              key.user,
              key.period,
              1,
              part * used.seconds(),
              part * used.gpuSeconds(),
              part * used.idleGpuSeconds(),
              part * used.seconds() * (double) used.share().milliCpus() / 1000),
          UserUsage::plus);
      from = to;
    }
  }
}
