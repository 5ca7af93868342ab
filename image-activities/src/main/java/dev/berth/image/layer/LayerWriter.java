package dev.berth.image.layer;

import static dev.berth.model.BerthException.Kind.INVALID;
import static dev.berth.model.Words.quote;

import dev.berth.image.format.Streams;
import dev.berth.image.store.DiskReserve;
import dev.berth.linux.Directories;
import dev.berth.model.BerthException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.LongConsumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Unpacks one layer into an empty directory, in the form that overlayfs takes as a lower directory.
 *
 * <p>Nothing is written outside it: each entry's parent is resolved by {@link MergedView} to a path
 * of real directories, and whatever has the entry's own name is removed, never opened.
 *
 * <p>It can begin before the layers below are there, on {@link Guesses}. It then sees only its own
 * files, until it ends or meets an entry whose meaning depends on the others.
 */
public final class LayerWriter {
  private static final String WHITEOUT = ".wh.";
  private static final String OPAQUE_WHITEOUT = ".wh..wh..opq";

  /** About what a file takes beyond its content, so that empty ones count towards the limit. */
  private static final int ENTRY_BYTES = 2048;

  private static final int LARGE_FILE_BYTES = 1 << 20;

  /** The layers below. */
  public interface Lower {
    /** Returns their directories, topmost first, once all of them are unpacked. */
    List<Path> await() throws IOException, InterruptedException;
  }

  private final String root;
  private final Lower lower;
  private final LongConsumer charge;
  private final DiskReserve reserve;
  private final byte[] buffer = new byte[Streams.BUFFER_BYTES];
  private final DirectoryTime time = new DirectoryTime();

  private MergedView below = new MergedView(List.of());
  private MergedView view;

  /** Null once the views have the layers below. */
  private @Nullable Guesses guesses = new Guesses();

  /** What the layer says of its root, if it has come to that. */
  private @Nullable Metadata ownRoot;

  // Entries come directory by directory, so remembering the last one saves most look-ups.
  private String lastDirectory = "";
  private MergedView.Node lastNode;

  /** {@code charge} is told the bytes about to be written, and may refuse by throwing. */
  public LayerWriter(Path directory, Lower lower, LongConsumer charge, DiskReserve reserve) {
    this.root = Linux.raw(directory.toString());
    this.view = new MergedView(List.of(root));
    this.lastNode = view.root();
    this.lower = lower;
    this.charge = charge;
    this.reserve = reserve;
  }

  /** With {@code mayGuess}, it can throw {@link Guesses.WrongException}. */
  public void write(TarReader tar, boolean mayGuess) throws IOException, InterruptedException {
    if (!mayGuess) {
      stopGuessing();
    }
    try {
      writeEntries(tar);
    } catch (BerthException e) {
      if (e.kind() == INVALID) {
        stopGuessing(); // A wrong guess may have been the cause.
      }
      throw e;
    }
    stopGuessing();
  }

  private void writeEntries(TarReader tar) throws IOException, InterruptedException {
    for (Optional<TarReader.Entry> next = tar.next(); next.isPresent(); next = tar.next()) {
      TarReader.Entry entry = next.get();
      charge.accept(ENTRY_BYTES + entry.size());
      if (entry.size() > buffer.length) {
        reserve.checkCouldFit(entry.size());
      }
      reserve.makeRoom(ENTRY_BYTES + Math.min(entry.size(), buffer.length));
      EntryPath path = EntryPath.parse(entry.name());
      if (path.name().startsWith(WHITEOUT)) {
        stopGuessing();
        hide(path);
      } else if (!path.name().isEmpty()) {
        add(path, entry, tar);
      } else if (entry.type() == TarReader.Type.DIRECTORY) {
        time.restore();
        ownRoot = entry.metadata();
        ownRoot.applyTo(root, false);
      } else {
        throw INVALID.because(
            "entry " + quote(Linux.text(entry.name())) + " would replace the root");
      }
    }
  }

