package dev.berth.worker.pool;

import dev.berth.cgroup.Cgroups;
import dev.berth.cgroup.ContainerCgroups;
import dev.berth.ledger.Attempt;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.Members;
import dev.berth.ledger.Role;
import dev.berth.process.ContainerStep;
import dev.berth.process.Supervisor;
import dev.berth.sandbox.Sandboxes;
import dev.berth.step.ProcessTree;
import dev.berth.step.Step;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;

/**
 * A claim's own cgroup, supervisor and logs, in its member. The command has not started when it is
 * done.
 */
public final class SeatStep implements Step {
  static final String NAME = "seat";

  private final Ledger ledger;
  private final Members members;
  private final Cgroups cgroups;
  private final Supervisor supervisor;
  private final Sandboxes sandboxes;

  public SeatStep(
      Ledger ledger, Members members, Cgroups cgroups, Supervisor supervisor, Sandboxes sandboxes) {
    this.ledger = ledger;
    this.members = members;
    this.cgroups = cgroups;
    this.supervisor = supervisor;
    this.sandboxes = sandboxes;
  }

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public List<String> needs() {
    return List.of("attach");
  }

  @Override
  public boolean serves(Role role) {
    return role == Role.CLAIM;
  }

  @Override
  public void apply(Attempt attempt) throws IOException, InterruptedException {
    ProcessTree seat = cgroups.of(attempt.id());
    if (attempt.initPid() == null || !seat.jobProcesses().contains(attempt.initPid())) {
      int pid = supervisor.seats().take(attempt, members.hostOf(attempt), seat);
      ledger.note(attempt.id(), now -> now.withInitPid(pid));
    }
  }

  @Override
  public void undo(Attempt attempt) throws IOException, InterruptedException {
    ContainerCgroups seat = cgroups.of(attempt.id());
    if (seat.exists()) {
      ContainerStep.endSupervisor(attempt, seat);
    }
    supervisor
        .seats()
        .leave(
            attempt,
            members
                .partnerOf(attempt)
                .filter(member -> !member.step(ContainerStep.NAME).undone())
                .isEmpty());
    seat.removeOrFail();
  }

  @Override
  public boolean holds(Attempt attempt) {
    return attempt.role() == Role.CLAIM
        && (cgroups.of(attempt.id()).exists() || Files.exists(sandboxes.of(attempt.id())));
  }
}
