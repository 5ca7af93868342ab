package dev.berth.cgroup;

import static java.util.Objects.requireNonNull;

import dev.berth.linux.Directories;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** One cgroup's directory. It may vanish at any time, and then reads as empty. */
record Cgroup(Path path) {
  Cgroup child(String name) {
    return new Cgroup(path.resolve(name));
  }

  Cgroup parent() {
    return new Cgroup(requireNonNull(path.getParent()));
  }

  boolean exists() {
    return path.toFile().exists();
  }

  boolean has(String file) {
    return child(file).exists();
  }

  String read(String file) throws IOException {
    try {
      return Files.readString(path.resolve(file)).strip();
    } catch (IOException e) {
      if (!isMissing(file, e)) {
        throw e;
      }
      return "";
    }
  }

  Optional<Long> number(String file) throws IOException {
    return Optional.of(read(file)).filter(text -> text.matches("\\d{1,18}")).map(Long::valueOf);
  }

  /** The value on a "key value" line. */
  Optional<Long> number(String file, String key) throws IOException {
    return read(file)
        .lines()
        .filter(line -> line.startsWith(key + " "))
        .map(line -> Long.valueOf(line.substring(key.length() + 1)))
        .findFirst();
  }

  /** The sum of the values on some "key value" lines, all from one reading. */
  long sum(String file, Set<String> keys) throws IOException {
    return read(file)
        .lines()
        .map(line -> line.split(" ", 2))
        .filter(fields -> keys.contains(fields[0]))
        .mapToLong(fields -> Long.parseLong(fields[1]))
        .sum();
  }

  void write(String file, Object value) throws IOException {
    try {
      Files.writeString(path.resolve(file), value.toString(), StandardOpenOption.WRITE);
    } catch (IOException e) {
      String why =
          e instanceof NoSuchFileException ? "no such file" : String.valueOf(e.getMessage());
      throw new IOException("cannot write " + value + " to " + path.resolve(file) + ": " + why, e);
    }
  }

  /** For what no longer matters once the cgroup is gone, or on a kernel without the file. */
  void writeIfPresent(String file, Object value) throws IOException {
    try {
      write(file, value);
    } catch (IOException e) {
      if (!isMissing(file, e.getCause())) {
        throw e;
      }
    }
  }

  /**
   * A file that was not found may have appeared since. One that goes while open fails otherwise.
   */
  private boolean isMissing(String file, @Nullable Throwable failure) {
    return failure instanceof NoSuchFileException || !has(file);
  }

  List<Cgroup> children() throws IOException {
    try {
      // The link count says whether there are any, which spares a stat of every control file.
      if ((int) Files.getAttribute(path, "unix:nlink") <= 2) {
        return List.of();
      }
    } catch (NoSuchFileException e) {
      return List.of();
    }
    return Directories.list(path).stream().filter(Files::isDirectory).map(Cgroup::new).toList();
  }

  /** This cgroup and all below it, parents first. */
  List<Cgroup> subtree() throws IOException {
    List<Cgroup> all = new ArrayList<>(List.of(this));
    for (int i = 0; i < all.size(); i++) {
      all.addAll(all.get(i).children());
    }
    return all;
  }

  /** The ids in a file such as {@code cgroup.procs}, over the subtree. */
  Set<Integer> members(String file) throws IOException {
    Set<Integer> ids = new TreeSet<>();
    for (Cgroup cgroup : subtree()) {
      cgroup.read(file).lines().forEach(line -> ids.add(Integer.valueOf(line)));
    }
    return ids;
  }

  /** Removes the subtree, leaves first. The kernel refuses any cgroup that holds a process. */
  boolean remove() throws IOException {
    if (removeIfBare()) {
      return true;
    }
    subtree().reversed().forEach(Cgroup::removeIfBare);
    return !exists();
  }

  /** Removes it if it holds neither a process nor another cgroup. */
  boolean removeIfBare() {
    return path.toFile().delete();
  }
}
