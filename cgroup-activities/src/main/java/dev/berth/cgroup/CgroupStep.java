package dev.berth.cgroup;

import dev.berth.ledger.Attempt;
import dev.berth.linux.Directories;
import dev.berth.step.Leftover;
import dev.berth.step.Step;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;

/** The container's cgroup tree, with the job's device rules. It is made first and removed last. */
public final class CgroupStep implements Step {
  private final Cgroups cgroups;

  public CgroupStep(Cgroups cgroups) {
    this.cgroups = cgroups;
  }

  @Override
  public String name() {
    return "cgroup";
  }

  @Override
  public List<String> needs() {
    return List.of("allocation");
  }

  @Override
  public void apply(Attempt attempt) throws IOException {
    cgroups.of(attempt.id()).create(List.of());
  }

  @Override
  public void undo(Attempt attempt) throws IOException, InterruptedException {
    cgroups.of(attempt.id()).removeOrFail();
  }

  @Override
  public boolean holds(Attempt attempt) {
    return cgroups.of(attempt.id()).exists();
  }

  @Override
  public List<Leftover> leftovers(Predicate<String> isLive) throws IOException {
    List<Leftover> leftovers = new ArrayList<>();
    for (Hierarchy hierarchy : cgroups.all()) {
      for (Path entry : Directories.list(hierarchy.root.path())) {
        String name = entry.getFileName().toString();
        String id =
            name.startsWith(Hierarchy.CONTAINER_PREFIX)
                ? name.substring(Hierarchy.CONTAINER_PREFIX.length())
                : "";
        BooleanSupplier orphaned = () -> !isLive.test(id) && !cgroups.helpers().anyOpen(id);
        if (orphaned.getAsBoolean() && Files.isDirectory(entry)) {
          leftovers.add(new Leftover("cgroup " + entry, () -> sweep(new Cgroup(entry), orphaned)));
        }
      }
    }
    return leftovers;
  }

  /** A long sweep asks again, since a container may have been launched under that id meanwhile. */
  private static void sweep(Cgroup cgroup, BooleanSupplier orphaned) throws IOException {
    if (orphaned.getAsBoolean() && !cgroup.remove()) {
      throw new IOException("it holds the processes " + cgroup.members("cgroup.procs"));
    }
  }
}
