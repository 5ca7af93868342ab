package dev.berth.worker.lifecycle;

import static java.util.Objects.requireNonNull;

import dev.berth.activity.Destroys;
import dev.berth.cgroup.Cgroups;
import dev.berth.ledger.Attempt;
import dev.berth.ledger.Ledger;
import dev.berth.linux.Proc;
import dev.berth.model.Outcome;
import dev.berth.model.Span;
import dev.berth.model.State;
import dev.berth.process.Stopper;
import java.io.IOException;
import java.util.Collection;
import java.util.Optional;
import org.slf4j.LoggerFactory;

/**
 * Looks at the kernel for what no exit announces: jobs that have hit a limit, and destroys that
 * have moved.
 */
public final class JobWatch {
  private static final int ROUNDS_A_SECOND = 20;

  /**
   * On a full node each job gets its costlier look less often, so that they cost no more in all.
   */
  private static final int MOST_LOOKS_A_ROUND = 10;

  private final Collection<Attempt> watched;
  private final Cgroups cgroups;
  private final Stopper stopper;
  private final Destroys destroys;
  private long round;

  public JobWatch(Ledger ledger, Cgroups cgroups, Stopper stopper, Destroys destroys) {
    watched = ledger.view(attempt -> attempt.startedAt() != null || attempt.fence() != null);
    this.cgroups = cgroups;
    this.stopper = stopper;
    this.destroys = destroys;
  }

  /** Called twenty times a second. The costlier looks are spread over the rounds. */
  public void look() throws InterruptedException {
    round++;
    int between = Math.max(ROUNDS_A_SECOND, watched.size() / MOST_LOOKS_A_ROUND);
    for (Attempt attempt : watched) {
      long turn = round + attempt.id().hashCode();
      try {
        if (attempt.fence() == null) {
          if (turn % between == 0) {
            checkRunning(attempt);
          }
        } else if (attempt.state() != State.STUCK || turn % 4 == 0) {
          destroys.tend(attempt);
        }
      } catch (IOException | RuntimeException e) {
        LoggerFactory.getLogger(JobWatch.class)
            .warn("cannot look after {}: {}", attempt.id(), e.toString());
      }
    }
  }

  private void checkRunning(Attempt attempt) throws IOException {
    String id = attempt.id();
    if (Proc.isExiting(requireNonNull(attempt.initPid()))) {
      // An init that waits for an unkillable child never finishes exiting.
      stopper.fence(id, Span.ZERO, Outcome.Reason.EXITED.outcome());
    } else {
      // A job that has lost a process to the kernel, or could not start one, may hang or go wrong.
      Optional<Outcome> exhaustion = cgroups.of(id).limits().exhaustion(attempt.spec());
      if (exhaustion.isPresent()) {
        stopper.killNow(id, exhaustion.get());
      }
    }
  }
}
