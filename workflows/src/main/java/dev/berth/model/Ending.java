package dev.berth.model;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import org.jspecify.annotations.Nullable;

/**
 * How a job or a gang ended: with a result or an error, never both. A single job is a gang of one.
 *
 * @param lostNode set if the error is that node's loss
 */
@JsonIgnoreProperties(ignoreUnknown = true)
public record Ending(
    @Nullable GangStatus result,
    @Nullable ApiError error,
    @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable String lostNode) {
  public static Ending of(GangStatus result) {
    return new Ending(result, null, null);
  }

  public static Ending of(BerthException error) {
    return new Ending(null, ApiError.of(error), error.node());
  }

  /** The result, unless there is an error to throw. */
  public GangStatus orThrow() {
    if (error != null) {
      throw failure();
    }
    return requireNonNull(result);
  }

  /** For one that has an error. */
  public BerthException failure() {
    return requireNonNull(error).toException().about(lostNode);
  }
}