  /** Waits for the layers below, and leaves this one as if they had been there from the start. */
  private void stopGuessing() throws IOException, InterruptedException {
    time.restore();
    if (guesses == null) {
      return;
    }
    below = MergedView.of(lower.await());
    view = below.under(root);
    MergedView.Node base = below.root();
    (base.layers().isEmpty() ? Metadata.IMPLICIT : Metadata.of(base.location()))
        .applyTo(root, false);
    if (ownRoot != null) {
      ownRoot.applyTo(root, false);
    }
    guesses.check(view);
    guesses = null;
  }

  private void add(EntryPath path, TarReader.Entry entry, InputStream content)
      throws IOException, InterruptedException {
    String directory = enter(path.directory());
    String location = root + MergedView.childPath(directory, path.name());
    Optional<Linux.Status> existing = Linux.status(location);
    if (guesses != null
        && (existing.isPresent()
            || guesses.isFull()
            || (entry.type() == TarReader.Type.HARD_LINK && findLinked(entry).isEmpty()))) {
      stopGuessing();
    }
    time.keep(root + directory);
    create(location, existing, entry, content);
  }

  private void create(
      String location, Optional<Linux.Status> existing, TarReader.Entry entry, InputStream content)
      throws IOException {
    if (entry.type() == TarReader.Type.DIRECTORY) {
      makeDirectory(location, existing, entry.metadata());
      return;
    }
    if (existing.isPresent()) {
      if (entry.type() == TarReader.Type.HARD_LINK && linkSource(entry).equals(location)) {
        return;
      }
      Directories.delete(Linux.path(location));
    }
    switch (entry.type()) {
      case HARD_LINK -> {
        // The file keeps its own metadata: it may belong to a layer that other images share.
        Linux.makeHardLink(location, linkSource(entry));
        return;
      }
      case LINK -> Linux.makeLink(location, entry.target());
      case FIFO -> Linux.makeNode(location, Linux.FIFO, 0, 0);
      case CHARACTER_DEVICE ->
          Linux.makeNode(location, Linux.CHARACTER_DEVICE, entry.major(), entry.minor());
      case BLOCK_DEVICE ->
          Linux.makeNode(location, Linux.BLOCK_DEVICE, entry.major(), entry.minor());
      default -> {
        try (OutputStream file =
            Files.newOutputStream(Linux.path(location), StandardOpenOption.CREATE_NEW)) {
          boolean hasRoom = entry.size() <= buffer.length;
          Streams.copy(
              hasRoom ? content : Streams.counted(content, reserve::makeRoom), file, buffer);
        }
        if (entry.size() > LARGE_FILE_BYTES) {
          // The sync at the pull's end then has little left to wait for.
          Linux.startSync(location);
        }
      }
    }
    entry.metadata().applyTo(location, entry.type() == TarReader.Type.LINK);
  }

  private Optional<MergedView.Node> findLinked(TarReader.Entry entry) throws IOException {
    EntryPath target = EntryPath.parse(entry.target());
    Optional<MergedView.Node> directory =
        view.resolve(target.directory()).filter(MergedView.Node::isDirectory);
    return directory.isEmpty()
        ? directory
        : MergedView.child(directory.get(), target.name()).filter(node -> !node.isDirectory());
  }

  private String linkSource(TarReader.Entry entry) throws IOException {
    return findLinked(entry)
        .orElseThrow(() ->
            INVALID.because(
                "hard link "
                    + quote(Linux.text(entry.name()))
                    + " points to "
                    + quote(Linux.text(entry.target()))
                    + ", which is not a file in the image"))
        .location();
  }

  private static void makeDirectory(
      String location, Optional<Linux.Status> existing, Metadata metadata) throws IOException {
    if (existing.isEmpty()) {
      Linux.makeDirectory(location);
    } else if (existing.get().type() != Linux.DIRECTORY) {
      Files.delete(Linux.path(location));
      Linux.makeDirectory(location);
      makeOpaque(location); // What it replaces hid the layers below.
    }
    metadata.applyTo(location, false);
  }

  /** Makes sure that this layer has the directory, and returns its path without links. */
  private String enter(String directory) throws IOException, InterruptedException {
    if (!directory.equals(lastDirectory)) {
      lastNode = reach(directory);
      lastDirectory = directory;
      copyUp(lastNode);
    }
    return lastNode.path();
  }

