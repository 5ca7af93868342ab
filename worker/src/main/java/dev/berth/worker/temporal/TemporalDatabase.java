package dev.berth.worker.temporal;

import static java.util.Comparator.comparingLong;
import static java.util.Comparator.reverseOrder;
import static java.util.Objects.requireNonNull;

import dev.berth.linux.Directories;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.sqlite.ProgressHandler;
import org.sqlite.SQLiteConfig;
import org.sqlite.SQLiteErrorCode;
import org.sqlite.SQLiteOpenMode;

/**
 * The embedded server's SQLite file, examined while no server has it open. A check reports only
 * what it has read there. One that cannot be made, as on a full disk, reports nothing.
 */
record TemporalDatabase(Path file) {
  private static final Logger log = LoggerFactory.getLogger(TemporalDatabase.class);
  private static final List<String> PARTS = List.of("", "-wal", "-shm", "-journal");

  /** The server is left to find any damage that lies further into a large file. */
  private static final Duration QUICK_CHECK = Duration.ofMillis(250);

  private static final int NEWEST_COPIES = 2;

  private static final String SPARE_INDEXES =
      """
      SELECT name FROM sqlite_master WHERE tbl_name = 'executions_visibility'
        AND sql LIKE 'CREATE INDEX by%' AND name NOT IN ('by_status', 'by_workflow_id')
      """;

  /** What is wrong with it, as far as can be seen without delaying a start. */
  Optional<String> checkQuickly() {
    if (!Files.exists(file)) {
      return Optional.empty();
    }
    try (Connection connection = open()) {
      // The server makes its schema only in a new file, and then adds the first namespace.
      if (rows(connection, "SELECT name FROM sqlite_master WHERE name = 'namespaces'").isEmpty()
          || rows(connection, "SELECT name FROM namespaces LIMIT 1").isEmpty()) {
        return Optional.of("it is empty or half made");
      }
      stopAfter(connection, QUICK_CHECK);
      // Its other findings are not about pages, and may differ between versions of SQLite.
      return findings(connection, "quick_check").filter(text -> text.startsWith("***"));
    } catch (SQLException e) {
      // The server's SQLite may know syntax that ours does not.
      return damage(e).filter(text -> !text.contains("malformed database schema"));
    }
  }

  /** Reads all of it, to confirm the server's report that it is malformed. */
  Optional<String> checkFully() {
    try (Connection connection = open()) {
      return findings(connection, "integrity_check");
    } catch (SQLException e) {
      return damage(e);
    }
  }

  /** Names a table or column that only the other database has. */
  Optional<String> compareWith(TemporalDatabase model) {
    String columns =
        "SELECT t.name || '.' || c.name FROM sqlite_master t, pragma_table_xinfo(t.name) c"
            + " WHERE t.type = 'table'";
    try (Connection own = open();
        Connection other = model.open()) {
      List<String> missing = rows(other, columns);
      missing.removeAll(rows(own, columns));
      return missing.stream().findFirst().map(column -> "its schema lacks " + column);
    } catch (SQLException e) {
      log.debug("cannot compare {} with {}", file, model.file, e);
      return Optional.empty();
    }
  }

  /**
   * Drops the indexes of the list of workflows that Berth's own queries do without. The server
   * makes one for each attribute that it could have, and they take half of the disk and a third of
   * the CPU that it needs for a job. Any other query gets the same answer by reading the whole
   * list.
   */
  void dropSpareIndexes() {
    SQLiteConfig config = new SQLiteConfig();
    config.resetOpenMode(SQLiteOpenMode.CREATE);
    config.setTransactionMode(SQLiteConfig.TransactionMode.IMMEDIATE);
    try (Connection connection = config.createConnection("jdbc:sqlite:" + file.toUri());
        Statement statement = connection.createStatement()) {
      List<String> spare = rows(connection, SPARE_INDEXES);
      if (!spare.isEmpty()) {
        connection.setAutoCommit(false);
        for (String index : spare) {
          statement.executeUpdate("DROP INDEX " + index);
        }
        connection.setAutoCommit(true);
      }
    } catch (SQLException e) {
      log.debug("{} keeps its indexes", file, e);
    }
  }

  /** Returns its new name. */
  Path setAside() throws IOException {
    String prefix = file + ".damaged-";
    Path aside = Path.of(prefix + System.currentTimeMillis());
    List<Path> older = new ArrayList<>(Directories.list(requireNonNull(file.getParent())));
    older.removeIf(path ->
        !path.toString().startsWith(prefix)
            || !path.toString().substring(prefix.length()).matches("\\d+"));
    older.sort(reverseOrder());
    older.subList(0, Math.min(older.size(), NEWEST_COPIES - 1)).clear();
    // The largest stays too, or a run of half-made files would push out the one with the histories.
    older.stream()
        .max(comparingLong(path -> new TemporalDatabase(path).size()))
        .ifPresent(older::remove);
    for (Path copy : older) {
      new TemporalDatabase(copy).delete();
    }
    // The main file goes first, since SQLite discards a journal that is left without one.
    for (String part : PARTS) {
      if (Files.exists(Path.of(file + part))) {
        Files.move(Path.of(file + part), Path.of(aside + part));
      }
    }
    return aside;
  }

  void delete() throws IOException {
    for (String part : PARTS) {
      Files.deleteIfExists(Path.of(file + part));
    }
  }

  private long size() {
    return PARTS.stream().mapToLong(part -> Path.of(file + part).toFile().length()).sum();
  }

  private Connection open() throws SQLException {
    SQLiteConfig config = new SQLiteConfig();
    config.setReadOnly(true);
    return config.createConnection("jdbc:sqlite:" + file.toUri());
  }

  private static void stopAfter(Connection connection, Duration limit) throws SQLException {
    long began = System.nanoTime();
    ProgressHandler.setHandler(
        connection,
        100,
        new ProgressHandler() {
          @Override
          protected int progress() {
            return System.nanoTime() - began > limit.toNanos() ? 1 : 0;
          }
        });
  }

  private static Optional<String> findings(Connection connection, String check)
      throws SQLException {
    // A failure to read or to allocate is listed as a finding too, and is not damage.
    return rows(connection, "PRAGMA " + check + "(1)").stream()
        .filter(text -> !text.matches("(?s)ok|.*(unable|failed) to .*"))
        .findFirst();
  }

  private static Optional<String> damage(SQLException failure) {
    log.debug("a check of Temporal's database ended early", failure);
    int code = failure.getErrorCode() & 0xff;
    return code == SQLiteErrorCode.SQLITE_CORRUPT.code || code == SQLiteErrorCode.SQLITE_NOTADB.code
        ? Optional.of(String.valueOf(failure.getMessage()))
        : Optional.empty();
  }

  private static List<String> rows(Connection connection, String query) throws SQLException {
    List<String> rows = new ArrayList<>();
    try (Statement statement = connection.createStatement();
        ResultSet result = statement.executeQuery(query)) {
      while (result.next()) {
        rows.add(result.getString(1));
      }
    }
    return rows;
  }
}
