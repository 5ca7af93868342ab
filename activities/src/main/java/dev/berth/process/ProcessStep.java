package dev.berth.process;

import dev.berth.ledger.Attempt;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.Role;
import dev.berth.ledger.StepKey;
import dev.berth.linux.Poll;
import dev.berth.linux.Proc;
import dev.berth.model.Json;
import dev.berth.model.Outcome;
import dev.berth.model.Outcome.Reason;
import dev.berth.model.Words;
import dev.berth.sandbox.Sandboxes;
import dev.berth.step.ProcessTree;
import dev.berth.step.ProcessTree.Part;
import dev.berth.step.ProcessTrees;
import dev.berth.step.Step;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Starts the command, after every other step; and collects its exit status, before them. */
public final class ProcessStep implements Step {
  public static final String NAME = "process";
  static final StepKey<Boolean> EXIT_COLLECTED = new StepKey<>("exit-collected", Boolean.class);

  /** A program on a slow mount may take longer to load, and then counts as running meanwhile. */
  private static final Duration LOADING = Duration.ofSeconds(2);

  private static final Duration SUPERVISOR_DEADLINE = Duration.ofSeconds(10);

  private final Supervisor supervisor;
  private final Sandboxes sandboxes;
  private final LogKeeper logs;
  private final ProcessTrees trees;
  private final Ledger ledger;
  private final List<String> needs;

  public ProcessStep(
      Supervisor supervisor,
      Sandboxes sandboxes,
      LogKeeper logs,
      ProcessTrees trees,
      Ledger ledger,
      List<Step> allOthers) {
    this.supervisor = supervisor;
    this.sandboxes = sandboxes;
    this.logs = logs;
    this.trees = trees;
    this.ledger = ledger;
    needs = allOthers.stream().map(Step::name).toList();
  }

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public List<String> needs() {
    return needs;
  }

  @Override
  public boolean serves(Role role) {
    return true;
  }

  @Override
  public void apply(Attempt attempt) throws IOException, InterruptedException {
    String id = attempt.id();
    ProcessTree tree = trees.of(id);
    boolean again = attempt.startedAt() != null;
    Attempt started = again ? attempt : ledger.lifecycle().startCommand(id);
    Path rescueCopy = sandboxes.rescueCopy(id);
    if (rescueCopy.toFile().length() == 0) {
      // Not synced: it only matters to a job that is still running.
      Files.write(rescueCopy, Json.bytes(ledger.job(attempt.jobId())));
    }
    logs.follow(started, !again);
    try {
      supervisor.start(started, tree);
    } catch (IOException e) {
      // The runtime starts a container once, and refuses if the earlier attempt got that far.
      if (!again || attempt.role() == Role.CLAIM) {
        throw e;
      }
    }
    // A command that cannot be started goes from launching to stopping, and never shows as running.
    Poll.until(
        LOADING,
        () ->
            ledger.get(id).fence() != null
                || noteCommandPid(started, tree)
                || (again && tree.isEmpty(Part.JOB)));
  }

  @Override
  public void undo(Attempt attempt) throws IOException, InterruptedException {
    String id = attempt.id();
    ProcessTree tree = trees.of(id);
    if (!tree.isEmpty(Part.JOB)) {
      tree.kill(Part.JOB);
      ledger.lifecycle().killed(id, true);
      throw new IOException(
          "the job still has " + Words.count(tree.threads(Part.JOB).size(), "thread"));
    }
    if (attempt.startedAt() == null || attempt.has(EXIT_COLLECTED)) {
      return;
    }
    Poll.until(
        SUPERVISOR_DEADLINE,
        () -> supervisor.exitCode(attempt).isPresent() || tree.isEmpty(Part.SUPERVISOR));
    Integer exitCode = supervisor.exitCode(attempt).orElse(null);
    StartFailure startFailure = LogReader.startFailure(sandboxes.logs(id)).orElse(null);
    ledger.atomically(() -> {
      ledger.lifecycle().reviseOutcome(id, fenced -> outcome(fenced, exitCode, startFailure));
      return ledger.note(id, now -> now.with(EXIT_COLLECTED, true));
    });
  }

  @Override
  public boolean holds(Attempt attempt) throws IOException {
    return !trees.of(attempt.id()).isEmpty(Part.JOB);
  }

  private boolean noteCommandPid(Attempt attempt, ProcessTree tree) throws IOException {
    Set<Integer> pids = tree.jobProcesses();
    for (int pid : pids.size() < 2 ? Set.<Integer>of() : pids) {
      if (String.valueOf(attempt.initPid()).equals(Proc.fields(pid, "status").get("PPid"))
          && hasLeftToolbox(pid)) {
        ledger.note(attempt.id(), now -> now.withCommandPid(pid));
        return true;
      }
    }
    return false;
  }

  private static boolean hasLeftToolbox(int pid) {
    String program = Proc.link(pid, "exe");
    return !program.isEmpty() && !program.startsWith(Toolbox.INSIDE + "/");
  }

  private static Outcome outcome(
      Outcome fenced, @Nullable Integer exitCode, @Nullable StartFailure startFailure) {
    if (fenced.reason() == Reason.LOST || fenced.reason() == Reason.LAUNCH_FAILED) {
      return fenced;
    } else if (fenced.reason() != Reason.EXITED) {
      return fenced.withExitCode(exitCode);
    } else if (exitCode == null) {
      return Reason.LOST.outcome("its supervisor left no exit status");
    }
    return startFailure == null ? fenced.withExitCode(exitCode) : startFailure.outcome(exitCode);
  }
}
