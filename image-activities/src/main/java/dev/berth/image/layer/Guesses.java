package dev.berth.image.layer;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * What a layer assumes while those below it are still being unpacked: that each parent directory
 * which it does not list is a directory there too, or is not there at all.
 */
public final class Guesses {
  /** Beyond so many characters of paths, a layer waits for those below and guesses no more. */
  private static final int MOST_REMEMBERED = 2 << 20;

  /** The layer must be unpacked again, since a lower one has a link or a file in such a place. */
  public static final class WrongException extends IOException {
    private static final long serialVersionUID = 1;
  }

  private final List<String> directories = new ArrayList<>();
  private long remembered;

  /** The path is free of links, and its parent was either listed or added before. */
  void add(String directory) {
    directories.add(directory);
    remembered += directory.length();
  }

  boolean isFull() {
    return remembered > MOST_REMEMBERED;
  }

  /**
   * Gives each directory the metadata that it has below.
   *
   * @param view has the layer that guessed on top
   */
  void check(MergedView view) throws IOException {
    MergedView.Node parent = view.root();
    for (String path : directories) {
      EntryPath parts = EntryPath.parse(path);
      MergedView.Node near = parent.nearestOnWayTo(parts.directory());
      parent = view.resolve(near, near.wayTo(parts.directory())).orElseThrow();
      Optional<MergedView.Node> below = MergedView.child(parent.withoutTopLayer(), parts.name());
      if (below.isPresent() && !below.get().isDirectory()) {
        throw new WrongException();
      } else if (below.isPresent()) {
        Metadata.of(below.get().location()).applyTo(parent.layers().getFirst() + path, false);
      }
    }
  }
}
