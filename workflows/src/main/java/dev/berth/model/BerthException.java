package dev.berth.model;

import com.fasterxml.jackson.annotation.JsonValue;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** An error meant for the caller: one line that names the cause. */
public final class BerthException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** Named for what the caller should do next. */
  public enum Kind {
    /** Fix the request. */
    INVALID,
    /** Ask as someone else, or change the node's policy. */
    FORBIDDEN,
    /** Check the name. */
    NOT_FOUND,
    /** Choose another id or name, or wait until it is free. */
    CONFLICT,
    /** Try another node, or ask for less. */
    NO_CAPACITY,
    /** Try another node. */
    DRAINED,
    /** The job may have run in part. Start it again if that is safe. */
    NODE_LOST,
    /** Fix what the message names, then launch under a new id. */
    LAUNCH_FAILED,
    /** Try again later. */
    UNAVAILABLE;

    @JsonValue
    @Override
    public String toString() {
      return Words.of(this);
    }

    public BerthException because(String message) {
      return new BerthException(this, message, null, null);
    }

    public BerthException because(String message, Throwable cause) {
      return new BerthException(this, message, cause, null);
    }
  }

  private final Kind kind;
  private final @Nullable String node;

  private BerthException(
      Kind kind, String message, @Nullable Throwable cause, @Nullable String node) {
    super(message, cause);
    this.kind = kind;
    this.node = node;
  }

  /** The same error, with the node that was lost. */
  public BerthException about(@Nullable String lost) {
    return new BerthException(kind, describe(this), getCause(), lost);
  }

  public @Nullable String node() {
    return node;
  }

  public Kind kind() {
    return kind;
  }

  /** The message of any failure, fit to show a person. */
  public static String describe(Throwable failure) {
    String message = failure.getMessage();
    boolean explainsItself =
        failure.getClass().getName().startsWith("dev.berth.")
            || failure.getClass() == IOException.class;
    return explainsItself && message != null ? message : failure.toString();
  }

  /** Does some work, and returns false if that was unavailable. Any other error is thrown. */
  public static boolean unlessUnavailable(Runnable work) {
    try {
      work.run();
      return true;
    } catch (BerthException e) {
      if (e.kind() != Kind.UNAVAILABLE) {
        throw e;
      }
      return false;
    }
  }
}
