package dev.berth.image.registry;

import java.util.concurrent.atomic.AtomicLong;

/** The counters behind {@link Progress}, which several threads advance. */
final class Meter {
  final AtomicLong total = new AtomicLong();
  final AtomicLong downloaded = new AtomicLong();
  final AtomicLong unpacked = new AtomicLong();

  Progress read() {
    return new Progress(total.get(), downloaded.get(), unpacked.get());
  }
}
