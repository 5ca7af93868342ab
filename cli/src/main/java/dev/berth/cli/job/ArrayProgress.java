package dev.berth.cli.job;

import static java.util.Objects.requireNonNull;

import dev.berth.cli.client.NodeClient;
import dev.berth.cli.console.Console;
import dev.berth.model.ArrayStatus;
import dev.berth.model.Status;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;

/** Waits for an array, with a bar of how far it is. */
final class ArrayProgress {
  private static final int WIDTH = 20;
  private static final Duration INTERVAL = Duration.ofMillis(250);

  private ArrayProgress() {}

  /** {@code path} is the array's, by its id, in the local API. */
  static Status awaitEnd(NodeClient node, String path) throws IOException, InterruptedException {
    Status end =
        new Progress(node, path, INTERVAL, array -> Optional.of(bar(array)))
            .during(() -> node.get(path + "/wait", Status.class));
    Console.say(bar(end));
    return end;
  }

  static String bar(Status array) {
    ArrayStatus tasks = requireNonNull(array.array());
    int filled = (int) ((long) WIDTH * (tasks.succeeded() + tasks.failed()) / tasks.tasks());
    return array.id()
        + " ["
        + "#".repeat(filled)
        + ".".repeat(WIDTH - filled)
        + "] "
        + tasks.summary()
        + (tasks.running() == 0 && array.waiting() != null ? "; it " + array.waiting() : "");
  }
}
