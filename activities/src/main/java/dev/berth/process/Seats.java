package dev.berth.process;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import com.sun.jna.LastErrorException;
import dev.berth.ledger.Attempt;
import dev.berth.ledger.Claim;
import dev.berth.linux.Descriptor;
import dev.berth.linux.Directories;
import dev.berth.linux.Libc;
import dev.berth.linux.Poll;
import dev.berth.model.Json;
import dev.berth.model.Spec;
import dev.berth.model.Words;
import dev.berth.sandbox.Sandboxes;
import dev.berth.step.ProcessTree;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A seat is all that a claim would have to wait for, made while its member is idle: a supervisor,
 * and under it a shell in the member's namespaces. Told to go, the shell becomes the claim's
 * command.
 */
public final class Seats {
  private static final String GO = "go";
  private static final String ORDER = "order";
  private static final String WAIT =
      ": <%1$s/%2$s && . %1$s/%3$s".formatted(Sandboxes.SEAT_INSIDE, GO, ORDER);

  /** A named pipe that only the worker can open for writing. */
  private static final int GO_MODE = 0x1000 | 0b100_100_100;

  /** tini would warn that it is not process 1. The member's reaps the orphans. */
  private static final Map<String, String> QUIET_INIT = Map.of("TINI_VERBOSITY", "0");

  private static final Duration SITTING_DOWN = Duration.ofSeconds(10);

  private final Path crun;
  private final Conmon conmon;
  private final Toolbox toolbox;
  private final Sandboxes sandboxes;
  private final RuntimeFiles runtimeFiles;

  Seats(Path crun, Conmon conmon, Toolbox toolbox, Sandboxes sandboxes, RuntimeFiles runtimeFiles) {
    this.runtimeFiles = runtimeFiles;
    this.crun = crun;
    this.conmon = conmon;
    this.toolbox = toolbox;
    this.sandboxes = sandboxes;
  }

  /** Makes a member's next seat, for its own user. Returns the pid of its first process. */
  public int prepare(Attempt member, ProcessTree seat) throws IOException, InterruptedException {
    return build(
        member, member, sandboxes.of(member.id()).resolve("seat-bundle"), earlyLogs(member), seat);
  }

  /**
   * Gives a claim the prepared seat if that suits it, and else a new one. Returns as {@link
   * #prepare}.
   */
  public int take(Attempt claim, Attempt member, ProcessTree seat)
      throws IOException, InterruptedException {
    Integer prepared = requireNonNull(member.memberState()).seatPid();
    Path logs = sandboxes.logs(claim.id());
    if (prepared == null
        || claim.spec().readsInput()
        || claim.spec().terminal() != null
        || !claim.admission().user().equals(member.admission().user())
        || !seat.jobProcesses().contains(prepared)) {
      return build(claim, member, sandboxes.of(claim.id()), logs, seat);
    }
    Files.createDirectories(sandboxes.of(claim.id()));
    // conmon keeps to the path that it was given, so the directory moves only when it has ended.
    Directories.delete(logs);
    Files.createSymbolicLink(logs, earlyLogs(member));
    return prepared;
  }

  /**
   * Once a claim's supervisor has ended: its logs become its own, and its variables are erased.
   *
   * @param memberHasEnded if so, the claim removes the exit files that a late seat has made for it
   */
  public void leave(Attempt claim, boolean memberHasEnded) throws IOException {
    Path logs = sandboxes.logs(claim.id());
    if (Files.isSymbolicLink(logs)) {
      Path early = Files.readSymbolicLink(logs);
      Directories.exchange(logs, early);
      Files.delete(early);
    }
    Claim held = requireNonNull(claim.claim());
    if (held.member() != null) {
      Files.deleteIfExists(sandboxes.seat(held.member()).resolve(ORDER));
      if (memberHasEnded) {
        Directories.delete(runtimeFiles.of(held.member()));
      }
    }
    Directories.delete(sandboxes.of(claim.id()));
  }

