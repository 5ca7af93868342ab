package dev.berth.cgroup;

import dev.berth.ledger.Container;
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
  public void apply(Container container) {
    // The kernel counts from the moment that the cgroup is made.
  }

  @Override
  public void undo(Container container) throws IOException {
    ContainerCgroups tree = cgroups.of(container.id());
    boolean ended = tree.isEmpty(ProcessTree.Part.JOB);
    Counters counters = tree.limits().counters();
    Optional<Outcome> exhaustion = tree.limits().exhaustion(container.spec());
    ledger.record(
        container.id(),
        draft -> {
          draft.counters = counters.or(draft.counters);
          Outcome outcome = draft.outcome;
          if (exhaustion.isPresent()
              && outcome != null
              && outcome.reason() == Outcome.Reason.EXITED) {
            draft.outcome = exhaustion.get().withExitCode(outcome.exitCode());
          }
        });
    if (!ended) {
      throw new IOException("recorded so far; the job has not ended");
    }
  }

  @Override
  public boolean holds(Container container) {
    return false;
  }
}
