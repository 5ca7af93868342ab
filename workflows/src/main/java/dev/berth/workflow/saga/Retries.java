package dev.berth.workflow.saga;

import dev.berth.model.Status;
import dev.berth.workflow.NodeActivities;
import io.temporal.workflow.Async;
import io.temporal.workflow.Promise;
import java.time.Duration;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The kill and the undos that are being retried, each on its own and with its own backoff. */
final class Retries {
  private static final Duration FIRST_KILL_BACKOFF = Duration.ofMillis(250);
  private static final Duration FIRST_UNDO_BACKOFF = Duration.ofSeconds(1);

  /** Such undos wait for a death, which wakes the workflow. Quick retries would only add load. */
  private static final Duration FIRST_UNDO_BACKOFF_WITH_SURVIVORS = Duration.ofSeconds(15);

  private final Map<String, Promise<Void>> undos = new TreeMap<>();
  private @Nullable Promise<Void> kill;

  void keepKilling(String id) {
    if (kill == null || kill.isCompleted()) {
      kill = Async.procedure(Calls.backingOff("kill", FIRST_KILL_BACKOFF)::killUntilEmpty, id);
    }
  }

  void keepUndoing(String id, Status status) {
    undos.values().removeIf(Promise::isCompleted);
    Duration first =
        status.survivors().isEmpty() ? FIRST_UNDO_BACKOFF : FIRST_UNDO_BACKOFF_WITH_SURVIVORS;
    for (String step : Saga.unfinished(status)) {
      if (!undos.containsKey(step)) {
        NodeActivities node = Calls.backingOff("undo " + step, first);
        undos.put(step, Async.procedure(node::retryUndo, id, step));
      }
    }
  }

  boolean anUndoSucceeded() {
    return undos.values().stream().anyMatch(Promise::isCompleted);
  }
}
