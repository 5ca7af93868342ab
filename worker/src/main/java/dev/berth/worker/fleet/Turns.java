package dev.berth.worker.fleet;

import static dev.berth.model.BerthException.Kind.UNAVAILABLE;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.function.Supplier;

/**
 * Lets a few calls through to Temporal at a time, in order. Hundreds at once, as when a user stops
 * all their jobs, would fill the server's cache of workflows, and all miss their deadlines
 * together.
 */
final class Turns {
  static final int AT_ONCE = 16;

  private final Semaphore turns = new Semaphore(AT_ONCE, true);
  private final Duration patience;

  Turns(Duration patience) {
    this.patience = patience;
  }

  <T> T take(Supplier<T> call) {
    try {
      if (!turns.tryAcquire(patience.toMillis(), MILLISECONDS)) {
        throw UNAVAILABLE.because("Temporal is still busy with earlier requests");
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw UNAVAILABLE.because("the wait for Temporal was interrupted", e);
    }
    try {
      return call.get();
    } finally {
      turns.release();
    }
  }
}
