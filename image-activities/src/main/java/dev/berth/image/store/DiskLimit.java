package dev.berth.image.store;

import static dev.berth.model.BerthException.Kind.NO_CAPACITY;

import dev.berth.model.BerthException;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;

/** Keeps the unpacked layers within the operator's limit. */
public record DiskLimit(Catalog catalog, long bytes, DiskReserve reserve) {
  /** An allowance of what could be added now if every unused pulled image went. */
  LongConsumer budget() {
    return allowance(bytes - catalog.heldBytes());
  }

  /** A counter of bytes that throws once they add up to more than {@code room}. */
  LongConsumer allowance(long room) {
    AtomicLong left = new AtomicLong(room);
    return count -> {
      if (left.addAndGet(-count) < 0) {
        throw exceeded();
      }
    };
  }

  /** Pulls and imports that run together each had the same budget, so their sum is checked too. */
  void checkHeld() {
    if (catalog.heldBytes() > bytes) {
      throw exceeded();
    }
  }

  /** What one user's imports may take. Nothing collects them, so some is left for the others. */
  long importShare(long uid) throws IOException {
    return uid == 0 ? Long.MAX_VALUE : Math.min(bytes, reserve.capacity()) / 4 * 3;
  }

  /** Deletes nameless layers, then the least recently used pulls, until the rest fits. */
  public void enforce() throws IOException {
    while (catalog.usedBytes() > bytes) {
      catalog.sweep(layer -> true);
      if (catalog.usedBytes() <= bytes || !catalog.evict()) {
        return;
      }
    }
  }

  private BerthException exceeded() {
    return NO_CAPACITY.because(
        "it does not fit in the image store's disk limit of "
            + (bytes >> 20)
            + " MiB beside the imported images and those in use");
  }
}
