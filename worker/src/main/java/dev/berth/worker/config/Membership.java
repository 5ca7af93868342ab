package dev.berth.worker.config;

import java.nio.file.Path;
import java.util.Optional;

/**
 * What {@code berth cluster init} or {@code join} has made of this node. It is written last, so a
 * node without it is in no cluster, whatever keys it has.
 *
 * @param address the first node's gateway, as HOST:PORT
 * @param name the name in this node's certificate
 * @param first whether this node runs the cluster's Temporal
 */
public record Membership(String address, String name, boolean first) {
  public static Path file(Home home) {
    return home.cluster().resolve("membership.json");
  }

  /** Empty if the node is in no cluster, or the caller is not root and cannot see the file. */
  static Optional<Membership> of(Home home) {
    return RootFiles.find(file(home), Membership.class);
  }
}
