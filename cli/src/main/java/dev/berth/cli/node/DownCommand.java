package dev.berth.cli.node;

import static dev.berth.model.BerthException.Kind.UNAVAILABLE;

import dev.berth.cli.client.BaseCommand;
import dev.berth.cli.client.LocalNode;
import dev.berth.cli.client.NodeClient;
import dev.berth.cli.console.Console;
import dev.berth.linux.Poll;
import dev.berth.linux.Proc;
import dev.berth.model.NodeStatus;
import java.io.IOException;
import java.time.Duration;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code berth down}. */
@Command(header = "Stop the local node and its embedded Temporal.")
public final class DownCommand extends BaseCommand {
  private static final Duration STOPPING = Duration.ofMinutes(1);

  @Option(
      names = {"-f", "--force"},
      description = "Destroy the jobs first. Without this, the command fails while there are jobs.")
  boolean force;

  @Option(
      names = "--keep-jobs",
      description = "Stop only the worker. Jobs run on, and the next worker has the queue.")
  boolean keep;

  @Override
  public Integer call() throws IOException, InterruptedException {
    NodeClient node = node();
    if (!node.isRunning() && (keep || !node.wasLeftWithJobs())) {
      Console.say("no node is running");
      return 0;
    }
    // Only a worker can tell what the last one left, and clean it up.
    LocalNode.ensureRunning(node);
    int pid =
        (int)
            node.call(
                    "DELETE",
                    "/v1/node" + NodeClient.query("force", force, "keep", keep),
                    null,
                    NodeStatus.class)
                .pid();
    if (!Poll.until(
        STOPPING,
        () -> !node.isRunning() && (Proc.read(pid, "statm").isEmpty() || Proc.isExiting(pid)))) {
      throw UNAVAILABLE.because("the worker, pid " + pid + ", has not stopped");
    }
    return 0;
  }
}
