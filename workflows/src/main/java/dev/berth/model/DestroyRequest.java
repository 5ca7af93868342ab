package dev.berth.model;

import com.fasterxml.jackson.annotation.JsonInclude;
import org.jspecify.annotations.Nullable;

/**
 * Asks for a job's end.
 *
 * @param grace null for the spec's
 * @param token Berth's own requests name the very job or attempt that they mean, since another job
 *     may have the id by the time that they arrive
 */
public record DestroyRequest(
    String id,
    @Nullable Span grace,
    @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable String token) {
  public DestroyRequest(String id, @Nullable Span grace) {
    this(id, grace, null);
  }
}
