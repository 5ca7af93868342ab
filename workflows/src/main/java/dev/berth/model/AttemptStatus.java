package dev.berth.model;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An attempt that has ended, and after which its job was queued again. */
@JsonIgnoreProperties(ignoreUnknown = true)
public record AttemptStatus(
    int attempt,
    List<String> gpus,
    @Nullable Instant startedAt,
    Instant goneAt,
    Outcome outcome,
    Usage usage) {}
