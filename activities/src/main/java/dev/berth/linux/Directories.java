package dev.berth.linux;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import com.sun.jna.LastErrorException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;

/** Operations on directories that only Berth writes to. */
public final class Directories {
  private Directories() {}

  /** The entries, or none if the directory is missing. */
  public static List<Path> list(Path directory) throws IOException {
    try (Stream<Path> entries = Files.list(directory)) {
      return entries.toList();
    } catch (NoSuchFileException e) {
      return List.of();
    } catch (UncheckedIOException e) {
      throw e.getCause();
    }
  }

  /** Deletes a file or a tree, if it is there, and follows no link. */
  public static void delete(Path path) throws IOException {
    // Most entries are files or empty, and go in one call.
    if (path.toFile().delete()) {
      return;
    }
    if (Files.isDirectory(path, NOFOLLOW_LINKS)) {
      for (Path entry : list(path)) {
        delete(entry);
      }
    }
    Files.deleteIfExists(path);
  }

  /** Replaces a file whole, so that a crash leaves the old content or the new. */
  public static void replace(Path file, byte[] content) throws IOException {
    Path draft = file.resolveSibling(file.getFileName() + ".new");
    Files.deleteIfExists(draft);
    Files.write(draft, content, StandardOpenOption.CREATE_NEW, StandardOpenOption.DSYNC);
    Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
  }

  /** Swaps two entries, with no instant at which either name is missing. */
  public static void exchange(Path first, Path second) throws IOException {

    int exchange = 2;
    try {
      Libc.renameat2(Libc.AT_FDCWD, first.toString(), Libc.AT_FDCWD, second.toString(), exchange);
    } catch (LastErrorException e) {
      throw Libc.failure("cannot move " + first, e);
    }
  }

  /** Renames a damaged SQLite database and its journal, and returns the new name. */
  public static Path setAside(Path database) throws IOException {
    String aside = database + ".damaged-" + Instant.now().getEpochSecond();
    for (String suffix : List.of("-wal", "-shm", "")) {
      if (Files.exists(Path.of(database + suffix))) {
        Files.move(
            Path.of(database + suffix),
            Path.of(aside + suffix),
            StandardCopyOption.REPLACE_EXISTING);
      }
    }
    return Path.of(aside);
  }
}
