package dev.berth.activity;

import dev.berth.ledger.Moment;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** What is known of one attempt's Destroy, and what it last saw of the machine. */
final class DestroyWatch {
  /** A claim and its member each have an undo that waits for the other: {@code partnerUndos}. */
  record Processes(
      boolean empty,
      Moment graceEndsAt,
      boolean overdue,
      int threads,
      Optional<Long> partnerUndos) {}

  record Undos(long done, boolean applying) {}

  volatile @Nullable String workflowId;
  volatile @Nullable Processes processes;
  volatile @Nullable Undos undos;
  volatile Moment staleSince;
  volatile @Nullable Moment calledAt;

  /** Whether the node has cleaned up without it. */
  volatile boolean bypassed;

  final AtomicBoolean calling = new AtomicBoolean();
  final AtomicBoolean cleaningUp = new AtomicBoolean();

  DestroyWatch(Moment now) {
    staleSince = now;
  }

  /** Whether the workflow has yet to look at the machine as it is now. */
  boolean isStale() {
    return processes == null;
  }

  void markStale(Moment now) {
    staleSince = now;
    calledAt = null;
    processes = null;
    undos = null;
  }
}
