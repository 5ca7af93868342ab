package dev.berth.ledger;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berth.linux.Directories;
import dev.berth.linux.Identity;
import dev.berth.model.BerthException;
import dev.berth.model.Spec;
import dev.berth.model.SpecRules;
import dev.berth.model.State;
import dev.berth.model.Words;
import java.io.IOException;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentSkipListMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Parses the ledger's rows, and keeps a copy of each that cannot be parsed for an operator. */
public final class UnreadableRows {
  private static final Logger log = LoggerFactory.getLogger(UnreadableRows.class);

  /** A row as it is stored. */
  @SuppressWarnings("ArrayRecordComponent") // Rows are never compared.
  record Row(String id, @Nullable String name, int owner, @Nullable Instant goneAt, byte[] json) {}

  private final Path directory;
  private final Map<String, Row> found = new ConcurrentSkipListMap<>();

  UnreadableRows(Path directory) {
    this.directory = directory;
  }

  /** Where the copies are. */
  public Path directory() {
    return directory;
  }

  /** The ids of the unreadable rows that this worker has met. */
  public List<String> ids() {
    return List.copyOf(found.keySet());
  }

  /** What the other columns tell of each job that was not gone. */
  public List<Admission> ofLiveJobs() {
    return found.values().stream()
        .filter(row -> row.goneAt() == null && SpecRules.isName(row.id()))
        .map(UnreadableRows::admission)
        .toList();
  }

  /**
   * The row's job. If the row is unreadable, a gone job reads as lost, so that its id stays taken
   * and its logs expire as usual. A live one reads as missing, for recovery to restore.
   */
  Optional<Job> parse(Row row) {
    try {
      Job job = StoredRecord.parse(row.id(), row.json());
      if ((job.state() == State.GONE) != (row.goneAt() != null)) {
        throw new IOException("the record and its row disagree on whether it is gone");
      }
      return Optional.of(job);
    } catch (IOException e) {
      if (found.putIfAbsent(row.id(), row) == null) {
        keep(row, e);
      }
      return Optional.ofNullable(row.goneAt()).map(goneAt -> Lifecycle.unreadable(admission(row)));
    }
  }

  private void keep(Row row, IOException cause) {
    Path copy = directory.resolve(URLEncoder.encode(row.id(), UTF_8) + ".json");
    // The parser's message may quote the job's variables, so it stays out of the usual log.
    log.error("the ledger's row of {} is unreadable; see {}", Words.printable(row.id()), copy);
    log.debug("the row is unreadable", cause);
    try {
      Files.createDirectories(
          directory,
          PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
      Directories.replace(copy, row.json());
    } catch (IOException e) {
      log.error("cannot write {}: {}", copy, BerthException.describe(e));
    }
  }

  private static Admission admission(Row row) {
    int uid = row.owner();
    Identity user =
        new Identity(uid, uid, List.of(), Identity.USUAL_UMASK, Integer.toUnsignedString(uid), "/");
    return new Admission(
        row.id(),
        Spec.builder().id(row.id()).name(row.name()).build(),
        "",
        user,
        uid,
        false,
        row.goneAt() == null ? Instant.now() : row.goneAt());
  }
}
