package dev.berth.process;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import dev.berth.ledger.Container;
import dev.berth.ledger.Ledger;
import dev.berth.model.Signals;
import dev.berth.step.ProcessTree;
import dev.berth.step.ProcessTree.Part;
import dev.berth.step.ProcessTrees;
import java.io.Closeable;
import java.io.IOException;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Sends signals other than the final SIGKILL. {@link SignalTargets} says who gets them. */
public final class JobSignals {
  /**
   * The note that lists the pids of the latest round of a stop, so that none is signalled twice.
   */
  private static final String SIGNALLED = "stop-signalled";

  /** These mean the whole job, as they do when a terminal or a shell sends them. */
  private static final Set<Integer> FOR_ALL =
      Set.of(Signals.KILL, Signals.STOP, Signals.TSTP, Signals.CONT);

  private final Ledger ledger;
  private final ProcessTrees trees;
  private final Set<String> underWay = ConcurrentHashMap.newKeySet();

  JobSignals(Ledger ledger, ProcessTrees trees) {
    this.ledger = ledger;
    this.trees = trees;
  }

  /** Sends one signal to a running job. */
  public void send(Container container, int signal) throws IOException {
    ProcessTree tree = trees.of(container.id());
    int init = requireNonNull(container.initPid());
    if (FOR_ALL.contains(signal)) {
      tree.signal(Part.JOB, signal, pid -> pid != init);
    } else {
      tree.signal(
          Part.JOB,
          signal,
          new SignalTargets(JobProcess.of(tree, init, signal)).forOneSignal()::contains);
    }
  }

  /**
   * Sends the next round of stop signals, if those of the last round have ended. The init is paused
   * until it is alone: it exits with its first child, and the kernel would then kill all the
   * others.
   */
  void advanceStop(String id) throws IOException, InterruptedException {
    if (!underWay.add(id)) {
      return;
    }
    try {
      Container container = ledger.get(id);
      ProcessTree tree = trees.of(id);
      int init = requireNonNull(container.initPid());
      if (tree.threads(Part.JOB).equals(Set.of(init))) {
        tree.signal(Part.JOB, Signals.CONT, pid -> pid == init);
      } else if (Collections.disjoint(tree.jobProcesses(), signalledLast(container))) {
        tree.signal(Part.JOB, Signals.STOP, pid -> pid == init);
        String pids =
            sendRound(tree, init, container.spec().stopSignalNumber()).stream()
                .map(String::valueOf)
                .collect(joining(" "));
        ledger.record(id, draft -> draft.notes.put(SIGNALLED, pids));
      }
    } finally {
      underWay.remove(id);
    }
  }

  /** Returns the processes to wait for. */
  private static Set<Integer> sendRound(ProcessTree tree, int init, int signal)
      throws IOException, InterruptedException {
    try (Closeable unused = tree.freezeJob()) {
      List<JobProcess> processes = JobProcess.of(tree, init, signal);
      SignalTargets.Round round = new SignalTargets(processes).nextRoundOfStop();
      // A process that Ctrl-Z or an earlier round suspended cannot act on the signal.
      tree.signal(Part.JOB, Signals.CONT, pid -> pid != init && !round.paused().contains(pid));
      tree.signal(Part.JOB, Signals.STOP, round.paused()::contains);
      tree.signal(Part.JOB, signal, round.signalled()::contains);
      // If all ignore the signal, there is nothing more to try until they end.
      return round.signalled().isEmpty()
          ? processes.stream().map(JobProcess::pid).collect(toSet())
          : round.signalled();
    }
  }

  private static Set<Integer> signalledLast(Container container) {
    return Arrays.stream(container.notes().getOrDefault(SIGNALLED, "").split(" "))
        .filter(pid -> !pid.isEmpty())
        .map(Integer::valueOf)
        .collect(toSet());
  }
}
