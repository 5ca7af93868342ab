package dev.berth.cli.console;

import dev.berth.model.Words;
import java.time.Duration;
import java.time.Instant;

/** Progress on stderr: redrawn in place on a terminal, and a line every few seconds elsewhere. */
public final class ProgressLine implements AutoCloseable {
  private static final Duration BETWEEN_LINES = Duration.ofSeconds(5);

  private final boolean redraws = Console.isTerminal(2);
  private Instant shownAt = Instant.EPOCH;
  private boolean closed;

  public synchronized void show(String text) {
    if (!closed && (redraws || shownAt.plus(BETWEEN_LINES).isBefore(Instant.now()))) {
      shownAt = Instant.now();
      Console.write(
          Console.ERR,
          (redraws ? "\r\033[K\033[?7l" : "")
              + "berth: "
              + Words.printable(text)
              + (redraws ? "\033[?7h" : "\n"));
    }
  }

  @Override
  public synchronized void close() {
    if (redraws && !closed && shownAt.isAfter(Instant.EPOCH)) {
      Console.write(Console.ERR, "\r\033[K");
    }
    closed = true;
  }
}
