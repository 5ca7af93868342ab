package dev.berth.process;

import static java.util.Objects.requireNonNull;

import dev.berth.ledger.Attempt;
import dev.berth.ledger.AttemptIds;
import dev.berth.ledger.Job;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.Role;
import dev.berth.linux.Disk;
import dev.berth.model.Signals;
import dev.berth.model.Size;
import dev.berth.sandbox.Sandboxes;
import dev.berth.step.ProcessTree.Part;
import dev.berth.step.ProcessTrees;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Sees that no output is lost: not to a full disk, and not to the log limit while {@code berth run}
 * or an output file has yet to get it. When a log has no room, its conmon is paused, and the job
 * then waits on its pipe as it would on a slow terminal.
 */
public final class LogKeeper {

  /** How long a reader may take to connect, after the launch or after losing its connection. */
  private static final Duration READER_PATIENCE = Duration.ofSeconds(15);

  private static final int ROUNDS_BETWEEN_RESERVES = 20;
  private static final long LEAST_ROOM = 64 << 10;
  private static final long MOST_ROOM = 4 << 20;

  /** One who must miss nothing of a log: the job's caller, or the writer of one of its files. */
  enum Audience {
    CALLER,
    OUTPUT_FILE,
    ERROR_FILE
  }

  /** How far an audience has read, which outlasts its connections. */
  private static final class Bookmark {
    final AtomicInteger readers = new AtomicInteger();
    volatile long readerDueBy = System.nanoTime() + READER_PATIENCE.toNanos();
    volatile String beingRead = "";

    boolean hasReader() {
      return readers.get() > 0 || System.nanoTime() - readerDueBy < 0;
    }
  }

  /** Holds an audience's place. It must be closed. */
  static final class Reader implements Closeable {
    private final Bookmark mark;
    private String current;
    private boolean finished;

    private Reader(Bookmark mark, LogReader.Cursor from) {
      this.mark = mark;
      current = from.file();
      mark.beingRead = current;
      mark.readers.incrementAndGet();
    }

    /** The file before is kept too, since a caller that reconnects may not have got all of it. */
    void sent(LogReader.Cursor cursor) {
      if (!cursor.file().equals(current)) {
        mark.beingRead = current;
        current = cursor.file();
      }
    }

    /** All before the cursor is safe elsewhere, however many files that is. */
    void stored(LogReader.Cursor cursor) {
      mark.beingRead = cursor.file();
    }

    /** It has sent the end of the output, and will not be back. */
    void finished() {
      finished = true;
    }

    @Override
    public void close() {
      mark.readerDueBy = System.nanoTime() + (finished ? 0 : READER_PATIENCE.toNanos());
      mark.readers.decrementAndGet();
    }
  }

  /** What is known of one job's log. */
  private static final class Log {
    final @Nullable Log previous;
    final Map<Audience, Bookmark> marks = new EnumMap<>(Audience.class);
    final Set<Audience> expected = EnumSet.noneOf(Audience.class);
    final boolean keepsUnreadOutput;
    long reservedFrom = -1;
    boolean hasRoom = true;

    /** Null until it is known: the last worker may have left conmon paused. */
    volatile @Nullable Boolean paused;

    Log(Job job, @Nullable Log previous) {
      this.previous = previous;
      keepsUnreadOutput = job.keepsUnreadOutput() || job.role() == Role.CLAIM;
      Stream.of(Audience.values()).forEach(audience -> marks.put(audience, new Bookmark()));
      expected.addAll(OutputFile.patternsOf(job.spec()).keySet());
      if (job.terms().attached()) {
        expected.add(Audience.CALLER);
      }
    }

    Bookmark mark(Audience audience) {
      return requireNonNull(marks.get(audience));
    }

    /** The oldest file that anyone still reads, or null if no one does. */
    @Nullable String beingRead() {
      return expected.stream()
          .filter(this::hasReader)
          .map(audience -> mark(audience).beingRead)
          .min(Comparator.naturalOrder())
          .orElse(null);
    }

    boolean isOpen() {
      return marks.values().stream().anyMatch(mark -> mark.readers.get() > 0);
    }

    /** A reader that is still at an earlier attempt's log will come to this one. */
    private boolean hasReader(Audience audience) {
      return mark(audience).hasReader() || (previous != null && previous.hasReader(audience));
    }
  }

  private final Ledger ledger;
  private final ProcessTrees trees;
  private final Sandboxes sandboxes;
  private final long fileBytes;
  private final Map<String, Log> logs = new ConcurrentHashMap<>();
  private long round;

