package dev.berth.worker.fleet;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import dev.berth.model.ApiError;
import dev.berth.model.Status;
import org.jspecify.annotations.Nullable;

/**
 * The answer to a {@link Question}: either an error or the rest.
 *
 * @param frames some of the log, which has {@code more} for now or is at its end
 */
@SuppressWarnings("ArrayRecordComponent") // Answers are passed on, never compared.
@JsonIgnoreProperties(ignoreUnknown = true)
public record Answer(
    @Nullable ApiError error, @Nullable Status status, byte[] frames, boolean more) {}
