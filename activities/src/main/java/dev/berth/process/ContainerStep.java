package dev.berth.process;

import dev.berth.ledger.Attempt;
import dev.berth.ledger.Ledger;
import dev.berth.linux.Directories;
import dev.berth.step.Leftover;
import dev.berth.step.ProcessTree;
import dev.berth.step.ProcessTree.Part;
import dev.berth.step.ProcessTrees;
import dev.berth.step.Step;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import java.util.function.Predicate;

/** The namespaces and their supervisor. The command has not started when this step is done. */
public final class ContainerStep implements Step {
  public static final String NAME = "container";

  private static final Duration DYING = Duration.ofMillis(100);

  private final Supervisor supervisor;
  private final ProcessTrees trees;
  private final Ledger ledger;
  private final PidRanges pidRanges;

  public ContainerStep(Supervisor supervisor, ProcessTrees trees, Ledger ledger) {
    this.supervisor = supervisor;
    this.trees = trees;
    this.ledger = ledger;
    pidRanges = new PidRanges(ledger);
  }

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public List<String> needs() {
    return List.of("cgroup", "cpuset", "sandbox", "volumes", "gpu");
  }

  @Override
  public void apply(Attempt attempt) throws IOException, InterruptedException {
    String id = attempt.id();
    ProcessTree tree = trees.of(id);
    if (attempt.initPid() != null && tree.jobProcesses().contains(attempt.initPid())) {
      return;
    }
    if (supervisor.wasTried(id)) {
      // A worker died in mid-attempt. The command cannot have started, so begin again.
      tree.killJobAndSupervisor(deadline());
      supervisor.discard(id);
    }
    int pid =
        supervisor.create(
            pidRanges.assign(attempt, name()),
            ledger.job(attempt.jobId()).keepsUnreadOutput(),
            tree);
    // Only now, so that a small limit cannot starve the runtime.
    tree.limitJob(attempt.spec());
    ledger.note(id, now -> now.withInitPid(pid));
  }

  @Override
  public void undo(Attempt attempt) throws IOException, InterruptedException {
    endSupervisor(attempt, trees.of(attempt.id()));
    Directories.delete(supervisor.runtimeFiles().of(attempt.id()));
  }

  /** Throws while the supervisor may still have an exit status to write. */
  public static void endSupervisor(Attempt attempt, ProcessTree tree)
      throws IOException, InterruptedException {
    if (attempt.startedAt() != null && !attempt.has(ProcessStep.EXIT_COLLECTED)) {
      throw new IOException("the supervisor stays until the job has ended");
    }
    if (!tree.killJobAndSupervisor(DYING)) {
      throw new IOException("the supervisor or the runtime has not died");
    }
  }

  @Override
  public boolean holds(Attempt attempt) throws IOException {
    // A seat that was being made for a member can bring its exit files back.
    return !trees.of(attempt.id()).isEmpty(Part.SUPERVISOR)
        || Files.exists(supervisor.runtimeFiles().of(attempt.id()));
  }

  @Override
  public List<Leftover> leftovers(Predicate<String> isLive) throws IOException {
    return supervisor.runtimeFiles().leftovers(isLive);
  }
}
