package dev.berth.cli.job;

import dev.berth.cli.client.NodeClient;
import dev.berth.cli.console.ProgressLine;
import dev.berth.linux.Threads;
import dev.berth.model.BerthException;
import dev.berth.model.Status;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Function;

/**
 * Shows how far a job is while a long request is open.
 *
 * @param path the job's, in the local API
 * @param describe the line to show for a status, if there is one
 */
record Progress(
    NodeClient node, String path, Duration interval, Function<Status, Optional<String>> describe) {
  /** Makes the request, again after a restart of the worker, and returns its answer. */
  Status during(NodeClient.Attempt<Status> request) throws IOException, InterruptedException {
    ProgressLine line = new ProgressLine();
    Thread watcher = Threads.named("progress").newThread(() -> watch(line));
    watcher.start();
    // The line closes first, so that the interrupt cannot meet a write.
    try (line) {
      return node.acrossRestarts(request);
    } finally {
      watcher.interrupt();
    }
  }

  private void watch(ProgressLine line) {
    while (!Thread.currentThread().isInterrupted()) {
      try {
        Thread.sleep(interval);
        describe.apply(node.get(path, Status.class)).ifPresent(line::show);
      } catch (InterruptedException answered) {
        return;
      } catch (IOException | BerthException unknown) {
        // The request itself reports whatever is really wrong.
      }
    }
  }
}
