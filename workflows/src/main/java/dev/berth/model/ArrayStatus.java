package dev.berth.model;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import org.jspecify.annotations.Nullable;

/**
 * How far an array is. The five counts add up to {@code tasks}.
 *
 * @param cancelled those that never started, since the array was stopped or skipped
 * @param failedIndices as in {@code 3,7-9}
 */
@JsonIgnoreProperties(ignoreUnknown = true)
public record ArrayStatus(
    int tasks,
    int waiting,
    int running,
    int succeeded,
    int failed,
    int cancelled,
    String failedIndices) {
  private static final int LONGEST_LIST = 60;

  /** That of an array whose tasks have all ended. */
  public Outcome outcome(@Nullable Outcome firstFailure) {
    if (firstFailure == null) {
      return Outcome.Reason.EXITED.outcome().withExitCode(0);
    }
    String list =
        failedIndices.length() <= LONGEST_LIST
            ? failedIndices
            : failedIndices.substring(0, failedIndices.lastIndexOf(',', LONGEST_LIST)) + ",...";
    return new Outcome(
        firstFailure.reason(),
        firstFailure.exitCode(),
        failed
            + " of "
            + Words.count(tasks, "task")
            + " failed ("
            + list
            + ")"
            + (firstFailure.message() == null ? "" : "; the first: " + firstFailure.message()));
  }

  /**
   * As in "12/40 done, 2 failed, 4 running, 24 waiting". {@link RunStatus#hasOpenTasks} relies on
   * how it begins.
   */
  public String summary() {
    return (succeeded + failed)
        + "/"
        + tasks
        + " done"
        + part(failed, "failed")
        + part(running, "running")
        + part(waiting, "waiting")
        + part(cancelled, "cancelled");
  }

  private static String part(int count, String what) {
    return count == 0 ? "" : ", " + count + " " + what;
  }
}