  /** Follows a path, and makes those of its directories that no layer has. */
  private MergedView.Node reach(String directory) throws IOException, InterruptedException {
    // While it guesses nothing is replaced, so the way to the last directory still holds.
    MergedView.Node node = guesses == null ? view.root() : lastNode.nearestOnWayTo(directory);
    for (String name : MergedView.names(node.wayTo(directory))) {
      Optional<MergedView.Node> next = view.resolve(node, name);
      if (next.isEmpty() && MergedView.child(node, name).isEmpty()) {
        String path = MergedView.childPath(copyUp(node), name);
        addDirectory(node.path(), name, Metadata.IMPLICIT);
        if (guesses == null) {
          node = view.resolve(path).orElseThrow();
        } else {
          guesses.add(path);
          node = MergedView.child(node, name).orElseThrow();
        }
      } else if (next.isPresent() && next.get().isDirectory()) {
        node = next.get();
      } else if (guesses != null) {
        stopGuessing();
        return reach(directory);
      } else {
        throw INVALID.because(
            "the path "
                + quote(Linux.text(directory))
                + " leads through "
                + quote(Linux.text(name))
                + ", which is neither a directory nor a link to one in the image");
      }
    }
    return node;
  }

  /** overlayfs shows the topmost directory's metadata, so one from below is repeated here. */
  private String copyUp(MergedView.Node directory) throws IOException {
    MergedView.Node parent = directory.parent();
    if (parent != null && !directory.layers().getFirst().equals(root)) {
      addDirectory(
          copyUp(parent),
          directory.path().substring(parent.path().length() + 1),
          Metadata.of(directory.location()));
    }
    return directory.path();
  }

  private void addDirectory(String parent, String name, Metadata metadata) throws IOException {
    charge.accept(ENTRY_BYTES);
    reserve.makeRoom(ENTRY_BYTES);
    time.keep(root + parent);
    String location = root + MergedView.childPath(parent, name);
    makeDirectory(location, Linux.status(location), metadata);
  }

  /** A whiteout hides what the layers below hold, never what this one does. */
  private void hide(EntryPath whiteout) throws IOException {
    String name = whiteout.name().substring(WHITEOUT.length());
    if (List.of("", ".", "..").contains(name)) {
      throw INVALID.because(
          "the whiteout " + quote(Linux.text(whiteout.toString())) + " names no file");
    }
    MergedView.Node directory =
        view.resolve(whiteout.directory()).filter(MergedView.Node::isDirectory).orElse(null);
    MergedView.Node former = below.resolve(whiteout.directory()).orElse(null);
    if (directory == null || former == null || !directory.path().equals(former.path())) {
      return; // This layer has already deleted or replaced the directory.
    }
    if (whiteout.name().equals(OPAQUE_WHITEOUT)) {
      String location = root + copyUp(directory);
      time.keep(location);
      makeOpaque(location);
      return;
    }
    MergedView.Node hidden = MergedView.child(directory, name).orElse(null);
    if (hidden == null) {
      return;
    }
    if (!hidden.layers().getFirst().equals(root)) {
      time.keep(root + copyUp(directory));
      Linux.makeNode(root + hidden.path(), Linux.CHARACTER_DEVICE, 0, 0);
    } else if (hidden.isDirectory()) {
      time.keep(hidden.location());
      makeOpaque(hidden.location());
    }
  }

  private static void makeOpaque(String location) throws IOException {
    if (Linux.hasAttribute(location, MergedView.OPAQUE)) {
      return;
    }
    if (!Linux.setAttribute(location, MergedView.OPAQUE, "y")) {
      throw new IOException(
          "marking a directory opaque needs root and a file system with extended attributes");
    }
    // In a directory that merges with nothing, overlayfs would list whiteouts as broken entries.
    try (Stream<Path> special =
        Files.find(Linux.path(location), Integer.MAX_VALUE, (file, kind) -> kind.isOther())) {
      for (Path file : special.toList()) {
        Map<String, Object> status =
            Files.readAttributes(file, "unix:mode,rdev", LinkOption.NOFOLLOW_LINKS);
        if (status.equals(Map.of("mode", Linux.CHARACTER_DEVICE, "rdev", 0L))) {
          Files.delete(file);
        }
      }
    }
  }
}
