package dev.berth.process;

import dev.berth.ledger.Attempt;
import dev.berth.ledger.Members;
import dev.berth.ledger.Role;
import dev.berth.linux.Child;
import dev.berth.linux.Descriptor;
import dev.berth.linux.Directories;
import dev.berth.model.Ids;
import dev.berth.model.Json;
import dev.berth.model.Size;
import dev.berth.model.Spec;
import dev.berth.sandbox.IdMap;
import dev.berth.sandbox.RootInImage;
import dev.berth.sandbox.Sandboxes;
import dev.berth.step.ProcessTree;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Builds, starts and enters the containers of one node. */
public final class Supervisor {
  private final Path crun;
  private final Conmon conmon;
  private final Toolbox toolbox;
  private final Sandboxes sandboxes;
  private final RuntimeFiles runtimeFiles;
  private final Members members;
  private final Seats seats;

  public Supervisor(
      Programs programs,
      Toolbox toolbox,
      Sandboxes sandboxes,
      RuntimeFiles runtimeFiles,
      Members members,
      Size logLimit) {
    this.runtimeFiles = runtimeFiles;
    this.toolbox = toolbox;
    this.sandboxes = sandboxes;
    this.members = members;
    crun = programs.crun();
    conmon = new Conmon(programs.conmon(), logLimit);
    seats = new Seats(crun, conmon, toolbox, sandboxes, runtimeFiles);
  }

  public Seats seats() {
    return seats;
  }

  RuntimeFiles runtimeFiles() {
    return runtimeFiles;
  }

  Optional<Integer> exitCode(Attempt attempt) throws IOException {
    return runtimeFiles.exitCode(attempt, sandboxes.logs(attempt.id()));
  }

  boolean wasTried(String id) {
    return Files.exists(sandboxes.of(id).resolve("config.json"));
  }

  /** Builds the container, whose process 1 then waits for {@link #start}. Returns its pid. */
  int create(Attempt attempt, boolean keepsUnreadOutput, ProcessTree tree)
      throws IOException, InterruptedException {
    Path bundle = sandboxes.of(attempt.id());
    Path rootfs = bundle.resolve("rootfs");
    Directories.delete(rootfs);
    Files.createSymbolicLink(rootfs, Sandboxes.BUILDING_SITE);
    Files.write(
        bundle.resolve("config.json"),
        new OciConfig(attempt, toolbox, sandboxes)
            .json(rootfs, tree.jobView(), runtimeFiles.root()));
    Crun runtime = runtimeOf(attempt);
    runtime.keepStateIn(runtimeFiles.of(attempt.id()).resolve("runtime"));
    try (Descriptor mounts =
        attempt.has(IdMap.KEY) ? RootInImage.prepare(attempt, sandboxes) : null) {
      List<String> command = new ArrayList<>();
      if (mounts != null) {
        command.addAll(List.of("nsenter", "--mount=" + mounts.path()));
      }
      command.addAll(Crun.hidingUnusedControllers());
      command.addAll(runtime.command());
      return conmon.start(
          new Conmon.Charge(
              attempt.spec(),
              bundle,
              new LogFiles(sandboxes.logs(attempt.id())),
              keepsUnreadOutput,
              runtimeFiles.of(attempt.id()),
              command,
              List.of()),
          tree,
          runtime);
    }
  }

  /** Forgets a half-made container whose processes are dead. */
  void discard(String id) throws IOException {
    for (String name :
        List.of(
            "runtime",
            "runtime.log",
            "pid",
            "attach",
            "ctl",
            "winsz",
            JobInput.PIPE,
            JobInput.HOLD)) {
      Directories.delete(sandboxes.of(id).resolve(name));
    }
    Directories.delete(sandboxes.logs(id));
    Directories.delete(runtimeFiles.of(id));
    // An overlay's work directory cannot be mounted a second time.
    for (Path entry : Directories.list(sandboxes.overlayWork(id))) {
      Directories.delete(entry);
    }
  }

  void start(Attempt attempt, ProcessTree tree) throws IOException, InterruptedException {
    if (attempt.role() == Role.CLAIM) {
      seats.start(attempt, members.hostOf(attempt), tree);
      return;
    }
    Crun runtime = runtimeOf(attempt);
    if (attempt.allEdits().hooks().stream().noneMatch(hook -> hook.stage().equals("poststart"))
        && runtime.release()) {
      return;
    }
    Child.Result result = tree.runHelper(runtime.command("start", Crun.ID), Crun.VARIABLES);
    if (result.status() != 0) {
      throw new IOException("cannot start the container: " + runtime.complaint(result.output()));
    }
  }

  /** Starts a further process in a running container. */
  public Exec exec(Attempt attempt, Spec spec, ProcessTree tree) throws IOException {
    Attempt host = members.hostOf(attempt);
    OciProcess process = new OciProcess(attempt, host);
    return exec(
        host,
        process.describe(
            toolbox.commandLine(host, spec, false),
            process.startingEnvironment(spec),
            "/",
            spec.terminal()),
        tree,
        spec.terminal());
  }

  /**
   * Starts to delete files, from inside a claim's member and with no more than the claim's rights.
   */
  public Exec remove(Attempt claim, List<String> paths, ProcessTree tree) throws IOException {
    Attempt member = members.hostOf(claim);
    return exec(
        member,
        new OciProcess(claim, member).describe(toolbox.removal(member, paths), Map.of(), "/", null),
        tree,
        null);
  }

  private Exec exec(
      Attempt host, Map<String, Object> process, ProcessTree tree, Spec.@Nullable Terminal terminal)
      throws IOException {
    Path description =
        Files.write(
            sandboxes.of(host.id()).resolve("exec-" + Ids.random() + ".json"), Json.bytes(process));
    return new Exec(
        runtimeOf(host).command("exec", "--process=" + description, Crun.ID),
        description,
        tree,
        terminal);
  }

  private Crun runtimeOf(Attempt attempt) {
    return new Crun(crun, sandboxes.of(attempt.id()));
  }
}
