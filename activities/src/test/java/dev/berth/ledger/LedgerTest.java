package dev.berth.ledger;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.model.Outcome;
import dev.berth.model.Outcome.Reason;
import dev.berth.model.Resources;
import dev.berth.model.Span;
import dev.berth.model.Spec;
import dev.berth.model.State;
import dev.berth.sandbox.VolumeStep;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Instant;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

final class LedgerTest {
  @TempDir Path directory;

  /** The script is what a worker of that format wrote. It must never be edited. */
  @Test
  void formatOneOpensWhole() throws Exception {
    loadFormatOne();

    try (Ledger ledger = open()) {
      Attempt running = ledger.get("running");
      assertThat(running.state()).isEqualTo(State.RUNNING);
      assertThat(running.heldGpus()).hasSize(1);
      assertThat(running.spec().env()).containsEntry("KEY", "value");
      assertThat(ledger.job("queued").state()).isEqualTo(State.QUEUED);
      assertThat(ledger.get("stopping").state()).isEqualTo(State.STOPPING);
      assertThat(ledger.get("gone").outcome())
          .isEqualTo(new Outcome(Outcome.Reason.EXITED, 7, null));
      assertThat(ledger.drains().reasonFor(Drains.NODE)).isEqualTo("fan");
    }
  }

  @Test
  void formatOneNotesBecomeStatesAndVariablesLeaveTheRow() throws Exception {
    loadFormatOne();
    execute(
        """
        UPDATE containers SET record = json_set(json_remove(CAST(record AS TEXT), '$.startedAt'),
          '$.notes."held-until"', '2030-01-01T00:00:00Z',
          '$.notes.awaited', '{"token":"AAE=","silence":"30s","orStuck":true}') WHERE id = 'running';
        UPDATE containers SET record = json_set(CAST(record AS TEXT), '$.notes.image', 'sha256:0',
          '$.admission.spec.env', json('{"KEY":"waiting"}')) WHERE id = 'queued';
        """);
    open().close();

    try (Ledger ledger = open()) {
      assertThat(ledger.get("running").phase())
          .isEqualTo(new AttemptState.Held(Moment.at(Instant.parse("2030-01-01T00:00:00Z"))));
      assertThat(ledger.job("running").callers().waiter())
          .isEqualTo(new Callers.Waiter("AAE=", Span.seconds(30), true));
      assertThat(ledger.get("running").get(new StepKey<>("volumes", VolumeStep.Sources.class)))
          .contains(new VolumeStep.Sources(List.of("65024:260074")));
      Job queued = ledger.job("queued");
      assertThat(queued.spec().env()).isEmpty();
      assertThat(ledger.variables(queued)).containsEntry("KEY", "waiting");
      assertThat(queued.spec().entrypoint()).as("the image's is in the command already").isEmpty();
    }
  }

  @Test
  void drainLastsUntilEachOfItsReasonsIsRemoved() throws Exception {
    try (Ledger ledger = open()) {
      ledger.drains().addReason("gpu", "the first hook failed");
      ledger.drains().addReason("gpu", "the second hook failed");
      ledger.drains().removeReason("gpu", "the first hook failed");
      assertThat(ledger.drains().reasonFor("gpu")).isEqualTo("the second hook failed");
      ledger.drains().removeReason("gpu", "the second hook failed");
      assertThat(ledger.drains().has("gpu")).isFalse();
    }
  }

