package dev.berth.step;

import dev.berth.model.StepStatus;
import dev.berth.workflow.NodeActivities.StepResult;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One call to a step, from its start until its thread returns, which may be never. */
final class StepCall {
  final StepStatus.Phase phase;
  final long began = System.nanoTime();

  /** Complete at the deadline at the latest. */
  final CompletableFuture<StepResult> result = new CompletableFuture<>();

  private @Nullable Thread thread;
  private boolean interrupted;

  StepCall(StepStatus.Phase phase) {
    this.phase = phase;
  }

  synchronized void enter() throws InterruptedException {
    if (interrupted) {
      throw new InterruptedException();
    }
    thread = Thread.currentThread();
  }

  synchronized void leave() {
    thread = null;
    Thread.interrupted();
  }

  synchronized void interrupt() {
    interrupted = true;
    if (thread != null) {
      thread.interrupt();
    }
  }
}
