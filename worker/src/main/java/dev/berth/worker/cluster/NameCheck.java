package dev.berth.worker.cluster;

import static dev.berth.model.BerthException.Kind.CONFLICT;

import dev.berth.model.Words;
import dev.berth.worker.config.Home;
import dev.berth.worker.config.RootFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps a node off a site's Temporal while another has its name. A record gives its worker's
 * address and pid, and a home remembers those of its own workers, so a restart is not refused.
 */
public final class NameCheck {
  private static final Logger log = LoggerFactory.getLogger(NameCheck.class);
  private static final int REMEMBERED = 100;

  /** What tells one worker from another in a record. */
  public record Worker(String address, long pid) {}

  private record Known(List<Worker> workers) {}

  private final String name;
  private final Worker self;
  private final Records records;
  private final Path file;
  private final List<Worker> known = new ArrayList<>();

  /**
   * Set after an upgrade from a release that did not record its workers. A record with this node's
   * address then counts as its own.
   */
  private boolean goesByAddress;

  public NameCheck(Home home, boolean isNewHome, String name, Worker self, Records records) {
    this.name = name;
    this.self = self;
    this.records = records;
    file = home.state().resolve("workers.json");
    Optional<Known> saved = RootFiles.find(file, Known.class);
    saved.ifPresent(earlier -> known.addAll(earlier.workers()));
    goesByAddress = saved.isEmpty() && !isNewHome;
    if (isNewHome) {
      save();
    }
  }

  /** Throws conflict if the name is another's, and unavailable if Temporal cannot say. */
  public synchronized void check() {
    Optional<Worker> other =
        records
            .find(name)
            .filter(Records.Sighting::alive)
            .map(record -> new Worker(record.status().address(), record.status().pid()))
            .filter(worker -> !known.contains(worker));
    if (other.isPresent() && !(goesByAddress && other.get().address().equals(self.address()))) {
      throw CONFLICT.because(
          "another node, at "
              + Words.printable(other.get().address())
              + ", is named "
              + name
              + "; set another node-name, or wait until 'berth nodes' shows that one as lost or stopped");
    }
    goesByAddress = false;
    if (other.isPresent() || !known.contains(self)) {
      other.ifPresent(known::add);
      known.add(self);
      save();
    }
  }

  /** A worker must start on a full disk too. */
  private void save() {
    try {
      RootFiles.write(
          file, new Known(known.subList(Math.max(0, known.size() - REMEMBERED), known.size())));
    } catch (IOException e) {
      log.warn("the next worker will have to wait until this one counts as lost: {}", e.toString());
    }
  }
}
