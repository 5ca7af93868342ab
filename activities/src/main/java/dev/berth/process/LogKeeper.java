package dev.berth.process;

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
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Sees that no output is lost: not to a full disk, and not to the log limit while {@code berth run}
 * has yet to read it. When a log has no room, its conmon is paused, and the job then waits on its
 * pipe as it would on a slow terminal.
 */
public final class LogKeeper {

  /** How long a reader may take to connect, after the launch or after losing its connection. */
  private static final Duration READER_PATIENCE = Duration.ofSeconds(15);

  private static final int ROUNDS_BETWEEN_RESERVES = 20;
  private static final long LEAST_ROOM = 64 << 10;
  private static final long MOST_ROOM = 4 << 20;

  /** The reader of an attached job. It must be closed. */
  static final class Reader implements Closeable {
    private final Log log;
    private String current;
    private boolean finished;

    private Reader(Log log, LogReader.Cursor from) {
      this.log = log;
      current = from.file();
      log.beingRead = current;
      log.readers.incrementAndGet();
    }

    /** The file before is kept too, since a caller that reconnects may not have got all of it. */
    void sent(LogReader.Cursor cursor) {
      if (!cursor.file().equals(current)) {
        log.beingRead = current;
        current = cursor.file();
      }
    }

    /** It has sent the end of the output, and will not be back. */
    void finished() {
      finished = true;
    }

    @Override
    public void close() {
      log.readerDueBy = System.nanoTime() + (finished ? 0 : READER_PATIENCE.toNanos());
      log.readers.decrementAndGet();
    }
  }

  /** What is known of one job's log. */
  private static final class Log {
    final @Nullable Log previous;
    final boolean attached;
    final boolean keepsUnreadOutput;
    final AtomicInteger readers = new AtomicInteger();
    volatile long readerDueBy = System.nanoTime() + READER_PATIENCE.toNanos();
    volatile String beingRead = "";
    long reservedFrom = -1;
    boolean hasRoom = true;

    /** Null until it is known: the last worker may have left conmon paused. */
    volatile @Nullable Boolean paused;

    Log(Job job, @Nullable Log previous) {
      this.previous = previous;
      attached = job.terms().attached();
      keepsUnreadOutput = attached || job.role() == Role.CLAIM;
    }

    /** A reader that is still at an earlier attempt's log will come to this one. */
    boolean hasReader() {
      return attached
          && (readers.get() > 0
              || System.nanoTime() - readerDueBy < 0
              || (previous != null && previous.hasReader()));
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
  void follow(Attempt attempt) throws IOException {
    Log log = logOf(ledger.job(attempt.jobId()), attempt.number());
    synchronized (log) {
      tend(attempt.id(), log, Disk.of(sandboxes.state()));
    }
  }

  Reader read(Job job, int attempt, LogReader.Cursor from) {
    synchronized (logs) {
      return new Reader(logOf(job, attempt), from);
    }
  }

  /** Whether a log is still needed, though its job may be gone. */
  public boolean isBeingRead(String id) {
    Log log = logs.get(id);
    return log != null && log.readers.get() > 0;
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
    boolean hasReader = log.hasReader();
    int unread =
        log.keepsUnreadOutput && files.file(LogFiles.WITHIN_LIMIT).toFile().exists()
            ? files.trim(hasReader ? log.beingRead : null)
            : 0;
    Attempt attempt = ledger.findLive(id).orElse(null);
    if (attempt == null) {
      finish(id, log, files, hasReader);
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
      if (!hadReader && log.readers.get() == 0) {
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
