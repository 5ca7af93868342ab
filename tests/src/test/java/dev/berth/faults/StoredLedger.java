package dev.berth.faults;

import dev.berth.linux.Directories;
import dev.berth.testing.TestNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Arrays;
import java.util.List;

/** The ledger of a node whose worker is down, for a test to damage. */
record StoredLedger(TestNode node) {
  Path file() {
    return node.home().resolve("state/ledger.db");
  }

  void execute(String script) throws SQLException {
    try (Connection database = open();
        Statement sql = database.createStatement()) {
      sql.executeUpdate(script);
    }
  }

  void replaceRecord(String id, String text) throws SQLException {
    execute(
        "UPDATE containers SET record = CAST('%s' AS BLOB) WHERE id = '%s'".formatted(text, id));
  }

  /** Fills the first page of a table or an index with zeros. */
  void zeroPageOf(String name) throws SQLException, IOException {
    int page;
    try (Connection database = open();
        Statement sql = database.createStatement();
        ResultSet row =
            sql.executeQuery("SELECT rootpage FROM sqlite_schema WHERE name = '" + name + "'")) {
      page = row.getInt(1);
    }
    byte[] bytes = Files.readAllBytes(file());
    Arrays.fill(bytes, (page - 1) * 4096, page * 4096, (byte) 0);
    Files.write(file(), bytes);
  }

  void delete() throws IOException {
    Files.delete(file());
    Files.deleteIfExists(Path.of(file() + "-wal"));
  }

  List<Path> setAside() throws IOException {
    return Directories.list(file().getParent()).stream()
        .filter(path -> path.toString().contains("ledger.db.damaged-"))
        .toList();
  }

  private Connection open() throws SQLException {
    return DriverManager.getConnection("jdbc:sqlite:" + file());
  }
}
