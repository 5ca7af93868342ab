package dev.berth.cgroup;

import static java.util.Objects.requireNonNull;

import dev.berth.linux.Directories;
import dev.berth.linux.Proc;
import dev.berth.model.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Chooses where a node's cgroups go, and remembers it: a restarted worker may sit in another cgroup
 * than the one that started the jobs. The record is a file apart from the ledger, so that running
 * jobs are found even when the ledger is damaged.
 */
final class CgroupRoots {
  record Saved(String bootId, Map<String, String> roots) {}

  private final Path file;
  private final String name;
  private final @Nullable String parent;

  /** {@code parent} is a cgroup path that overrides the choice. */
  CgroupRoots(Path file, String name, @Nullable String parent) {
    this.file = file;
    this.name = name;
    this.parent = parent;
  }

  List<Hierarchy> open() throws IOException, InterruptedException {
    List<MountedHierarchy> mounted = MountedHierarchy.all();
    Map<String, String> roots = new TreeMap<>();
    if (Files.exists(file)) {
      Saved saved = Json.read(Files.readAllBytes(file), Saved.class);
      if (saved.bootId().equals(Proc.bootId())) {
        roots.putAll(saved.roots());
      }
    }
    int host = usesSystemd() ? SystemdUnit.holder(name, mounted) : Proc.ownPid();
    if (!mounted.stream().map(MountedHierarchy::key).allMatch(roots::containsKey)) {
      Map<String, String> own = MountedHierarchy.membership(host);
      for (MountedHierarchy hierarchy : mounted) {
        if (!roots.containsKey(hierarchy.key())) {
          roots.put(
              hierarchy.key(),
              Path.of(parentIn(hierarchy, requireNonNull(own.get(hierarchy.key()))), name)
                  .toString());
        }
      }
      Directories.replace(file, Json.bytes(new Saved(Proc.bootId(), roots)));
    }
    List<Hierarchy> hierarchies = new ArrayList<>();
    for (MountedHierarchy hierarchy : mounted) {
      hierarchies.add(new Hierarchy(hierarchy, requireNonNull(roots.get(hierarchy.key()))));
    }
    return hierarchies;
  }

  /** Once the roots are removed. */
  void forget() throws IOException, InterruptedException {
    Files.deleteIfExists(file);
    if (usesSystemd()) {
      SystemdUnit.stop(name);
    }
  }

  private String parentIn(MountedHierarchy hierarchy, String own) throws IOException {
    if (parent != null) {
      return parent;
    } else if (usesSystemd()) {
      return SystemdUnit.aboveHolder(own);
    }
    return hierarchy.isUnified() ? UnifiedParent.above(hierarchy, own) : own;
  }

  private boolean usesSystemd() {
    return parent == null && SystemdUnit.isAvailable();
  }
}
