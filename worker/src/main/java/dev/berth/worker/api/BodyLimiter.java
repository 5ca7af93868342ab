package dev.berth.worker.api;

import static dev.berth.model.BerthException.Kind.UNAVAILABLE;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.berth.model.BerthException;
import java.io.Closeable;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;

/** Bounds the memory that requests take while their bodies arrive and are parsed. */
final class BodyLimiter {
  /** Most bodies are smaller than this, and never wait. */
  static final int SMALL_BYTES = 16 << 10;

  private static final int MOST_LARGE = 32;
  private static final int MOST_LARGE_OF_ONE_USER = 4;
  private static final Duration PATIENCE = Duration.ofSeconds(30);

  private final Semaphore all = new Semaphore(MOST_LARGE, true);
  private final Map<Integer, Semaphore> byUser = new ConcurrentHashMap<>();

  /** Waits for a turn at reading a large body. The turn lasts until the result is closed. */
  Closeable awaitTurn(int uid) throws InterruptedException {
    Semaphore own = byUser.computeIfAbsent(uid, _ -> new Semaphore(MOST_LARGE_OF_ONE_USER, true));
    acquire(own);
    try {
      acquire(all);
    } catch (InterruptedException | BerthException e) {
      own.release();
      throw e;
    }
    return () -> {
      all.release();
      own.release();
    };
  }

  private static void acquire(Semaphore turns) throws InterruptedException {
    if (!turns.tryAcquire(PATIENCE.toMillis(), MILLISECONDS)) {
      throw UNAVAILABLE.because("too many large requests are arriving at once; try again");
    }
  }
}
