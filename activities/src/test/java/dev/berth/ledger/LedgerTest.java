package dev.berth.ledger;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.model.Outcome;
import dev.berth.model.State;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

final class LedgerTest {
  @TempDir Path directory;

  /** The script is what a worker of that format wrote. It must never be edited. */
  @Test
  void formatOneOpensWhole() throws Exception {
    try (InputStream script = LedgerTest.class.getResourceAsStream("format-1.sql")) {
      execute(new String(script.readAllBytes(), UTF_8));
    }

    try (Ledger ledger = open()) {
      Container running = ledger.get("running");
      assertThat(running.state()).isEqualTo(State.RUNNING);
      assertThat(running.heldGpus()).hasSize(1);
      assertThat(running.spec().env()).containsEntry("KEY", "value");
      assertThat(ledger.get("queued").state()).isEqualTo(State.QUEUED);
      assertThat(ledger.get("stopping").state()).isEqualTo(State.STOPPING);
      assertThat(ledger.get("gone").outcome())
          .isEqualTo(new Outcome(Outcome.Reason.EXITED, 7, null));
      assertThat(ledger.drains()).containsValue("fan");
    }
  }

  @Test
  void drainLastsUntilEachOfItsReasonsIsRemoved() throws Exception {
    try (Ledger ledger = open()) {
      ledger.addDrainReason("gpu", "the first hook failed");
      ledger.addDrainReason("gpu", "the second hook failed");
      ledger.removeDrainReason("gpu", "the first hook failed");
      assertThat(ledger.drains()).containsEntry("gpu", "the second hook failed");
      ledger.removeDrainReason("gpu", "the second hook failed");
      assertThat(ledger.drains()).isEmpty();
    }
  }

  @Test
  void newerFormatIsRefusedAndNotTakenForDamage() throws Exception {
    execute("PRAGMA user_version = 2");

    assertThatThrownBy(this::open)
        .isExactlyInstanceOf(IOException.class)
        .hasMessageContaining("needs a newer Berth");
  }

  @Test
  void newerFormatThatIsOnlyInTheLogIsRefusedUntouched() throws Exception {
    Path file = directory.resolve("ledger.db");
    Path log = directory.resolve("ledger.db-wal");
    open().close();
    byte[] fileBytes;
    byte[] logBytes;
    try (Connection database = DriverManager.getConnection("jdbc:sqlite:" + file);
        Statement sql = database.createStatement()) {
      sql.execute("PRAGMA user_version = 2");
      fileBytes = Files.readAllBytes(file);
      logBytes = Files.readAllBytes(log);
    }
    // This is what a newer worker leaves when it is killed.
    Files.write(file, fileBytes);
    Files.write(log, logBytes);

    assertThatThrownBy(this::open).hasMessageContaining("needs a newer Berth");
    assertThat(file).hasBinaryContent(fileBytes);
    assertThat(log).hasBinaryContent(logBytes);
  }

  @Test
  void unreadableGoneRowReadsAsLostAndExpires() throws Exception {
    List<String> records =
        List.of(
            "''",
            "'null'",
            "'[]'",
            "7",
            "x'00fffe00'",
            "json_remove(CAST(record AS TEXT), '$.admission.user')",
            "json_set(CAST(record AS TEXT), '$.admission.id', 'other')",
            "json_set(CAST(record AS TEXT), '$.admission.spec.memory', 'much')");
    for (String record : records) {
      addGone(1);
      execute("UPDATE containers SET record = " + record);

      try (Ledger ledger = open()) {
        assertThat(ledger.get("job-0").outcome().reason()).isEqualTo(Outcome.Reason.LOST);
        assertThat(ledger.unreadable().ids()).containsExactly("job-0");
        ledger.forget(ledger.expired(Instant.now().plusSeconds(1), 10, 10));
        assertThat(ledger.find("job-0")).isEmpty();
      }
    }
  }

  @Test
  void salvageSkipsADamagedPageAndReadsAFileThatWasCutShort() throws Exception {
    addGone(100);
    byte[] bytes = Files.readAllBytes(directory.resolve("ledger.db"));
    Arrays.fill(bytes, 9 * 4096, 10 * 4096, (byte) 0);
    Path damaged =
        Files.write(directory.resolve("damaged"), Arrays.copyOf(bytes, bytes.length - 4096));
    Files.delete(directory.resolve("ledger.db"));

    LedgerFile fresh = new LedgerFile(directory.resolve("ledger.db"), id -> 0);
    fresh.salvage(damaged);

    try (Ledger ledger = new Ledger(fresh)) {
      assertThat(ledger.gone(new LedgerFile.Filter(null, null, null))).hasSizeBetween(70, 99);
    }
  }

  @Test
  void fenceRefusesEveryLaterGrantAcrossARestart() throws Exception {
    try (Ledger ledger = open()) {
      ledger.add(Container.admitted(Admission.tombstone("a"), List.of("process"), null));
      ledger.record("a", draft -> draft.fence = Fence.raised(Instant.now(), Duration.ZERO));
    }

    try (Ledger ledger = open()) {
      assertThatThrownBy(() -> ledger.grant("a", draft -> draft.startedAt = Instant.now()))
          .isInstanceOf(FencedException.class);
      assertThat(ledger.get("a").startedAt()).isNull();
    }
  }

  @Test
  void viewHoldsWhatPassesItsTestUntilItIsGone() throws Exception {
    try (Ledger ledger = open()) {
      for (String id : List.of("early", "late", "never")) {
        ledger.add(Container.admitted(Admission.tombstone(id), List.of("process"), null));
      }
      ledger.note("early", draft -> draft.initPid = 1);
      Collection<Container> view = ledger.view(container -> container.initPid() != null);
      ledger.note("late", draft -> draft.initPid = 2);
      assertThat(view).extracting(Container::id).containsExactlyInAnyOrder("early", "late");

      ledger.note("early", draft -> draft.goneAt = Instant.now());
      ledger.note("late", draft -> draft.initPid = null);
      assertThat(view).isEmpty();
    }
  }

  @Test
  void startOfAnIdSelectsJustThoseThatBeginSo() throws Exception {
    try (Ledger ledger = open()) {
      for (String id : List.of("a", "aaz", "ab", "ab-", "abz", "aBz", "ac")) {
        ledger.add(
            Container.admitted(Admission.tombstone(id), List.of(), null)
                .with(draft -> draft.goneAt = Instant.now()));
      }

      assertThat(ledger.gone(new LedgerFile.Filter(null, null, "ab")).map(Container::id))
          .containsExactlyInAnyOrder("ab", "ab-", "abz");
    }
  }

  private void addGone(int count) throws IOException {
    try (Ledger ledger = open()) {
      for (int i = 0; i < count; i++) {
        ledger.add(
            Container.admitted(Admission.tombstone("job-" + i), List.of(), null)
                .with(draft -> draft.goneAt = Instant.now()));
      }
    }
  }

  private Ledger open() throws IOException {
    return new Ledger(new LedgerFile(directory.resolve("ledger.db"), id -> 0));
  }

  private void execute(String script) throws SQLException {
    try (Connection database =
            DriverManager.getConnection("jdbc:sqlite:" + directory.resolve("ledger.db"));
        Statement sql = database.createStatement()) {
      sql.executeUpdate(script);
    }
  }
}
