package dev.berth.worker.guard;

import static java.util.Comparator.comparingLong;
import static java.util.Objects.requireNonNull;

import dev.berth.ledger.Attempt;
import dev.berth.ledger.Ledger;
import dev.berth.linux.Disk;
import dev.berth.linux.Poll;
import dev.berth.model.Outcome.Reason;
import dev.berth.model.Size;
import dev.berth.model.State;
import dev.berth.model.Words;
import dev.berth.process.Stopper;
import dev.berth.sandbox.DiskUse;
import dev.berth.sandbox.Sandboxes;
import dev.berth.step.ProcessTree.Part;
import dev.berth.step.ProcessTrees;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;

/**
 * Ends the job that eats into the reserve of the node's disk. Most file systems have no quota that
 * could do it, so this polls, and does so more often as free space shrinks.
 */
final class DiskGuard {
  private static final long FASTEST_BYTES_A_SECOND = 4L << 30;
  private static final long FASTEST_FILES_A_SECOND = 200_000;
  private static final long FIRST_FILES_MEASURED = 10_000;

  /** Some file systems free a deleted file's blocks a little later. */
  private static final Duration SETTLING = Duration.ofSeconds(2);

  private static final Duration DYING = Duration.ofMillis(200);
  private static final Duration BETWEEN_MEASURES = Duration.ofMillis(10);

  private final Ledger ledger;
  private final Collection<Attempt> running;
  private final ProcessTrees trees;
  private final Sandboxes sandboxes;
  private final Stopper stopper;
  private volatile boolean exhausted;
  private volatile long shortAt = System.nanoTime();

  /** What was free when the jobs were last judged, and the job that was ended then. */
  private Disk.Space judgedAt = Disk.Space.NONE;

  private String ended = "";
  private long judgeAgainAt = System.nanoTime();

  DiskGuard(Ledger ledger, ProcessTrees trees, Sandboxes sandboxes, Stopper stopper)
      throws IOException {
    this.ledger = ledger;
    running = ledger.view(attempt -> attempt.startedAt() != null);
    this.trees = trees;
    this.sandboxes = sandboxes;
    this.stopper = stopper;
    exhausted = Disk.of(sandboxes.state()).isShort();
  }

  boolean isExhausted() {
    return exhausted;
  }

  /** Whether the disk has been short at any time since a reading of {@link System#nanoTime}. */
  boolean wasShortSince(long nanos) {
    try {

      return Disk.of(sandboxes.state()).isShort() || exhausted || shortAt - nanos > 0;
    } catch (IOException e) {
      return false;
    }
  }

  /** Returns how soon to look again. */
  Duration look() throws IOException, InterruptedException {
    Disk disk = Disk.of(sandboxes.state());
    shortAt = exhausted || disk.isShort() ? System.nanoTime() : shortAt;
    exhausted = disk.isShort();
    if (!exhausted) {
      judgedAt = disk.total();
    } else if (ledger.isLive(ended) && ledger.get(ended).state() != State.STUCK) {
      judgeAgainAt = System.nanoTime() + SETTLING.toNanos();
    }
    if (exhausted && (hasShrunk(disk) || System.nanoTime() - judgeAgainAt > 0)) {
      long began = System.nanoTime();
      judge(disk);
      judgedAt = Disk.of(sandboxes.state()).free();
      // A disk that something else has filled stays short, and must not be walked all the time.
      judgeAgainAt = System.nanoTime() + SETTLING.toNanos() + 20 * (System.nanoTime() - began);
    }
    Disk.Space next = exhausted ? disk.free() : disk.spare();
    return running.isEmpty() && exhausted
        ? SETTLING.dividedBy(10)
        : Collections.min(
            List.of(
                Pace.before(next.bytes(), FASTEST_BYTES_A_SECOND),
                Pace.before(
                    disk.total().files() == 0 ? Long.MAX_VALUE : next.files(),
                    FASTEST_FILES_A_SECOND)));
  }

  private boolean hasShrunk(Disk disk) {
    return judgedAt.bytes() - disk.free().bytes() > disk.reserve().bytes() / 8
        || judgedAt.files() - disk.free().files() > disk.reserve().files() / 8;
  }

  private void judge(Disk disk) throws IOException, InterruptedException {
    boolean ofFiles = disk.spare().bytes() >= 0;
    ToLongFunction<Disk.Space> amount = ofFiles ? Disk.Space::files : Disk.Space::bytes;
    // A job that holds less did not fill the disk, and ending it would mend nothing.
    long least = amount.applyAsLong(disk.reserve()) / 4;
    List<String> jobs =
        running.stream().filter(job -> !stopper.isPastGrace(job)).map(Attempt::id).toList();
    Map<String, Long> suspects = new HashMap<>();
    long mostFiles = FIRST_FILES_MEASURED / 10;
    while (suspects.isEmpty() && !jobs.isEmpty()) {
      mostFiles *= 10;
      List<String> unfinished = new ArrayList<>();
      for (String id : jobs) {
        Disk.Space use = useOf(id, mostFiles);
        if (amount.applyAsLong(use) >= least) {
          suspects.put(id, amount.applyAsLong(use));
        } else if (use.files() >= mostFiles) {
          unfinished.add(id);
        }
      }
      jobs = unfinished;
    }
    if (!suspects.isEmpty() && Disk.of(sandboxes.state()).isShort()) {
      String id = culprit(suspects, amount, mostFiles);
      long use = requireNonNull(suspects.get(id));
      end(id, ofFiles ? Words.count(use, "file") : new Size(use).rounded());
    }
  }

  /** The one that is growing fastest, or if none grows the largest. */
  private String culprit(
      Map<String, Long> suspects, ToLongFunction<Disk.Space> amount, long mostFiles)
      throws IOException, InterruptedException {
    Map<String, Long> growth = new HashMap<>();
    if (suspects.size() > 1) {
      Thread.sleep(BETWEEN_MEASURES.toMillis());
      for (Map.Entry<String, Long> suspect : suspects.entrySet()) {
        long grown = amount.applyAsLong(useOf(suspect.getKey(), mostFiles)) - suspect.getValue();
        // A log that ticks over is no growth.
        growth.put(suspect.getKey(), grown > suspect.getValue() / 1000 ? grown : 0);
      }
    }
    return Collections.max(
        suspects.keySet(),
        comparingLong((String id) -> growth.getOrDefault(id, 0L))
            .thenComparing(id -> suspects.getOrDefault(id, 0L)));
  }

  private void end(String id, String use) throws IOException, InterruptedException {
    ended = id;
    stopper.killNow(
        id, Reason.OUT_OF_DISK.outcome("the node's disk ran out, of which this job took " + use));
    Poll.until(DYING, () -> trees.of(id).isEmpty(Part.JOB));
  }

  private Disk.Space useOf(String id, long mostFiles) throws IOException {
    return DiskUse.of(sandboxes, id, trees.of(id).jobProcesses(), mostFiles);
  }
}
