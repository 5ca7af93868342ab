package dev.berth.worker.lifecycle;

import dev.berth.linux.Threads;
import dev.berth.model.Finding;
import java.io.Closeable;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.LongSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The worker's loops, each on a thread of its own so that a slow one delays no other. An exception
 * is tried again. An {@link Error} is not caught, and ends the worker.
 */
public final class Chores implements Closeable {
  private static final Logger log = LoggerFactory.getLogger(Chores.class);
  private static final Duration AFTER_A_FAILURE = Duration.ofMillis(250);

  /** A loop that has finished no round for this long past its pause has hung, or keeps failing. */
  private static final Duration STALLED = Duration.ofSeconds(30);

  /** One round of a chore. */
  public interface Chore {
    void run() throws IOException, InterruptedException;
  }

  /** One round of a chore that says how long to pause before the next. */
  public interface PacedChore {
    Duration run() throws IOException, InterruptedException;
  }

  private final List<Loop> loops = new CopyOnWriteArrayList<>();
  private final LongSupplier nanos;

  public Chores() {
    this(System::nanoTime);
  }

  Chores(LongSupplier nanos) {
    this.nanos = nanos;
  }

  public void every(Duration pause, String name, Chore chore) {
    paced(
        name,
        () -> {
          chore.run();
          return pause;
        });
  }

  public void paced(String name, PacedChore chore) {
    Loop loop = new Loop(name, chore);
    loops.add(loop);
    loop.thread.start();
  }

  public Finding finding() {
    List<String> stopped = loops.stream().flatMap(loop -> loop.trouble().stream()).toList();
    return stopped.isEmpty()
        ? Finding.fine("loops", loops.size() + " running")
        : Finding.fault("loops", String.join("; ", stopped));
  }

  @Override
  public void close() throws IOException {
    loops.forEach(loop -> loop.thread.interrupt());
    try {
      for (Loop loop : loops) {
        loop.thread.join(1000);
      }
    } catch (InterruptedException e) {
      throw new InterruptedIOException();
    }
  }

  private final class Loop {
    final String name;
    final PacedChore chore;
    final Thread thread;
    volatile long dueAt = nanos.getAsLong();
    volatile String failure = "";

    Loop(String name, PacedChore chore) {
      this.name = name;
      this.chore = chore;
      thread = Threads.named(name).newThread(this::repeat);
    }

    Optional<String> trouble() {
      if (!thread.isAlive()) {
        return Optional.of(name + " has stopped");
      }
      return nanos.getAsLong() - dueAt < STALLED.toNanos()
          ? Optional.empty()
          : Optional.of(name + (failure.isEmpty() ? " hangs" : " keeps failing: " + failure));
    }

    private void repeat() {
      Duration pause = Duration.ZERO;
      try {
        while (true) {
          try {
            pause = chore.run();
            dueAt = nanos.getAsLong() + pause.toNanos();
            failure = "";
          } catch (IOException | RuntimeException e) {
            if (!failure.equals(e.toString()) && !Thread.currentThread().isInterrupted()) {
              log.warn("{} failed, and will be tried again: {}", name, e.toString());
            }
            failure = e.toString();
            pause = Collections.max(List.of(pause, AFTER_A_FAILURE));
          }
          Thread.sleep(pause.toMillis());
        }
      } catch (InterruptedException e) {
        log.debug("{} has stopped", name);
      }
    }
  }
}
