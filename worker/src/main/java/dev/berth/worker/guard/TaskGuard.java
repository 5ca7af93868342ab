package dev.berth.worker.guard;

import dev.berth.cgroup.Cgroups;
import dev.berth.ledger.Attempt;
import dev.berth.ledger.Ledger;
import dev.berth.model.Outcome;
import dev.berth.model.Outcome.Reason;
import dev.berth.process.Stopper;
import java.io.IOException;

/** Ends the job that takes the node's task ids, when several together pass what each may have. */
final class TaskGuard extends AllowanceGuard {
  private static final long FASTEST_FORKS_A_SECOND =
      5000L * Runtime.getRuntime().availableProcessors();

  private final Cgroups cgroups;

  TaskGuard(Ledger ledger, Cgroups cgroups, Stopper stopper) {
    super(ledger, stopper, cgroups.allJobs().tasks(), FASTEST_FORKS_A_SECOND);
    this.cgroups = cgroups;
  }

  @Override
  long total() throws IOException {
    return cgroups.allJobs().tasksInUse();
  }

  @Override
  long useOf(Attempt attempt) throws IOException {
    return cgroups.of(attempt.id()).limits().tasksInUse();
  }

  @Override
  Outcome outcome(long use) {
    return Reason.OUT_OF_PIDS.outcome(
        "the node ran out of task ids, of which this job took " + use);
  }
}
