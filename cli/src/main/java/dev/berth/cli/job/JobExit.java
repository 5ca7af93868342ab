package dev.berth.cli.job;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.cli.client.NodeClient;
import dev.berth.cli.console.Console;
import dev.berth.model.Outcome;
import dev.berth.model.Signals;
import dev.berth.model.Status;
import java.io.IOException;

/** A job's end as a process's exit status. */
public final class JobExit {
  static final int TIMED_OUT = 124;
  public static final int BERTH_FAILED = 125;
  static final int BROKEN_PIPE = 141;

  private JobExit() {}

  /** Says why the job ended, unless it simply exited. */
  static int of(Status status) {
    Outcome outcome = requireNonNull(status.outcome());
    if (outcome.reason() == Outcome.Reason.LAUNCH_FAILED) {
      Console.say(String.valueOf(outcome.message()));
    } else if (outcome.reason() != Outcome.Reason.EXITED) {
      Console.say(status.id() + ": " + outcome.summary());
    }
    return statusOf(outcome);
  }

  static boolean neverRan(Status status) {
    return status.outcome() != null && status.outcome().reason() == Outcome.Reason.LAUNCH_FAILED;
  }

  /** A caller that got only part of the output must not take it for the whole. */
  static int of(Status status, boolean lostOutput) {
    int own = of(status);
    return own == 0 && lostOutput ? BERTH_FAILED : own;
  }

  /**
   * A job that was cut short and exited with 0 gets the status of one that the signal had killed.
   */
  private static int statusOf(Outcome outcome) {
    int code = requireNonNullElse(outcome.exitCode(), BERTH_FAILED);
    return switch (outcome.reason()) {
      case EXITED -> code;
      case TIMED_OUT -> TIMED_OUT;
      case STOPPED, EVICTED, PREEMPTED -> code == 0 ? 128 + Signals.TERM : code;
      case OUT_OF_MEMORY, OUT_OF_PIDS, OUT_OF_DISK -> code == 0 ? 128 + Signals.KILL : code;
      case LAUNCH_FAILED, LOST -> code == 0 ? BERTH_FAILED : code;
    };
  }

  /** Streams a job's output to its end. */
  static int following(
      NodeClient node, String id, JobOutput output, Interaction interaction, Runnable onLostInput)
      throws IOException, InterruptedException {
    try {
      Status status;
      try (interaction) {
        interaction.connect(node, NodeClient.container(id), onLostInput);
        status = output.copy(true);
      }
      return of(status, output.hasLostSome());
    } catch (JobOutput.ReaderGoneException e) {
      Console.say("output is closed; " + id + " goes on without it");
      return BROKEN_PIPE;
    }
  }
}
