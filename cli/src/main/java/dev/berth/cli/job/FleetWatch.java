package dev.berth.cli.job;

import static dev.berth.model.BerthException.Kind.UNAVAILABLE;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.cli.client.NodeClient;
import dev.berth.cli.client.NodeOption;
import dev.berth.cli.console.Console;
import dev.berth.cli.console.ProgressLine;
import dev.berth.model.BerthException;
import dev.berth.model.GangStatus;
import dev.berth.model.RunStatus;
import dev.berth.model.Status;
import java.io.IOException;
import java.time.Duration;

/** Waits on a job, a gang or an array of the cluster, through silences of the node and Temporal. */
final class FleetWatch {
  private static final Duration LONGEST_PAUSE = Duration.ofSeconds(1);

  private final NodeClient node;
  private final String id;
  private final String path;

  FleetWatch(NodeClient node, String id) {
    this.node = node;
    this.id = id;
    path = NodeOption.runPath(id);
  }

  RunStatus now() throws IOException, InterruptedException {
    return get("");
  }

  /** Returns once it is no longer as it was. */
  RunStatus after(RunStatus earlier) throws IOException, InterruptedException {
    for (long pause = 20; ; pause = Math.min(pause + pause / 2, LONGEST_PAUSE.toMillis())) {
      RunStatus run = now();
      if (!run.equals(earlier)) {
        return run;
      }
      Thread.sleep(pause);
    }
  }

  /**
   * The status of the member that failed first, or else of the first. An array shows its progress.
   */
  Status awaitEnd() throws IOException, InterruptedException {
    RunStatus run = now();
    try (ProgressLine line = new ProgressLine()) {
      for (; run.ending() == null && run.members().isEmpty(); run = after(run)) {
        if (run.hasOpenTasks()) {
          line.show(id + " " + run.waiting());
        }
      }
    }
    GangStatus result =
        requireNonNull((run.ending() == null ? get("?until=ended") : run).ending()).orThrow();
    Status end = result.members().get(requireNonNullElse(result.failedRank(), 0));
    if (end.array() != null) {
      Console.say(ArrayProgress.bar(end));
    } else if (result.members().size() > 1 && result.failedRank() != null) {
      Console.say("the gang ended with " + end.id() + " on " + end.node());
    }
    return end;
  }

  /** Tries again while the answer is "unavailable", for as long as that is {@code worthIt}. */
  <T> T patiently(NodeClient.Attempt<T> step, NodeClient.Attempt<Boolean> worthIt)
      throws IOException, InterruptedException {
    for (boolean said = false; ; said = true) {
      try {
        return step.run();
      } catch (BerthException e) {
        if (e.kind() != UNAVAILABLE || !worthIt.run()) {
          throw e;
        }
        if (!said) {
          Console.say(e.getMessage() + "; still waiting for " + id);
        }
        Thread.sleep(LONGEST_PAUSE);
      }
    }
  }

  private RunStatus get(String query) throws IOException, InterruptedException {
    return patiently(
        () -> node.acrossRestarts(() -> node.get(path + query, RunStatus.class)), () -> true);
  }
}
