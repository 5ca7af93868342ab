package dev.berth.image.layer;

import static dev.berth.model.BerthException.Kind.INVALID;
import static dev.berth.model.Words.quote;

import java.util.ArrayDeque;
import java.util.Deque;

/** A tar entry's name or hard link target, cleaned of dots. The root has an empty name. */
public record EntryPath(String directory, String name) {
  /** An absolute path starts at the image's root. One that climbs above the root is refused. */
  public static EntryPath parse(String path) {
    Deque<String> names = new ArrayDeque<>();
    for (String name : MergedView.names(path)) {
      if (!name.equals("..")) {
        names.addLast(name);
      } else if (names.pollLast() == null) {
        throw INVALID.because("the path " + quote(Linux.text(path)) + " points outside the root");
      }
    }
    String last = names.isEmpty() ? "" : names.removeLast();
    return new EntryPath(String.join("/", names), last);
  }

  @Override
  public String toString() {
    return directory.isEmpty() ? name : directory + "/" + name;
  }
}
