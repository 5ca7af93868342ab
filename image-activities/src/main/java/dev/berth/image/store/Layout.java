package dev.berth.image.store;

import static dev.berth.model.BerthException.Kind.CONFLICT;
import static dev.berth.model.BerthException.Kind.INVALID;
import static dev.berth.model.Words.quote;

import dev.berth.image.layer.Linux;
import dev.berth.linux.Directories;
import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.UUID;

/** The store's directory, held by one process at a time. See docs/reference/images.md. */
public final class Layout implements Closeable {
  private static final String FORMAT = "1";

  private final Path root;
  private final FileChannel lock;

  /** A directory for work in progress, deleted on closing or else at the next start. */
  record Scratch(Path path) implements Closeable {
    @Override
    public void close() throws IOException {
      Directories.delete(path);
    }
  }

  public Layout(Path directory) throws IOException {
    root = Files.createDirectories(directory).toRealPath();
    Path format = root.resolve("format");
    String found = Files.exists(format) ? Files.readString(format).strip() : "";
    if (found.isEmpty()
        && !Directories.list(root).stream()
            .allMatch(file -> file.equals(format) || file.endsWith("lost+found"))) {
      throw INVALID.because("the directory holds other files");
    }
    if (!found.isEmpty() && !found.equals(FORMAT)) {
      throw INVALID.because(
          "its format is " + quote(found) + ", and this version of Berth reads " + FORMAT);
    }
    if (found.isEmpty()) {
      Files.writeString(format, FORMAT + "\n");
      Linux.sync(format);
    }
    // Layers hold set-id programs, device nodes and private images.
    Files.setPosixFilePermissions(root, PosixFilePermissions.fromString("rwx------"));
    lock =
        FileChannel.open(root.resolve("lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
    try {
      if (!tryLock()) {
        throw CONFLICT.because("another worker is using it");
      }
      Directories.delete(root.resolve("scratch"));
      for (String name : List.of("scratch", "layers", "downloads")) {
        Files.createDirectories(root.resolve(name));
      }
    } catch (IOException | RuntimeException e) {
      lock.close();
      throw e;
    }
  }

  Path root() {
    return root;
  }

  public Path layers() {
    return root.resolve("layers");
  }

  public List<Path> layers(List<String> ids) {
    return ids.stream().map(layers()::resolve).toList();
  }

  public Path downloads() {
    return root.resolve("downloads");
  }

  Path records(String kind) {
    return root.resolve("records").resolve(kind);
  }

  Scratch scratch() throws IOException {
    return new Scratch(Files.createDirectory(scratchName()));
  }

  /** Takes a tree out of use at once, even on a full disk. Closing the result deletes it. */
  Scratch discard(Path tree) throws IOException {
    return new Scratch(Files.move(tree, scratchName(), StandardCopyOption.ATOMIC_MOVE));
  }

  private Path scratchName() {
    return root.resolve("scratch").resolve(UUID.randomUUID().toString());
  }

  private boolean tryLock() throws IOException {
    try {
      return lock.tryLock() != null;
    } catch (OverlappingFileLockException e) {
      return false;
    }
  }

  @Override
  public void close() throws IOException {
    lock.close();
  }
}
