package dev.berth.sandbox;

import static dev.berth.model.Words.quote;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.util.Objects.requireNonNull;

import dev.berth.ledger.Attempt;
import dev.berth.ledger.Edits;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.Role;
import dev.berth.linux.Directories;
import dev.berth.linux.Mount;
import dev.berth.linux.Proc;
import dev.berth.step.Leftover;
import dev.berth.step.ProcessTree;
import dev.berth.step.ProcessTrees;
import dev.berth.step.Step;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** The container's directory, with the job's scratch space. */
public final class SandboxStep implements Step {
  private static final int FEW_ENTRIES = 64;

  private final Sandboxes sandboxes;
  private final ProcessTrees trees;
  private final Ledger ledger;

  public SandboxStep(Sandboxes sandboxes, ProcessTrees trees, Ledger ledger) {
    this.sandboxes = sandboxes;
    this.trees = trees;
    this.ledger = ledger;
  }

  @Override
  public String name() {
    return "sandbox";
  }

  @Override
  public List<String> needs() {
    return List.of("cgroup");
  }

  @Override
  public void apply(Attempt attempt) throws IOException {
    String id = attempt.id();
    Path temporary = Sandboxes.createFor(attempt.admission().user(), sandboxes.temporary(id));
    Path limits = LimitsFile.write(sandboxes.of(id), attempt.spec());
    Path inside = Sandboxes.TEMPORARY_INSIDE;
    List<Edits.Bind> binds =
        new ArrayList<>(
            List.of(
                Edits.Bind.recursive(temporary, inside),
                Edits.Bind.readOnly(limits, requireNonNull(LimitsFile.INSIDE.getParent()))));
    if (attempt.role() == Role.MEMBER) {
      binds.add(
          Edits.Bind.readOnly(Files.createDirectories(sandboxes.seat(id)), Sandboxes.SEAT_INSIDE));
    }
    if (attempt.isShared()) {
      Files.setAttribute(temporary, "unix:mode", 0b1_111_111_111);
    }
    Edits edits =
        new Edits(
            binds,
            List.of(),
            Map.of(
                "TMPDIR",
                attempt.spec().env().getOrDefault("TMPDIR", inside.toString()),
                LimitsFile.VARIABLE,
                LimitsFile.INSIDE.toString()));
    ledger.note(attempt.id(), now -> now.withEdits(name(), edits));
  }

  @Override
  public void undo(Attempt attempt) throws IOException, InterruptedException {
    remove(attempt.id());
  }

  @Override
  public boolean holds(Attempt attempt) {
    return Files.exists(sandboxes.of(attempt.id()), NOFOLLOW_LINKS);
  }

  @Override
  public List<Leftover> leftovers(Predicate<String> isLive) throws IOException {
    List<Leftover> leftovers = new ArrayList<>();
    for (Path sandbox : Directories.list(sandboxes.root())) {
      String id = sandbox.getFileName().toString();
      if (!isLive.test(id) && Files.exists(sandbox, NOFOLLOW_LINKS)) {
        leftovers.add(new Leftover("sandbox " + sandbox, () -> remove(id)));
      }
    }
    return leftovers;
  }

  @Override
  public Duration deadline() {
    return Duration.ofMinutes(10);
  }

  private void remove(String id) throws IOException, InterruptedException {
    Path sandbox = sandboxes.of(id);
    ProcessTree tree = trees.of(id);
    if (!tree.isEmpty(ProcessTree.Part.JOB)) {
      throw new IOException("the job's processes may still write to it");
    }
    for (Mount mount : Mount.seenBy(Proc.ownPid())) {
      if (mount.isAtOrUnder(sandbox)) {
        throw new IOException("someone mounted " + quote(mount.point()) + "; unmount it");
      }
    }
    if (Files.isDirectory(sandbox, NOFOLLOW_LINKS) && !isSmall(sandboxes.scratch(id))) {
      List<String> remove =
          List.of("rm", "-rf", "--one-file-system", "--", sandboxes.scratch(id).toString());
      tree.runHelper(remove, Map.of()).outputOrFail("rm");
    }
    Directories.delete(sandbox);
  }

  /** The job made this tree, so it may be of any size and depth, and then it is a child's work. */
  private static boolean isSmall(Path tree) throws IOException {
    try (Stream<Path> entries = Files.walk(tree)) {
      List<Path> first = entries.limit(FEW_ENTRIES + 1).toList();
      return first.size() <= FEW_ENTRIES;
    } catch (NoSuchFileException e) {
      return true;
    } catch (UncheckedIOException tooDeep) {
      return false;
    }
  }
}
