package dev.berth.cli.job;

import static dev.berth.model.BerthException.Kind.INVALID;
import static dev.berth.model.Words.quote;

import dev.berth.model.OutputPaths;
import dev.berth.model.Spec;
import dev.berth.model.TimeoutSignal;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options of {@code run} that say how often a job runs, when, and where its output goes. */
final class QueueOptions {
  @Option(
      names = "--array",
      paramLabel = "INDICES",
      description = "Run a task for each index, as in 0-39%%4 for at most 4 at once.")
  @Nullable String array;

  @Option(
      names = "--param",
      paramLabel = "NAME=A,B",
      description = "Run a task for each combination, with {NAME} replaced in the command.")
  List<String> params = new ArrayList<>();

  @Option(
      names = "--after",
      paramLabel = "ID",
      split = ",",
      description = "Wait until this job or array has succeeded.")
  List<String> after = new ArrayList<>();

  @Option(
      names = "--after-any",
      paramLabel = "ID",
      split = ",",
      description = "Wait until this job or array has ended in any way.")
  List<String> afterAny = new ArrayList<>();

  @Option(
      names = "--priority",
      paramLabel = "low|normal|high",
      description = "A job of low priority takes what is idle, and is preempted and requeued.")
  Spec.@Nullable Priority priority;

  @Option(names = "--hold", description = "Stay in the queue until 'berth update --release'.")
  boolean hold;

  @Option(
      names = {"--timeout-signal", "--signal"},
      paramLabel = "SIGNAL@D",
      description = "Send a signal this long before the time limit, as in USR1@5m.")
  @Nullable TimeoutSignal timeoutSignal;

  @Option(
      names = {"-o", "--output"},
      paramLabel = "FILE",
      description = "Also write the output there; %%j is the id and %%a the index.")
  @Nullable String output;

  @Option(
      names = "--error",
      paramLabel = "FILE",
      description = "Write stderr there, and not with the output.")
  @Nullable String error;

  @Option(names = "--append", description = "Add to those files, and do not empty them first.")
  boolean append;

  Spec applyTo(Spec spec) {
    Spec given =
        Spec.builder()
            .array(array)
            .params(params())
            .after(after)
            .afterAny(afterAny)
            .priority(priority)
            .hold(hold ? true : null)
            .timeoutSignal(timeoutSignal)
            .output(absolute(output))
            .errorOutput(absolute(error))
            .appendOutput(append ? true : null)
            .build();
    return spec.toBuilder().overriddenBy(given).build();
  }

  private static @Nullable String absolute(@Nullable String pattern) {
    return pattern == null || pattern.startsWith("/")
        ? pattern
        : OutputPaths.within(Caller.directory(), pattern);
  }

  /** A comma that is part of a value has a backslash before it. */
  private Map<String, List<String>> params() {
    Map<String, List<String>> all = new LinkedHashMap<>();
    for (String param : params) {
      String[] parts = param.split("=", 2);
      if (parts.length < 2 || parts[1].isEmpty()) {
        throw INVALID.because("--param: " + quote(param) + " is not NAME=VALUE,VALUE");
      }
      List<String> values =
          Stream.of(parts[1].split("(?<!\\\\),", -1))
              .map(value -> value.replace("\\,", ","))
              .toList();
      if (all.put(parts[0], values) != null) {
        throw INVALID.because("--param: " + quote(parts[0]) + " is given twice");
      }
    }
    return all;
  }
}
