package dev.berth.image.layer;

import static dev.berth.model.BerthException.Kind.INVALID;
import static dev.berth.model.Words.quote;

import dev.berth.image.format.Limits;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Looks up paths in a stack of layers as overlayfs would, without mounting them. Links are resolved
 * here, one name at a time and against the image's root, so the kernel never follows one. Paths are
 * raw, as in {@link Linux}.
 */
public final class MergedView {
  static final String OPAQUE = "trusted.overlay.opaque";

  /**
   * A file in the view.
   *
   * @param path free of links; empty for the root, and otherwise with a leading slash
   * @param layers those that hold it, topmost first; only a directory has more than one
   */
  public record Node(@Nullable Node parent, String path, int type, List<String> layers) {
    public String location() {
      return layers.getFirst() + path;
    }

    public boolean isDirectory() {
      return type == Linux.DIRECTORY;
    }

    /** This directory or the nearest above it that a path from the root passes through. */
    Node nearestOnWayTo(String target) {
      return parent == null || ("/" + target + "/").startsWith(path + "/")
          ? this
          : parent.nearestOnWayTo(target);
    }

    /** What remains from here of a path that passes through here. */
    String wayTo(String target) {
      return ("/" + target).substring(path.length());
    }

    Node withoutTopLayer() {
      return new Node(parent, path, type, layers.subList(1, layers.size()));
    }
  }

  private final List<String> layers;

  /** Takes the layers' directories, topmost first. */
  MergedView(List<String> layers) {
    this.layers = layers;
  }

  public static MergedView of(List<Path> layers) {
    return new MergedView(layers.stream().map(layer -> Linux.raw(layer.toString())).toList());
  }

  /** The same layers, with one more on top. */
  MergedView under(String layer) {
    return new MergedView(Stream.concat(Stream.of(layer), layers.stream()).toList());
  }

  static boolean isWhiteout(Linux.Status status) {
    return status.type() == Linux.CHARACTER_DEVICE && status.deviceZero();
  }

  /** overlayfs ignores the opaque mark on a layer's root, so what that hides is left out here. */
  public Node root() {
    int count = 0;
    boolean opaque = false;
    while (count < layers.size() && !opaque) {
      opaque = Linux.hasAttribute(layers.get(count++), OPAQUE);
    }
    return new Node(null, "", Linux.DIRECTORY, layers.subList(0, count));
  }

  /** One entry of a directory. A link is not followed. */
  static Optional<Node> child(Node directory, String name) throws IOException {
    String path = childPath(directory.path(), name);
    List<String> merged = new ArrayList<>();
    for (String layer : directory.layers()) {
      Linux.Status status = Linux.status(layer + path).orElse(null);
      if (status == null) {
        continue;
      }
      if (status.type() != Linux.DIRECTORY) {
        if (merged.isEmpty() && !isWhiteout(status)) {
          return Optional.of(new Node(directory, path, status.type(), List.of(layer)));
        }
        break;
      }
      merged.add(layer);
      if (directory.layers().size() > 1 && Linux.hasAttribute(layer + path, OPAQUE)) {
        break;
      }
    }
    return merged.isEmpty()
        ? Optional.empty()
        : Optional.of(new Node(directory, path, Linux.DIRECTORY, merged));
  }

  static String childPath(String directory, String name) {
    if (name.length() > Limits.NAME_BYTES
        || directory.length() + name.length() > Limits.PATH_BYTES) {
      throw INVALID.because(
          "the path " + quote(Linux.text(directory + "/" + name)) + " is too long");
    }
    return directory + "/" + name;
  }

  public Optional<Node> resolve(String path) throws IOException {
    return resolve(root(), path);
  }

  /** Follows every link as a process would whose root is the image's. */
  public Optional<Node> resolve(Node start, String path) throws IOException {
    Deque<String> names = new ArrayDeque<>(names(path));
    Node node = start;
    int hops = 0;
    while (!names.isEmpty()) {
      String name = names.removeFirst();
      if (!node.isDirectory()) {
        return Optional.empty();
      }
      Node next =
          name.equals("..")
              ? Objects.requireNonNullElse(node.parent(), node)
              : child(node, name).orElse(null);
      if (next == null) {
        return Optional.empty();
      }
      if (next.type() != Linux.LINK) {
        node = next;
      } else if (++hops > Limits.LINK_HOPS) {
        throw INVALID.because(
            "the path " + quote(Linux.text(path)) + " has too many levels of links");
      } else {
        String target = Linux.readLink(next.location());
        List<String> parts = names(target);
        for (int i = parts.size() - 1; i >= 0; i--) {
          names.addFirst(parts.get(i));
        }
        node = target.startsWith("/") ? root() : node;
      }
    }
    return Optional.of(node);
  }

  /** The content of a small regular file. Opening a device or a FIFO could block or do harm. */
  public Optional<byte[]> read(String path) throws IOException {
    Optional<Node> file = resolve(path).filter(node -> node.type() == Linux.FILE);
    if (file.isEmpty()) {
      return Optional.empty();
    }
    try (InputStream input = Files.newInputStream(Linux.path(file.get().location()))) {
      return Optional.of(
          Limits.readAtMost(
              Limits.SMALL_FILE_BYTES, input, "the image's " + quote(Linux.text(path))));
    }
  }

  static List<String> names(String path) {
    List<String> names = new ArrayList<>(Arrays.asList(path.split("/", -1)));
    names.removeIf(name -> name.isEmpty() || name.equals("."));
    return names;
  }
}
