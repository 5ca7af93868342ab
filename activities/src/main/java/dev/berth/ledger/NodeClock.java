package dev.berth.ledger;

import dev.berth.linux.Proc;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;

/** Tells the time. */
public interface NodeClock {
  Moment now();

  /** On Linux, nanoTime is CLOCK_MONOTONIC, which every worker of one boot reads alike. */
  static NodeClock system() throws IOException {
    String boot = Proc.bootId();
    return () -> new Moment(Instant.now(), boot, Duration.ofNanos(System.nanoTime()));
  }
}
