package dev.berth.image.format;

import static dev.berth.model.BerthException.Kind.NO_CAPACITY;
import static dev.berth.model.BerthException.Kind.UNAVAILABLE;
import static java.util.Objects.requireNonNull;

import dev.berth.model.BerthException;
import dev.berth.model.Words;
import java.io.IOException;
import java.io.UncheckedIOException;

/** Turns whatever goes wrong in the store into one line: {@code cannot ACTION: CAUSE}. */
public final class Failures {
  public interface Action {
    void run() throws IOException;
  }

  public interface Query<T> {
    T run() throws IOException;
  }

  public interface Work<T> {
    T run() throws IOException, InterruptedException;
  }

  private Failures() {}

  public static void run(String action, Action body) {
    explain(
        action,
        () -> {
          body.run();
          return true;
        });
  }

  public static <T> T explain(String action, Query<T> body) {
    try {
      return body.run();
    } catch (IOException | UncheckedIOException | BerthException e) {
      throw translate(action, e);
    }
  }

  public static <T> T explainInterruptibly(String action, Work<T> body)
      throws InterruptedException {
    try {
      return body.run();
    } catch (IOException | UncheckedIOException | BerthException e) {
      if (Thread.interrupted()) {
        throw new InterruptedException();
      }
      throw translate(action, e);
    }
  }

  private static BerthException translate(String action, Exception failure) {
    String cause =
        Words.printable(
            BerthException.describe(
                failure instanceof UncheckedIOException unchecked
                    ? requireNonNull(unchecked.getCause())
                    : failure));
    if (failure instanceof BerthException known) {
      return known.kind().because("cannot " + action + ": " + cause, failure);
    }
    // The JDK gives no error number, only its text.
    if (cause.contains("No space left on device") || cause.contains("Disk quota exceeded")) {
      return NO_CAPACITY.because("cannot " + action + ": the image store's disk is full", failure);
    }
    return UNAVAILABLE.because("cannot " + action + ": " + cause, failure);
  }
}
