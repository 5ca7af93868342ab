package dev.berth.image.registry;

import dev.berth.image.format.Reference;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** Says who serves a repository, so that its layers are reused only for pulls from that server. */
public final class Origin {
  private static final String LISTENING = "0A";

  private Origin() {}

  /**
   * Any user can take over the port of a stopped loopback registry, so such a repository is also
   * known by the users who listen there. Empty if that cannot be told.
   */
  static Optional<String> of(Reference reference) throws IOException {
    String registry = reference.registry();
    if (!Repository.LOOPBACK.matcher(registry).matches() || !registry.matches(".*:[0-9]+")) {
      return Optional.of(reference.location());
    }
    Set<String> uids =
        listeners(Integer.parseInt(registry.substring(registry.lastIndexOf(':') + 1)));
    return uids.isEmpty()
        ? Optional.empty()
        : Optional.of(reference.location() + "@uid:" + String.join(",", uids));
  }

  private static Set<String> listeners(int port) throws IOException {
    String ending = ":%04X".formatted(port);
    Set<String> uids = new TreeSet<>();
    for (Path table : List.of(Path.of("/proc/net/tcp"), Path.of("/proc/net/tcp6"))) {
      for (String line : Files.exists(table) ? Files.readAllLines(table) : List.<String>of()) {
        // A number, the local and remote addresses, the state, three counters, and the uid.
        String[] fields = line.strip().split(" +", -1);
        if (fields[1].endsWith(ending) && fields[3].equals(LISTENING)) {
          uids.add(fields[7]);
        }
      }
    }
    return uids;
  }
}