  public LogKeeper(Ledger ledger, ProcessTrees trees, Sandboxes sandboxes, Size logLimit) {
    this.ledger = ledger;
    this.trees = trees;
    this.sandboxes = sandboxes;
    fileBytes = logLimit.bytes() / LogFiles.WITHIN_LIMIT;
    for (Attempt attempt : ledger.live()) {
      if (attempt.startedAt() != null) {
        logOf(ledger.job(attempt.jobId()), attempt.number());
      }
    }
  }

  /** For an attempt whose command is about to start: its first output must find room too. */
  void follow(Attempt attempt, boolean first) throws IOException {
    Log log = logOf(ledger.job(attempt.jobId()), attempt.number());
    synchronized (log) {
      // Only the log of a job that has started before can have been left paused.
      log.paused = first ? Boolean.FALSE : log.paused;
      tend(attempt.id(), log, Disk.of(sandboxes.state()));
    }
  }

  Reader read(Job job, int attempt, Audience audience, LogReader.Cursor from) {
    synchronized (logs) {
      return new Reader(logOf(job, attempt).mark(audience), from);
    }
  }

  /** Whether a log is still needed, though its job may be gone. */
  public boolean isBeingRead(String id) {
    Log log = logs.get(id);
    return log != null && log.isOpen();
  }

  /** Called twenty times a second. */
  public void tend() throws IOException {
    if (logs.isEmpty()) {
      return;
    }
    round++;
    Disk disk = Disk.of(sandboxes.state());
    for (Map.Entry<String, Log> entry : logs.entrySet()) {
      try {
        synchronized (entry.getValue()) {
          tend(entry.getKey(), entry.getValue(), disk);
        }
      } catch (IOException e) {
        LoggerFactory.getLogger(LogKeeper.class)
            .warn("cannot look after the log of {}: {}", entry.getKey(), e.toString());
      }
    }
  }

  private void tend(String id, Log log, Disk disk) throws IOException {
    LogFiles files = new LogFiles(sandboxes.logs(id));
    String beingRead = log.beingRead();
    int unread =
        log.keepsUnreadOutput && files.file(LogFiles.WITHIN_LIMIT).toFile().exists()
            ? files.trim(beingRead)
            : 0;
    Attempt attempt = ledger.findLive(id).orElse(null);
    if (attempt == null) {
      finish(id, log, files, beingRead != null);
    } else if (attempt.startedAt() != null) {
      if (log.reservedFrom < 0
          || !log.hasRoom
          || disk.isShort()
          || (round + id.hashCode()) % ROUNDS_BETWEEN_RESERVES == 0) {
        reserve(log, files, disk);
      }
      // A job that is being stopped must be free to say its last words, and conmon to report its
      // end.
      pause(id, log, attempt.fence() == null && (!log.hasRoom || unread > LogFiles.WITHIN_LIMIT));
    }
  }

  private void finish(String id, Log log, LogFiles files, boolean hadReader) throws IOException {
    if (log.reservedFrom >= 0) {
      log.reservedFrom = -1;
      files.release();
    }
    synchronized (logs) {
      if (!hadReader && !log.isOpen()) {
        logs.remove(id);
      }
    }
  }

  /** All logs together take a quarter of the disk's reserve at most. */
  private void reserve(Log log, LogFiles files, Disk disk) {
    long length = files.length();
    if (length == log.reservedFrom && log.hasRoom) {
      return;
    }
    long share = Math.min(disk.reserve().bytes() / 4 / Math.max(1, logs.size()), MOST_ROOM);
    long room = Math.max(LEAST_ROOM, Math.min(share, fileBytes - length));
    log.reservedFrom = length;
    // Some file systems cannot reserve at all.
    log.hasRoom =
        files.reserve(length, room)
            || disk.free().bytes() > room
            || files.reserve(length, room / 2);
  }

  private void pause(String id, Log log, boolean paused) throws IOException {
    if (!Objects.equals(log.paused, paused)) {
      trees.of(id).signal(Part.SUPERVISOR, paused ? Signals.STOP : Signals.CONT, pid -> true);
      log.paused = paused;
    }
  }

  private Log logOf(Job job, int attempt) {
    Log previous = logs.get(AttemptIds.of(job.id(), attempt - 1));
    return logs.computeIfAbsent(AttemptIds.of(job.id(), attempt), id -> new Log(job, previous));
  }
}
