package dev.berth.benchmark;

import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.EnumSet;
import java.util.Locale;
import java.util.Set;
import java.util.TreeSet;

/** The NAME=VALUE words that tests/bin/benchmark was given. */
final class Options {
  private static final String PREFIX = "berth.benchmark.";
  private static final Set<String> KNOWN = new TreeSet<>();

  static final int ROUNDS = size("rounds", 60);
  static final int WARM_UP = size("warm-up", 300);
  static final int BURST = size("burst", 40);
  static final int PARKED = size("parked", 100);
  static final int TASKS = size("tasks", 1000);
  static final int IDLE_SECONDS = size("idle-seconds", 20);
  static final int RUNNING = size("running", 1000);
  static final int RECORDS = size("records", 10_000);
  static final int QUEUED = size("queued", 5000);
  static final int LOG_MEGABYTES = size("log-mb", 1000);
  static final int IMAGE_MEGABYTES = size("image-mb", 200);
  static final int CYCLES = size("cycles", 20_000);
  static final Set<Measure> MEASURES = chosen("only", Measure.class);
  static final Set<Entry> ENTRIES = chosen("with", Entry.class);

  /** The rounds of whatever takes about a second. */
  static final int FEW_ROUNDS = Math.max(1, ROUNDS / 10);

  /** What {@code only=} chooses from. */
  enum Measure {
    FIRST,
    CYCLE,
    START,
    KILL,
    BURST,
    MEMORY,
    CLAIM,
    HANDOVER,
    ARRAY,
    IDLE,
    EXEC,
    RESIZE,
    GANG,
    RESTART,
    PS,
    LOGS,
    PULL,
    QUEUE,
    SWEEP,
    SHARE
  }

  private Options() {}

  static boolean wants(Measure... any) {
    return Arrays.stream(any).anyMatch(MEASURES::contains);
  }

  /** Those that were given, each after a space. One that is unknown is an error. */
  static String describe() {
    StringBuilder words = new StringBuilder();
    for (String key : new TreeSet<>(System.getProperties().stringPropertyNames())) {
      if (key.startsWith(PREFIX)) {
        String name = key.substring(PREFIX.length());
        assertThat(name).as("an option").isIn(KNOWN);
        words.append(" " + name + "=" + System.getProperty(key));
      }
    }
    return words.toString();
  }

  private static int size(String name, int full) {
    int size = Integer.parseInt(System.getProperty(PREFIX + name, "" + full));
    assertThat(size).as(name).isPositive();
    KNOWN.add(name);
    return size;
  }

  private static <T extends Enum<T>> Set<T> chosen(String name, Class<T> type) {
    String words = System.getProperty(PREFIX + name, "all");
    KNOWN.add(name);
    return words.equals("all")
        ? EnumSet.allOf(type)
        : Arrays.stream(words.split(","))
            .map(word -> Enum.valueOf(type, word.toUpperCase(Locale.ROOT)))
            .collect(toSet());
  }
}
