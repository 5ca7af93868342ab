package dev.berth.cgroup;

import dev.berth.ledger.Attempt;
import dev.berth.ledger.Counters;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.Role;
import dev.berth.model.Outcome;
import dev.berth.step.ProcessTree;
import dev.berth.step.Step;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/** Records what the job used, while its cgroup is still there. */
public final class UsageStep implements Step {
  private final Cgroups cgroups;
  private final Ledger ledger;

  public UsageStep(Cgroups cgroups, Ledger ledger) {
    this.cgroups = cgroups;
    this.ledger = ledger;
  }

  @Override
  public String name() {
    return "usage";
  }

  @Override
  public List<String> needs() {
    return List.of("cgroup");
  }

  @Override
  public boolean serves(Role role) {
    return true;
  }

  @Override
  public boolean onlyNotes(Attempt attempt) {
    return true;
  }

  @Override
  public void apply(Attempt attempt) {
    // The kernel counts from the moment that the cgroup is made.
  }

  @Override
  public void undo(Attempt attempt) throws IOException {
    ContainerCgroups tree = cgroups.of(attempt.id());
    boolean ended = tree.isEmpty(ProcessTree.Part.JOB);
    Counters counters = tree.limits().counters();
    Optional<Outcome> exhaustion = tree.limits().exhaustion(attempt.spec());
    exhaustion.ifPresent(exhausted ->
        ledger
            .lifecycle()
            .reviseOutcome(
                attempt.id(),
                outcome ->
                    outcome.reason() == Outcome.Reason.EXITED
                        ? exhausted.withExitCode(outcome.exitCode())
                        : outcome));
    ledger.record(attempt.id(), now -> now.withCounters(counters.or(now.counters())));
    if (!ended) {
      throw new IOException("recorded so far; the job has not ended");
    }
  }

  @Override
  public boolean holds(Attempt attempt) {
    return false;
  }
}
