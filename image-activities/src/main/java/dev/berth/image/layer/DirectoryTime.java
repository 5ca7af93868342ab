package dev.berth.image.layer;

import java.io.IOException;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a directory's modification time while entries are made in it. Entries come directory by
 * directory, so the time is put back only when the work moves on.
 */
final class DirectoryTime {
  private record Saved(String location, Instant modified) {}

  private @Nullable Saved saved;

  void keep(String location) throws IOException {
    if (saved == null || !saved.location.equals(location)) {
      restore();
      saved = new Saved(location, Linux.status(location).orElseThrow().modified());
    }
  }

  void restore() throws IOException {
    if (saved != null) {
      Linux.setModified(saved.location, saved.modified);
      saved = null;
    }
  }
}
