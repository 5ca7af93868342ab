package dev.berth.benchmark;

import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;

import dev.berth.testing.Host;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** One part's Markdown, which is printed as it comes and kept in target/benchmark. */
final class Report {
  private final Path file;
  private final List<List<String>> goals = new ArrayList<>();

  Report(String part) throws IOException {
    file = Files.createDirectories(Host.CHECKOUT.resolve("target/benchmark")).resolve(part + ".md");
    Files.deleteIfExists(file);
    line("");
    line(
        "`tests/bin/benchmark %s%s`, on %d cores, Linux %s and Java %s."
            .formatted(
                part,
                Options.describe(),
                Runtime.getRuntime().availableProcessors(),
                System.getProperty("os.version"),
                System.getProperty("java.version")));
  }

  /** To about three digits. */
  static String figure(double value, String unit) {
    double size = Math.abs(value);
    return Double.isNaN(value)
        ? "missing"
        : String.format(
            Locale.ROOT, size >= 100 ? "%,.0f%s" : size >= 10 ? "%.1f%s" : "%.2f%s", value, unit);
  }

  void line(String text) throws IOException {
    System.out.println(text);
    Files.writeString(file, text + "\n", CREATE, APPEND);
  }

  /** A file beside the report. */
  void keep(String name, String text) throws IOException {
    Files.writeString(file.resolveSibling(name), text);
  }

  void table(String... headings) throws IOException {
    line("");
    row(headings);
    line("|---".repeat(headings.length) + "|");
  }

  void row(String... cells) throws IOException {
    line("| " + String.join(" | ", cells) + " |");
  }

  /** Notes a goal for a ratio. A bound of NaN is none. */
  void atLeast(String goal, double ratio, double must, double aim) {
    goal(goal, figure(ratio, "×"), verdict(ratio, "≥", must, "×"), verdict(ratio, "≥", aim, "×"));
  }

  void atMost(String goal, double value, String unit, double must, double aim) {
    goal(
        goal, figure(value, unit), verdict(value, "≤", must, unit), verdict(value, "≤", aim, unit));
  }

  void goal(String goal, String measured, String must, String aim) {
    goals.add(List.of(goal, measured, must, aim));
  }

  void finish() throws IOException {
    if (!goals.isEmpty()) {
      table("Goal", "Measured", "Must reach", "Aim");
    }
    for (List<String> goal : goals) {
      row(goal.toArray(String[]::new));
    }
  }

  static String verdict(boolean met) {
    return met ? "met" : "**not met**";
  }

  private static String verdict(double value, String relation, double bound, String unit) {
    if (Double.isNaN(bound)) {
      return "";
    }
    boolean met = relation.equals("≥") ? value >= bound : value <= bound;
    return "%s %s%s: %s"
        .formatted(
            relation,
            BigDecimal.valueOf(bound).stripTrailingZeros().toPlainString(),
            unit,
            Double.isNaN(value) ? "not measured" : verdict(met));
  }
}
