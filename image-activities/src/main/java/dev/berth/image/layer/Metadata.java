package dev.berth.image.layer;

import java.io.IOException;
import java.time.Instant;
import java.util.Map;

/** What a file has besides its content. Attribute names and values are raw, as in {@link Linux}. */
record Metadata(
    int permissions, int uid, int gid, Instant modified, Map<String, String> attributes) {
  /** For a directory that no layer describes. */
  static final Metadata IMPLICIT = new Metadata(0755, 0, 0, Instant.EPOCH, Map.of());

  static Metadata of(String path) throws IOException {
    Linux.Status status = Linux.status(path).orElseThrow();
    return new Metadata(
        status.permissions(),
        status.uid(),
        status.gid(),
        status.modified(),
        Linux.attributes(path));
  }

  /** The owner goes first, because changing it clears set-id bits and capabilities. */
  void applyTo(String path, boolean isLink) throws IOException {
    Linux.chown(path, uid, gid);
    if (!isLink) {
      Linux.chmod(path, permissions);
    }
    for (Map.Entry<String, String> attribute : attributes.entrySet()) {
      // An image may neither steer overlayfs nor choose its label on this machine.
      String name = attribute.getKey();
      if (!name.startsWith("trusted.") && !name.equals("security.selinux")) {
        Linux.setAttribute(path, name, attribute.getValue());
      }
    }
    Linux.setModified(path, modified);
  }
}
