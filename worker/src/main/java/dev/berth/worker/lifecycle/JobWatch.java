package dev.berth.worker.lifecycle;

import static java.util.Objects.requireNonNull;

import dev.berth.cgroup.Cgroups;
import dev.berth.ledger.Container;
import dev.berth.ledger.Ledger;
import dev.berth.linux.Proc;
import dev.berth.model.Outcome;
import dev.berth.model.Span;
import dev.berth.model.State;
import dev.berth.process.Stopper;
import java.io.IOException;
import java.time.Instant;
import java.util.Collection;
import java.util.Optional;
import org.slf4j.LoggerFactory;

/** The ends of jobs that no exit announces. */
public final class JobWatch {
  private static final int ROUNDS_A_SECOND = 20;

  /**
   * On a full node each job gets its costlier look less often, so that they cost no more in all.
   */
  private static final int MOST_LOOKS_A_ROUND = 10;

  private final Collection<Container> watched;
  private final Cgroups cgroups;
  private final Stopper stopper;
  private final Destroys destroys;
  private long round;

  public JobWatch(Ledger ledger, Cgroups cgroups, Stopper stopper, Destroys destroys) {
    watched = ledger.view(container -> container.startedAt() != null || container.fence() != null);
    this.cgroups = cgroups;
    this.stopper = stopper;
    this.destroys = destroys;
  }

  /** Called twenty times a second. The costlier looks are spread over the rounds. */
  public void look() throws InterruptedException {
    round++;
    int between = Math.max(ROUNDS_A_SECOND, watched.size() / MOST_LOOKS_A_ROUND);
    for (Container container : watched) {
      long turn = round + container.id().hashCode();
      try {
        if (container.fence() == null) {
          checkRunning(container, turn % between == 0);
        } else if (container.state() != State.STUCK || turn % 4 == 0) {
          destroys.tend(container);
        }
      } catch (IOException | RuntimeException e) {
        LoggerFactory.getLogger(JobWatch.class)
            .warn("cannot look after {}: {}", container.id(), e.toString());
      }
    }
  }

  private void checkRunning(Container container, boolean thoroughly) throws IOException {
    String id = container.id();
    Span timeout = container.spec().timeout();
    if (timeout != null
        && requireNonNull(container.startedAt()).plus(timeout.duration()).isBefore(Instant.now())) {
      stopper.fence(id, null, Outcome.Reason.TIMED_OUT.outcome("its time limit is " + timeout));
    } else if (thoroughly && Proc.isExiting(requireNonNull(container.initPid()))) {
      // An init that waits for an unkillable child never finishes exiting.
      stopper.fence(id, Span.ZERO, Outcome.Reason.EXITED.outcome());
    } else if (thoroughly) {
      // A job that has lost a process to the kernel, or could not start one, may hang or go wrong.
      Optional<Outcome> exhaustion = cgroups.of(id).limits().exhaustion(container.spec());
      if (exhaustion.isPresent()) {
        stopper.killNow(id, exhaustion.get());
      }
    }
  }
}
