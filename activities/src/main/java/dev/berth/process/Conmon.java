package dev.berth.process;

import dev.berth.model.Size;
import dev.berth.model.Spec;
import dev.berth.step.ProcessTree;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Starts conmon, which runs the runtime and then keeps a job's logs and exit status. */
record Conmon(Path program, Size logLimit) {
  /** conmon reports on descriptor 3 and keeps it open, so the shell takes one line and ends. */
  private static final String REPORT =
      "_OCI_SYNCPIPE=3 \"$@\" 3>&1 | { read -r line; printf '%s' \"$line\"; }";

  /** Leaves a shell that keeps the job's stdin open until it is told to stop: see JobInput. */
  private static final String HOLD_INPUT =
      "mkfifo %1$s %2$s && exec 4<>%1$s 5<>%2$s && { read -r _ <&5 >/dev/null 2>&1 & } >/dev/null 2>&1 && exec 4>&- 5>&- && "
          .formatted(JobInput.PIPE, JobInput.HOLD);

  private static final Pattern REPORTED_PID = Pattern.compile("\\{\"data\": *(\\d+)}");

  /**
   * One process to supervise.
   *
   * @param bundle has its description, and gets conmon's own files
   * @param keepsUnreadOutput see {@link LogFiles}
   * @param exit the directory that gets the exit status
   * @param runtime the runtime's command line, up to its verb
   * @param options conmon's own, beyond the usual
   */
  record Charge(
      Spec spec,
      Path bundle,
      LogFiles logs,
      boolean keepsUnreadOutput,
      Path exit,
      List<String> runtime,
      List<String> options) {}

  /** Returns the pid of the process, which waits to be started. */
  int start(Charge charge, ProcessTree tree, Crun crun) throws IOException, InterruptedException {
    charge.logs().create(charge.spec().terminal() != null, charge.keepsUnreadOutput());
    Files.deleteIfExists(charge.exit().resolve(RuntimeFiles.EXIT));
    Files.createDirectories(charge.exit());
    String script = "cd \"$1\" && shift && " + (isPiped(charge.spec()) ? HOLD_INPUT : "") + REPORT;
    String report = tree.runSupervisor(script, command(charge, tree), Crun.VARIABLES).output();
    Matcher pid = REPORTED_PID.matcher(report);
    if (!pid.find()) {
      throw new IOException("cannot create the container: " + crun.complaint(report));
    }
    return Integer.parseInt(pid.group(1));
  }

  private List<String> command(Charge charge, ProcessTree tree) {
    List<String> reading =
        isPiped(charge.spec())
            ? List.of("sh", "-c", "exec \"$@\" <" + JobInput.PIPE, "sh")
            : List.of();
    // The runtime joins the job's leaf itself: moving a process from outside waits for RCU, 12 ms.
    List<String> runtime =
        tree.joiningJob(Stream.concat(reading.stream(), charge.runtime().stream()).toList());
    List<String> command =
        new ArrayList<>(
            List.of(
                charge.bundle().toString(),
                program.toString(),
                "--api-version=1",
                "--cid=" + Crun.ID,
                "--cuuid=" + Crun.ID,
                "--runtime=" + runtime.getFirst(),
                "--bundle=" + charge.bundle(),
                "--container-pidfile=" + charge.bundle().resolve("pid"),
                "--full-attach",
                "--persist-dir=" + charge.exit(),
                "--exit-dir=" + charge.logs().directory(),
                "--log-path=k8s-file:" + charge.logs().file(0),
                "--log-rotate",
                "--log-max-files=" + (charge.logs().mostFiles() - 1),
                "--log-size-max=" + logLimit.bytes() / LogFiles.WITHIN_LIMIT,
                "--no-sync-log"));
    command.addAll(charge.options());
    if (charge.spec().terminal() != null) {
      command.add("--terminal");
    }
    runtime.stream().skip(1).forEach(word -> command.add("--runtime-arg=" + word));
    return command;
  }

  private static boolean isPiped(Spec spec) {
    return spec.readsInput() && spec.terminal() == null;
  }
}
