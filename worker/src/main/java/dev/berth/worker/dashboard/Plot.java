package dev.berth.worker.dashboard;

import dev.berth.model.Size;
import dev.berth.model.Span;
import dev.berth.worker.report.Series;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** One figure over time, for {@code plot.js} to draw. */
public record Plot(String title, boolean inBytes, List<Long> at, List<Long> values) {
  private static final List<Map.Entry<String, String>> TITLES =
      List.of(
          Map.entry(Series.GPU_PERCENT, "GPU use"),
          Map.entry(Series.GPU_MEMORY, "GPU memory"),
          Map.entry(Series.CPU_PERCENT, "CPU"),
          Map.entry(Series.MEMORY, "Memory"));

  /** One for each figure that was measured. */
  public static List<Plot> all(Series series) {
    return TITLES.stream()
        .flatMap(title ->
            Stream.ofNullable(series.figures().get(title.getKey()))
                .map(values ->
                    new Plot(
                        title.getValue(), title.getKey().endsWith("Bytes"), series.at(), values)))
        .toList();
  }

  public String latest() {
    return words(values.getLast());
  }

  public Span span() {
    return Span.between(Instant.ofEpochSecond(at.getFirst()), Instant.ofEpochSecond(at.getLast()));
  }

  /** The plot in words, for screen readers. */
  public String summary() {
    return title
        + " over "
        + span()
        + ": at most "
        + words(Collections.max(values))
        + ", and last "
        + latest();
  }

  private String words(long value) {
    return value == Series.UNKNOWN ? "unknown" : inBytes ? new Size(value).rounded() : value + "%";
  }
}
