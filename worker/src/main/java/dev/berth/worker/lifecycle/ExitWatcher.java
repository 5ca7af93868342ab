package dev.berth.worker.lifecycle;

import static java.util.Objects.requireNonNull;

import dev.berth.ledger.Attempt;
import dev.berth.ledger.Ledger;
import dev.berth.linux.Libc;
import dev.berth.linux.Pidfd;
import dev.berth.model.Outcome;
import dev.berth.model.Span;
import dev.berth.process.Stopper;
import dev.berth.step.ProcessTrees;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** One thread that notices the end of every job at once, through a pidfd of each one's init. */
public final class ExitWatcher implements Closeable {
  private static final int LONGEST_WAIT_MILLIS = 1000;
  private static final int EFD_NONBLOCK = 0x800;

  private record Watched(String id, Pidfd init) {}

  private final Ledger ledger;
  private final ProcessTrees trees;
  private final Stopper stopper;
  private final Queue<Attempt> arrivals = new ConcurrentLinkedQueue<>();
  private final List<Watched> watched = new ArrayList<>();
  private final int doorbell = Libc.eventfd(0, Libc.O_CLOEXEC | EFD_NONBLOCK);
  private volatile boolean closed;

  public ExitWatcher(Ledger ledger, ProcessTrees trees, Stopper stopper) {
    this.ledger = ledger;
    this.trees = trees;
    this.stopper = stopper;
  }

  /** For an attempt whose command is about to start. */
  void watch(Attempt attempt) {
    arrivals.add(attempt);
    ring();
  }

  /** Adopts the jobs that run, and fences those that ended while no worker was there. */
  public void start(Chores chores) throws IOException {
    for (Attempt attempt : ledger.live()) {
      if (attempt.startedAt() != null && attempt.fence() == null) {
        adopt(attempt);
      }
    }
    chores.every(Duration.ZERO, "exit-watcher", this::look);
  }

  @Override
  public void close() {
    closed = true;
    ring();
  }

  private void ring() {
    Libc.write(doorbell, new byte[] {1, 0, 0, 0, 0, 0, 0, 0}, 8);
  }

  private void look() throws IOException, InterruptedException {
    if (closed) {
      watched.forEach(job -> job.init().close());
      throw new InterruptedException();
    }
    for (Attempt next = arrivals.peek(); next != null; next = arrivals.peek()) {
      adopt(next);
      arrivals.remove();
    }
    awaitExits();
  }

  private void awaitExits() throws IOException {
    int[] descriptors = new int[2 * watched.size() + 2];
    for (int i = 0; i <= watched.size(); i++) {
      descriptors[2 * i] = i < watched.size() ? watched.get(i).init().descriptor() : doorbell;
      descriptors[2 * i + 1] = Libc.POLLIN;
    }
    Libc.poll(descriptors, watched.size() + 1L, LONGEST_WAIT_MILLIS);
    Libc.read(doorbell, new byte[8], 8);
    for (int i = watched.size() - 1; i >= 0 && !closed; i--) {
      if (descriptors[2 * i + 1] >> 16 != 0) {
        ended(watched.get(i).id());
        watched.remove(i).init().close();
      }
    }
  }

  private void adopt(Attempt attempt) throws IOException {
    Optional<Pidfd> init = trees.of(attempt.id()).openJobProcess(requireNonNull(attempt.initPid()));
    if (init.isPresent()) {
      watched.add(new Watched(attempt.id(), init.get()));
    } else {
      ended(attempt.id());
    }
  }

  private void ended(String id) throws IOException {
    if (ledger.isLive(id) && ledger.get(id).fence() == null) {
      stopper.fence(id, Span.ZERO, Outcome.Reason.EXITED.outcome());
    }
  }
}
