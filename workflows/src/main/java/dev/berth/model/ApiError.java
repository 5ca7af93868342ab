package dev.berth.model;

import dev.berth.model.BerthException.Kind;

/** The body of every error from the local API. */
public record ApiError(Kind error, String message) {
  /** A failure that is not a {@link BerthException} counts as unavailable. */
  public static ApiError of(Exception failure) {
    return new ApiError(
        failure instanceof BerthException known ? known.kind() : Kind.UNAVAILABLE,
        BerthException.describe(failure));
  }

  public BerthException toException() {
    return error.because(message);
  }
}
