package dev.berth.process;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.ledger.Container;
import dev.berth.ledger.Fence;
import dev.berth.ledger.Ledger;
import dev.berth.linux.Poll;
import dev.berth.model.Outcome;
import dev.berth.model.Outcome.Reason;
import dev.berth.model.Span;
import dev.berth.step.ProcessTree;
import dev.berth.step.ProcessTree.Part;
import dev.berth.step.ProcessTrees;
import dev.berth.workflow.NodeActivities.KillProgress;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Ends a job: the fence, the stop signal, the grace period, then SIGKILL. */
public final class Stopper {

  private final Ledger ledger;
  private final ProcessTrees trees;
  private final Duration killTimeout;
  private final Counter killRetries;
  private final JobSignals signals;

  public Stopper(Ledger ledger, ProcessTrees trees, Duration killTimeout, MeterRegistry metrics) {
    this.ledger = ledger;
    this.trees = trees;
    this.killTimeout = killTimeout;
    killRetries = metrics.counter("berth.kill.retries");
    signals = new JobSignals(ledger, trees);
  }

  public JobSignals signals() {
    return signals;
  }

  /** For a job that is harming the node: it is killed first, and the fence is written after. */
  public void killNow(String id, Outcome why) throws IOException {
    ledger.holdsAtomically(
        () -> {
          trees.of(id).kill(Part.JOB);
          fence(id, Span.ZERO, why);
          return true;
        });
  }

  /** Marks a container without waiting for any step. The first reason and earliest deadline win. */
  public Container fence(String id, @Nullable Span grace, Outcome why) throws IOException {
    Container seen = ledger.get(id);
    boolean endedUnaided =
        seen.fence() == null
            && seen.startedAt() != null
            && (why.reason() == Reason.STOPPED || why.reason() == Reason.TIMED_OUT)
            && trees.of(id).isEmpty(Part.JOB);
    return ledger.record(
        id,
        draft -> {
          Instant now = Instant.now();
          Duration period =
              draft.startedAt == null
                  ? Duration.ZERO
                  : requireNonNullElse(grace, seen.spec().graceOrDefault()).duration();
          if (draft.fence == null) {
            draft.fence = Fence.raised(now, period);
            draft.outcome = endedUnaided ? Reason.EXITED.outcome() : why;
            draft.queueTurn = null;
          } else if (grace != null) {
            draft.fence = draft.fence.endingGraceBy(now.plus(period));
          }
        });
  }

  /** Takes the next action that is due against a fenced job, and waits a moment for its effect. */
  public KillProgress press(String id, Duration patience) throws IOException, InterruptedException {
    ProcessTree tree = trees.of(id);
    Fence fence = fenceOf(id);
    boolean inGrace = Instant.now().isBefore(fence.graceEndsAt());
    boolean empty = tree.isEmpty(Part.JOB);
    if (!empty && !inGrace) {
      tree.kill(Part.JOB);
      ledger.record(id, draft -> draft.changeFence(old -> old.afterKill(Instant.now())));
      if (fence.killedAt() != null) {
        killRetries.increment();
      }
    }
    long start = System.nanoTime();
    while (!empty) {
      if (inGrace) {
        signals.advanceStop(id);
      }
      empty = Poll.until(patience.dividedBy(10), () -> tree.isEmpty(Part.JOB));
      if (System.nanoTime() - start >= patience.toNanos()) {
        break;
      }
    }
    if (empty) {
      ledger.note(id, draft -> draft.changeFence(old -> old.afterKill(Instant.now())));
      return new KillProgress(true, false, 0);
    }
    Instant next = inGrace ? fence.graceEndsAt() : killDeadline(fenceOf(id)).orElseThrow();
    long left = Duration.between(Instant.now(), next).toMillis() + 1;
    return new KillProgress(false, inGrace, Math.max(inGrace ? 1 : 0, left));
  }

  /** The kill timeout counts from the first SIGKILL that was really sent. */
  public boolean isOverdue(Container container) {
    return isOverdueBy(container, Duration.ZERO);
  }

  public boolean isOverdueBy(Container container, Duration margin) {
    return container.fence() != null
        && killDeadline(container.fence())
            .filter(deadline -> !Instant.now().isBefore(deadline.plus(margin)))
            .isPresent();
  }

  private Optional<Instant> killDeadline(Fence fence) {
    return Optional.ofNullable(fence.killedAt()).map(killedAt -> killedAt.plus(killTimeout));
  }

  private Fence fenceOf(String id) {
    return requireNonNull(ledger.get(id).fence(), "a kill needs the fence");
  }
}
