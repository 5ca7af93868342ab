package dev.berth.worker.lifecycle;

import dev.berth.gpu.Allocator;
import dev.berth.ledger.Container;
import dev.berth.ledger.Launcher;
import dev.berth.ledger.Ledger;
import dev.berth.linux.Threads;
import dev.berth.model.Outcome;
import dev.berth.model.State;
import dev.berth.model.StepStatus;
import dev.berth.process.ProcessStep;
import dev.berth.process.Stopper;
import dev.berth.step.StepRunner;
import dev.berth.worker.temporal.TemporalLink;
import dev.berth.worker.temporal.Workflows;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Sees that every container which can launch has a Launch, and that none is left half launched. */
public final class Launches {
  private static final Logger log = LoggerFactory.getLogger(Launches.class);

  /** How long a Launch that was started may take to claim its container before it is looked for. */
  private static final Duration CLAIMING = Duration.ofSeconds(2);

  private final Ledger ledger;
  private final Allocator allocator;
  private final Workflows workflows;
  private final TemporalLink temporal;
  private final StepRunner runner;
  private final Stopper stopper;
  private final Collection<Container> unqueued;
  private final Map<String, Instant> started = new ConcurrentHashMap<>();
  private final AtomicBoolean dispatchIsDue = new AtomicBoolean();
  private final Executor dispatcher =
      Executors.newSingleThreadExecutor(Threads.named("launch-dispatcher"));
  private final Executor starters =
      Executors.newFixedThreadPool(4, Threads.named("launch-starter"));
  private volatile boolean anyQueued;

  public Launches(
      Ledger ledger,
      Allocator allocator,
      Workflows workflows,
      TemporalLink temporal,
      StepRunner runner,
      Stopper stopper) {
    this.ledger = ledger;
    this.allocator = allocator;
    this.workflows = workflows;
    this.temporal = temporal;
    this.runner = runner;
    this.stopper = stopper;
    unqueued =
        ledger.view(
            container ->
                container.startedAt() == null
                    && (container.queueTurn() == null || container.grant() != null));
    ledger.onChange(
        (before, after) -> {
          if (after.launcher() != null || after.fence() != null) {
            started.remove(after.id());
          }
          anyQueued |= after.queueTurn() != null;
          boolean gaveBack =
              after.fence() != null && !Objects.equals(before.grant(), after.grant());
          boolean leftQueue = before.queueTurn() != null && after.fence() != null;
          if (anyQueued && (gaveBack || leftQueue)) {
            dispatchSoon();
          }
        });
  }

  /** Starts the Launch of a container that has just been admitted. */
  public void launch(Container container) {
    if (container.state() == State.LAUNCHING && reserve(container)) {
      start(container);
    }
  }

  public void dispatchSoon() {
    if (dispatchIsDue.compareAndSet(false, true)) {
      dispatcher.execute(this::dispatch);
    }
  }

  /** Deals with each container whose Launch closed without concluding, or was lost. */
  public void audit() throws IOException, InterruptedException {
    for (Container container : ledger.live()) {
      if (Holds.hasExpired(container)) {
        stopper.fence(
            container.id(),
            null,
            Outcome.Reason.LAUNCH_FAILED.outcome("its gang did not start in time"));
      }
      Launcher launcher = container.launcher();
      if (launcher != null
          && temporal.isReachable()
          && !workflows.isAlive(launcher.workflowId(), launcher.runId())) {
        takeOver(container.id(), launcher);
      }
    }
  }

  private void takeOver(String id, Launcher closed) throws IOException, InterruptedException {
    Container container = ledger.get(id);
    if (!closed.equals(container.launcher())) {
      return;
    }
    if (container.startedAt() != null) {
      runner.run(id, ProcessStep.NAME, StepStatus.Phase.APPLY, Duration.ZERO);
    } else if (workflows.isForgotten(closed.workflowId(), closed.runId())) {
      // No one ended it, and its steps can be repeated, so the dispatcher starts another.
      log.warn("Temporal has lost the Launch of {}; starting another", id);
    } else if (container.queueTurn() == null || container.grant() != null) {
      stopper.fence(
          id,
          null,
          Outcome.Reason.LAUNCH_FAILED.outcome("its Launch workflow was terminated or lost"));
    }
    ledger.note(id, draft -> draft.launcher = null);
  }

  private void dispatch() {
    dispatchIsDue.set(false);
    if (!temporal.isReachable()) {
      return;
    }
    anyQueued = allocator.isAnyQueued();
    List<Container> due = new ArrayList<>(unqueued);
    allocator.ready().forEach(id -> ledger.findLive(id).ifPresent(due::add));
    for (Container container : due) {
      if (reserve(container)) {
        starters.execute(() -> start(container));
      }
    }
  }

  private boolean reserve(Container container) {
    if (container.launcher() != null
        || container.startedAt() != null
        || container.fence() != null
        || Holds.isReady(container)) {
      return false;
    }
    Instant now = Instant.now();
    started.values().removeIf(at -> at.plus(CLAIMING).isBefore(now));
    return started.putIfAbsent(container.id(), now) == null;
  }

  private void start(Container container) {
    try {
      if (!workflows.startLaunch(container)) {
        // The run that queued it has not closed yet.
        started.remove(container.id());
      }
    } catch (RuntimeException e) {
      log.warn("cannot start the Launch of {} yet: {}", container.id(), e.toString());
    }
  }
}
