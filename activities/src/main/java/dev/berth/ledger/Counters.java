package dev.berth.ledger;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import org.jspecify.annotations.Nullable;

/** What the kernel counted for a job. A figure is null where it keeps none. */
@JsonIgnoreProperties("outOfMemory")
public record Counters(@Nullable Double cpuSeconds, @Nullable Long peakMemoryBytes) {
  public static final Counters NONE = new Counters(null, null);

  /** These counters, with {@code earlier} filling in for a cgroup that is no longer there. */
  public Counters or(Counters earlier) {
    return new Counters(
        cpuSeconds == null ? earlier.cpuSeconds : cpuSeconds,
        peakMemoryBytes == null ? earlier.peakMemoryBytes : peakMemoryBytes);
  }
}
