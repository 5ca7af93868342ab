package dev.berth.process;

import dev.berth.linux.Proc;
import dev.berth.step.ProcessTree;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/**
 * One process of a job, with what decides when it is sent a signal.
 *
 * @param program the file name of its executable
 * @param input what its stdin is, as in "pipe:[42]"
 * @param outputs what its stdout and stderr are
 */
record JobProcess(
    int pid, int parent, String program, Reaction reaction, String input, List<String> outputs) {
  private static final Set<String> SHELLS =
      Set.of(
          "sh", "ash", "dash", "bash", "zsh", "ksh", "ksh93", "mksh", "csh", "bsd-csh", "tcsh",
          "fish");

  /** What the signal would do to the process. */
  enum Reaction {
    HANDLES,
    IGNORES,
    DEFAULT
  }

  /** A job's processes, less its init and the runtimes that relay each exec from outside. */
  static List<JobProcess> of(ProcessTree tree, int init, int signal) throws IOException {
    int depth = namespaceDepth(Proc.fields(init, "status"));
    List<JobProcess> processes = new ArrayList<>();
    for (int pid : tree.jobProcesses()) {
      Map<String, String> status = Proc.fields(pid, "status");
      if (pid != init && status.containsKey("PPid") && namespaceDepth(status) >= depth) {
        processes.add(
            new JobProcess(
                pid,
                Integer.parseInt(status.get("PPid")),
                programOf(pid),
                reaction(status, signal),
                Proc.link(pid, "fd/0"),
                List.of(Proc.link(pid, "fd/1"), Proc.link(pid, "fd/2"))));
      }
    }
    return processes;
  }

  boolean isShell() {
    return SHELLS.contains(program);
  }

  private static int namespaceDepth(Map<String, String> status) {
    return status.getOrDefault("NSpid", "").split("\t", -1).length;
  }

  private static String programOf(int pid) {
    String name = Proc.link(pid, "exe").replaceAll("^.*/| \\(deleted\\)$", "");
    // BusyBox is whichever program it was started as.
    return name.equals("busybox")
        ? Proc.read(pid, "cmdline").replaceFirst("(?s)\0.*", "").replaceAll("^.*/|^-", "")
        : name;
  }

  /** A process that blocks a signal means to read it itself, from a signalfd for example. */
  private static Reaction reaction(Map<String, String> status, int signal) {
    Predicate<String> has =
        mask ->
            (Long.parseUnsignedLong(status.getOrDefault(mask, "0"), 16) >>> (signal - 1) & 1) != 0;
    if (has.test("SigIgn")) {
      return Reaction.IGNORES;
    }
    return has.test("SigCgt") || has.test("SigBlk") ? Reaction.HANDLES : Reaction.DEFAULT;
  }
}