  void start(Attempt claim, Attempt member, ProcessTree seat)
      throws IOException, InterruptedException {
    Path go = sandboxes.seat(member.id()).resolve(GO);
    if (!Files.exists(go)) {
      return;
    }
    // Moved into place whole: a repeated start must not cut short what the shell is reading.
    Path order = Files.writeString(sandboxes.of(claim.id()).resolve(ORDER), script(claim, member));
    Files.setAttribute(order, "unix:mode", 0b100_000_000);
    Files.setAttribute(order, "unix:uid", claim.admission().user().uid());
    Files.move(order, go.resolveSibling(ORDER), StandardCopyOption.ATOMIC_MOVE);
    Poll.until(SITTING_DOWN, () -> signalStart(go) || seat.isEmpty(ProcessTree.Part.JOB));
    if (Files.exists(go)) {
      throw new IOException("the claim's seat in " + member.id() + " does not answer");
    }
  }

  /** Opening the pipe is the word to go. It is then deleted, to show that the word was given. */
  private static boolean signalStart(Path go) throws IOException {
    Optional<Descriptor> opened = Descriptor.toPipe(go);
    if (opened.isPresent()) {
      opened.get().close();
      Files.delete(go);
    }
    return opened.isPresent();
  }

  private int build(Attempt sitter, Attempt member, Path bundle, Path logs, ProcessTree seat)
      throws IOException, InterruptedException {
    if (!seat.killJobAndSupervisor(SITTING_DOWN)) {
      throw new IOException("an earlier seat in " + member.id() + " does not die");
    }
    Path go = sandboxes.seat(member.id()).resolve(GO);
    for (Path stale : List.of(bundle, logs, go)) {
      Directories.delete(stale);
    }
    try {
      Libc.mknod(go.toString(), GO_MODE, 0);
    } catch (LastErrorException e) {
      throw Libc.failure("cannot create " + go, e);
    }
    Path description =
        Files.write(
            Files.createDirectories(bundle).resolve("process.json"),
            Json.bytes(
                new OciProcess(sitter, member)
                    .describe(
                        toolbox.waiting(member, WAIT), QUIET_INIT, "/", sitter.spec().terminal())));
    Crun runtime = new Crun(crun, sandboxes.of(member.id()));
    return conmon.start(
        new Conmon.Charge(
            sitter.spec(),
            bundle,
            new LogFiles(logs),
            // It is not known yet whether the claim will have a reader attached.
            true,
            runtimeFiles.ofSeat(member.id(), requireNonNull(member.memberState()).seat()),
            runtime.command(),
            List.of("--exec", "--exec-process-spec=" + description)),
        seat,
        runtime);
  }

  /**
   * A shell cannot export every name, and values in a command line would show to all users. So each
   * variable travels in a numbered one, and env puts them in place.
   */
  private String script(Attempt claim, Attempt member) {
    Spec spec = claim.spec();
    StringBuilder script =
        new StringBuilder("export D=" + Words.forShell(requireNonNullElse(spec.workdir(), "/")));
    StringBuilder unpacking = new StringBuilder("-S -i -C ${D} --");
    int number = 0;
    for (Map.Entry<String, String> variable :
        new OciProcess(claim, member).environment(spec).entrySet()) {
      script
          .append(" V")
          .append(++number)
          .append('=')
          .append(Words.forShell(variable.getKey() + "=" + variable.getValue()));
      unpacking.append(" ${V").append(number).append('}');
    }
    return Stream.of(toolbox.program("env", spec), List.of(unpacking.toString()), spec.command())
        .flatMap(List::stream)
        .map(Words::forShell)
        .collect(joining(" ", script + "\nexec ", "\n"));
  }

  private Path earlyLogs(Attempt member) {
    return sandboxes.logs(member.id()).resolve("seat");
  }
}