  @Test
  void newerFormatIsRefusedAndNotTakenForDamage() throws Exception {
    execute("PRAGMA user_version = 3");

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
      sql.execute("PRAGMA user_version = 3");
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
        assertThat(((JobState.Ended) ledger.job("job-0").phase()).outcome().reason())
            .isEqualTo(Outcome.Reason.LOST);
        assertThat(ledger.unreadable().ids()).containsExactly("job-0");
        ledger.past().forget(ledger.past().expired(Instant.now().plusSeconds(1), 10, 10));
        assertThat(ledger.findJob("job-0")).isEmpty();
      }
    }
  }

  @Test
  void salvageSkipsADamagedPageAndReadsAFileThatWasCutShort() throws Exception {
    addGone(100);
    byte[] bytes = Files.readAllBytes(directory.resolve("ledger.db"));
    Arrays.fill(bytes, 13 * 4096, 14 * 4096, (byte) 0);
    Path damaged =
        Files.write(directory.resolve("damaged"), Arrays.copyOf(bytes, bytes.length - 4096));
    Files.delete(directory.resolve("ledger.db"));

    LedgerFile fresh = new LedgerFile(directory.resolve("ledger.db"), id -> 0);
    fresh.salvage(damaged);

    try (Ledger ledger = new Ledger(fresh, NodeClock.system())) {
      assertThat(ledger.past().select(new LedgerFile.Filter(null, null, null)))
          .hasSizeBetween(70, 99);
    }
  }

  @Test
  void fenceRefusesEveryLaterCommitAcrossARestart() throws Exception {
    try (Ledger ledger = open()) {
      begin(ledger, "a", Map.of());
      ledger.lifecycle().fence("a", null, Reason.STOPPED.outcome());
    }

    try (Ledger ledger = open()) {
      assertThatThrownBy(() -> ledger.lifecycle().startCommand("a"))
          .isInstanceOf(FencedException.class);
      assertThat(ledger.get("a").startedAt()).isNull();
    }
  }

  @Test
  void viewHoldsWhatPassesItsTestUntilItIsGone() throws Exception {
    try (Ledger ledger = open()) {
      for (String id : List.of("early", "late", "never")) {
        begin(ledger, id, Map.of());
      }
      ledger.note("early", now -> now.withInitPid(1));
      Collection<Attempt> view =
          ledger.view(attempt -> attempt.initPid() != null && attempt.initPid() > 0);
      ledger.note("late", now -> now.withInitPid(2));
      assertThat(view).extracting(Attempt::id).containsExactlyInAnyOrder("early", "late");

      ledger.lifecycle().fence("early", null, Reason.STOPPED.outcome());
      ledger.lifecycle().gone("early");
      ledger.note("late", now -> now.withInitPid(0));
      assertThat(view).isEmpty();
    }
  }

  @Test
  void startOfAnIdSelectsJustThoseThatBeginSo() throws Exception {
    try (Ledger ledger = open()) {
      for (String id : List.of("a", "aaz", "ab", "ab-", "abz", "aBz", "ac")) {
        ledger.lifecycle().ensureKnown(id);
      }

      assertThat(ledger.past().select(new LedgerFile.Filter(null, null, "ab")).map(Job::id))
          .containsExactlyInAnyOrder("ab", "ab-", "abz");
    }
  }

  @Test
  void variablesAreOnDiskOnlyAndGoWithTheirJobsRecord() throws Exception {
    try (Ledger ledger = open()) {
      ledger.lifecycle().add(job(ledger, "a", Map.of("KEY", "value")), true);
      assertThat(ledger.job("a").spec().env()).isEmpty();
    }
    try (Ledger ledger = open()) {
      ledger
          .lifecycle()
          .begin(ledger.job("a"), Allocation.of(ledger.now(), Resources.NONE, List.of()), null);
      assertThat(ledger.get("a").spec().env()).containsEntry("KEY", "value");
      ledger.lifecycle().fence("a", null, Reason.STOPPED.outcome());
      ledger.lifecycle().gone("a");
      assertThat(ledger.variables(ledger.job("a"))).containsEntry("KEY", "value");
      ledger.past().forget(List.of("a"));
      assertThat(ledger.findJob("a")).isEmpty();
    }
    assertThat(new String(Files.readAllBytes(directory.resolve("ledger.db")), ISO_8859_1))
        .doesNotContain("value");
  }

  @Test
  void jobWhoseVariablesAreLostDoesNotRunWithoutThem() throws Exception {
    try (Ledger ledger = open()) {
      ledger.lifecycle().add(job(ledger, "a", Map.of("KEY", "value")), true);
    }
    execute("DELETE FROM variables");

    try (Ledger ledger = open()) {
      assertThatThrownBy(() ->
              ledger
                  .lifecycle()
                  .begin(
                      ledger.job("a"),
                      Allocation.of(ledger.now(), Resources.NONE, List.of()),
                      null))
          .hasMessageContaining("variables were lost");
    }
  }

  private static Job job(Ledger ledger, String id, Map<String, String> env) {
    Spec spec = Spec.builder().id(id).env(env).build();
    return ledger
        .lifecycle()
        .create(
            Admission.unknown(id, Instant.now()).withSpec(spec),
            List.of("process"),
            Terms.of(spec, false),
            Callers.NONE);
  }

  private static void begin(Ledger ledger, String id, Map<String, String> env) {
    ledger
        .lifecycle()
        .begin(job(ledger, id, env), Allocation.of(ledger.now(), Resources.NONE, List.of()), null);
  }

  private void loadFormatOne() throws Exception {
    try (InputStream script = LedgerTest.class.getResourceAsStream("format-1.sql")) {
      execute(new String(script.readAllBytes(), UTF_8));
    }
  }

  private void addGone(int count) throws IOException {
    try (Ledger ledger = open()) {
      for (int i = 0; i < count; i++) {
        ledger.lifecycle().ensureKnown("job-" + i);
      }
    }
  }

  private Ledger open() throws IOException {
    return new Ledger(new LedgerFile(directory.resolve("ledger.db"), id -> 0), NodeClock.system());
  }

  private void execute(String script) throws SQLException {
    try (Connection database =
            DriverManager.getConnection("jdbc:sqlite:" + directory.resolve("ledger.db"));
        Statement sql = database.createStatement()) {
      sql.executeUpdate(script);
    }
  }
}
