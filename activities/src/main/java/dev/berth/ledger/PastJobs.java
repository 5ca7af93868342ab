package dev.berth.ledger;

import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The jobs that are gone, and what they used. They are in the ledger's file, under its lock. */
public final class PastJobs {
  private static final int PAGE = 250;
  private static final int KEPT_IN_MEMORY = 8;

  private final Ledger ledger;
  private final LedgerFile file;
  private final Collection<Job> unwritten;

  /** A job is asked for several times just after its end. */
  private final SequencedMap<String, Job> latest = new LinkedHashMap<>();

  PastJobs(Ledger ledger, LedgerFile file, Collection<Job> unwritten) {
    this.ledger = ledger;
    this.file = file;
    this.unwritten = unwritten;
  }

  /**
   * Those that a filter selects, newest first. Each is parsed only if it is taken, and outside the
   * lock.
   */
  public Stream<Job> select(LedgerFile.Filter filter) {
    List<Supplier<Optional<Job>>> jobs = new ArrayList<>();
    synchronized (ledger) {
      unwritten.stream().filter(filter::selects).forEach(job -> jobs.add(() -> Optional.of(job)));
      file.gone(filter).forEach(row -> jobs.add(() -> file.unreadable.parse(row)));
    }
    // From one list, which a parallel stream can split.
    return jobs.stream().flatMap(job -> job.get().stream());
  }

  /** Newest first. They are read only as far as they are taken. */
  public Stream<LedgerFile.Label> labels(@Nullable Integer owner) {
    return Stream.iterate(0, skipped -> skipped + PAGE)
        .map(skipped -> ledger.atomically(() -> file.goneLabels(owner, skipped, PAGE)))
        .takeWhile(page -> !page.isEmpty())
        .flatMap(List::stream)
        .distinct();
  }

  /** Reads the usage log from a time on, oldest first. The lock is let go between pages. */
  public void readUsage(Instant from, Consumer<UsageEntry> reader) {
    List<UsageEntry> page = ledger.atomically(() -> file.usage.after(from, ""));
    while (!page.isEmpty()) {
      page.forEach(reader);
      UsageEntry last = page.getLast();
      page = ledger.atomically(() -> file.usage.after(last.endedAt(), last.attempt()));
    }
  }

  public void forgetUsage(Instant before) {
    synchronized (ledger) {
      file.usage.forget(before);
    }
  }

  public List<String> expired(Instant before, int mostRecords, long mostLogBytes) {
    return ledger.atomically(() -> file.expired(before, mostRecords, mostLogBytes));
  }

  public void forget(List<String> ids) {
    synchronized (ledger) {
      ids.forEach(latest::remove);
      file.forget(ids);
    }
  }

  Optional<Job> find(String id) {
    return Optional.ofNullable(latest.get(id)).or(() -> file.find(id));
  }

  void add(Job job) {
    latest.putLast(job.id(), job);
    if (latest.size() > KEPT_IN_MEMORY) {
      latest.pollFirstEntry();
    }
  }
}
