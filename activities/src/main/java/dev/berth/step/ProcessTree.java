package dev.berth.step;

import dev.berth.ledger.Edits;
import dev.berth.linux.Child;
import dev.berth.linux.Pidfd;
import dev.berth.linux.Poll;
import dev.berth.model.Spec;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntPredicate;

/**
 * The cgroups of one container, which are its identity: whatever is started for it joins them
 * before it does anything else.
 */
public interface ProcessTree {
  /** The leaves of the tree. */
  enum Part {
    /** The job, and before it the runtime that builds it. "Empty" means this one. */
    JOB,
    /** conmon. */
    SUPERVISOR,
    /** Children that check, mount and clean up. */
    HELPERS
  }

  /** Runs a command in a leaf of its own, and kills all that is left there when it ends. */
  Child.Result runHelper(List<String> command, Map<String, String> variables)
      throws IOException, InterruptedException;

  /** Runs a shell script in the supervisor's leaf, where its children may stay. */
  Child.Result runSupervisor(String script, List<String> arguments, Map<String, String> variables)
      throws IOException, InterruptedException;

  /** A command line that joins the job's leaf, and fails if that is gone, then runs a command. */
  List<String> joiningJob(List<String> command);

  /** Sets the job's CPU, memory and pids limits. */
  void limitJob(Spec spec) throws IOException;

  boolean isEmpty(Part part) throws IOException;

  /** Thread ids. Unlike a list of processes, it has those whose leader has already exited. */
  Set<Integer> threads(Part part) throws IOException;

  /** How many threads are left of helpers that were killed and that no one waits for. */
  int strayHelpers() throws IOException;

  Set<Integer> jobProcesses() throws IOException;

  /** A handle on a process, if it is the job's. */
  Optional<Pidfd> openJobProcess(int pid) throws IOException;

  /** Signals the processes of one part that a filter selects. */
  void signal(Part part, int signal, IntPredicate selected) throws IOException;

  /** Holds the job still, as far as it can be, until the result is closed. */
  Closeable freezeJob() throws IOException, InterruptedException;

  /** Leaves SIGKILL pending on every process, and thaws them. It does not wait. */
  void kill(Part part) throws IOException;

  /** The mounts that let a job read its own limits and no one else's. */
  List<Edits.Bind> jobView();

  /** Kills both until they are empty, and returns whether that was in time. */
  default boolean killJobAndSupervisor(Duration patience) throws IOException, InterruptedException {
    return Poll.until(patience, () -> killed(Part.SUPERVISOR) && killed(Part.JOB));
  }

  private boolean killed(Part part) throws IOException {
    if (isEmpty(part)) {
      return true;
    }
    kill(part);
    return false;
  }
}
