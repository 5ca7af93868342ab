package dev.berth.faults;

import static dev.berth.pools.TestPools.pool;
import static dev.berth.pools.TestPools.server;
import static dev.berth.testing.Api.job;
import static dev.berth.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.model.GpuStatus;
import dev.berth.model.GpuStatus.Availability;
import dev.berth.model.Outcome;
import dev.berth.model.Outcome.Reason;
import dev.berth.model.State;
import dev.berth.model.Status;
import dev.berth.pools.TestPools;
import dev.berth.testing.Api;
import dev.berth.testing.Host;
import dev.berth.testing.Jobs;
import dev.berth.testing.OnHost;
import dev.berth.testing.Shell;
import dev.berth.testing.TestNode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** What each kind of damage to the ledger costs, and what it does not. */
@OnHost
final class LedgerDamageIT {
  /** Fails the first read of the ledger beyond its header, as a disk with a passing fault does. */
  private static final String FAILING_READ =
      """
      #define _GNU_SOURCE
      #include <errno.h>
      #include <stdio.h>
      #include <string.h>
      #include <sys/syscall.h>
      #include <unistd.h>
      ssize_t pread64(int fd, void *buffer, size_t count, off64_t offset) {
        static int failed;
        char link[64], path[4096] = "";
        sprintf(link, "/proc/self/fd/%d", fd);
        ssize_t length = readlink(link, path, sizeof path - 1);
        if (length > 9 && !strcmp(path + length - 9, "ledger.db") && offset >= 4096 && !failed++) {
          fputs("a read has failed\\n", stderr);
          errno = EIO;
          return -1;
        }
        return syscall(SYS_pread64, fd, buffer, count, offset);
      }
      ssize_t pread(int fd, void *buffer, size_t count, off_t offset) {
        return pread64(fd, buffer, count, offset);
      }
      """;

  @RegisterExtension
  static final TestNode node = new TestNode("--simulate-gpus=3", "--temporal=memory");

  private final Api api = node.api();
  private final TestPools pools = new TestPools(api);
  private final StoredLedger ledger = new StoredLedger(node);

  @AfterEach
  void tidy() throws Exception {
    pools.removeAll();
    for (GpuStatus gpu : api.gpus()) {
      api.send("DELETE", "/v1/gpus/" + gpu.uuid() + "/drain", null);
    }
    for (Path file : ledger.setAside()) {
      Files.delete(file);
    }
  }

  @Test
  void anUnreadableRowCostsOnlyThatRow() throws Exception {
    api.run(job("true", "id", "old-bad", "name", "old"));
    api.run(job("exit 4", "id", "old-good"));
    drainLastGpu();
    Status garbled = computing("garbled");
    Status extended = computing("extended");
    api.launch(job("true", "id", "waits-bad", "gpus", 1));
    api.launch(job("exit 3", "id", "waits-good", "gpus", 1));
    node.killWorker();

    ledger.replaceRecord("old-bad", "{\"admission\":");
    ledger.replaceRecord("garbled", "not json");
    ledger.replaceRecord("waits-bad", "{}");
    ledger.execute(
        """
        UPDATE containers SET record = CAST(json_set(CAST(record AS TEXT), '$.later', 1,
          '$.admission.spec.later', json('[null]'), '$.phase.later', 1) AS BLOB)
        WHERE id IN ('extended', 'waits-good')
        """);
    Path copy = node.home().resolve("state/sandboxes/garbled/record.json");
    Files.writeString(copy, Files.readString(copy).replace("\"spec\":{", "\"spec\":{\"later\":1,"));
    node.start();

    assertThat(ledger.setAside()).isEmpty();
    assertThat(api.gpus())
        .extracting(GpuStatus::owner)
        .containsExactlyInAnyOrder("garbled", "extended", null);
    assertThat(api.gpus().get(2).state()).isEqualTo(Availability.DRAINED);
    assertThat(api.get("/v1/doctor").body()).contains("old-bad", "garbled", "waits-bad");
    assertThat(node.log()).contains("old-bad", "garbled", "waits-bad");
    assertThat(node.home().resolve("state/unreadable/garbled.json")).hasContent("not json");
    assertThat(node.cli("ps", "-a").ok()).contains("old-good");
    assertThat(api.status("old").outcome().reason()).isEqualTo(Reason.LOST);
    assertThat(api.awaitGone("waits-bad").outcome().reason()).isEqualTo(Reason.LOST);
    assertThat(api.status("waits-good").state()).isEqualTo(State.QUEUED);
    assertStillRuns(garbled);
    assertStillRuns(extended);
    assertThat(api.awaitGone("waits-good").outcome().exitCode()).isEqualTo(3);
  }

  @Test
  @Tag(OnHost.LONG)
  void aReadThatFailsOnceSetsNothingAside() throws Exception {
    Path directory = Host.newDirectory();
    Files.writeString(directory.resolve("fail.c"), FAILING_READ);
    Shell.sh("cd $1; gcc -shared -fPIC -o fail.so fail.c", directory);
    drainLastGpu();
    node.killWorker();
    // This moves the pages from the write-ahead log to the file itself.
    ledger.execute("PRAGMA wal_checkpoint(TRUNCATE)");

    List<String> failing = List.of("env", "LD_PRELOAD=" + directory.resolve("fail.so"));
    Shell worker =
        Shell.start(node.command(failing, "node", "--simulate-gpus=3", "--temporal=memory"));
    try {
      eventually(() -> assertThat(api.node().pid()).isPositive());
    } finally {
      worker.process.destroyForcibly().waitFor();
      node.start();
    }

    assertThat(worker.err()).contains("a read has failed");
    assertThat(ledger.setAside()).isEmpty();
    assertThat(api.gpus().get(2).state()).isEqualTo(Availability.DRAINED);
  }

  @Test
  @Tag(OnHost.LONG)
  void aCorruptFileKeepsTheRowsAndDrainsThatCanBeRead() throws Exception {
    drainLastGpu();
    api.launch(job("true", "id", "salvaged", "gpus", 3));
    node.killWorker();

    ledger.zeroPageOf("containers_by_end");
    node.start();

    assertThat(ledger.setAside()).isNotEmpty();
    assertThat(api.status("salvaged").state()).isEqualTo(State.QUEUED);
    assertThat(api.gpus().get(2).state()).isEqualTo(Availability.DRAINED);
  }

  @Test
  @Tag(OnHost.LONG)
  void aNewerFormatIsLeftUntouched() throws Exception {
    node.killWorker();
    ledger.execute("PRAGMA journal_mode = DELETE; PRAGMA user_version = 3");
    byte[] before = Files.readAllBytes(ledger.file());

    Shell.Result refused = node.cli("node", "--simulate-gpus=3", "--temporal=memory");
    byte[] after = Files.readAllBytes(ledger.file());
    ledger.execute("PRAGMA user_version = 2");
    node.start();

    assertThat(refused.status()).isNotZero();
    assertThat(refused.err()).contains("needs a newer Berth");
    assertThat(Arrays.mismatch(before, after)).as("the first byte that differs").isEqualTo(-1);
  }

  @Test
  @Tag(OnHost.LONG)
  void rescuedMembersServeNoOneElseButTheirClaimsFinish() throws Exception {
    Path go = Host.newDirectory().resolve("go");
    pools.fill(pool("idle", 1, server("user", "nobody"), "shared", true, "reuse", true));
    pools.fill(pool("busy", 1, server(), "reuse", true));
    String idle = api.run(job("true", "pool", "idle", "user", "daemon")).pool().member();
    api.run(job("true", "pool", "busy"));
    pools.awaitFull("idle");
    pools.awaitFull("busy");
    Status claim =
        api.launch(job("until [ -e " + go + " ]; do sleep 0.02; done; echo done", "pool", "busy"));
    node.killWorker();

    ledger.delete();
    node.start();

    assertThat(api.run(job("true", "pool", "idle", "user", "bin")).pool().member())
        .isNotEqualTo(idle);
    assertThat(api.awaitGone(idle).outcome().reason()).isEqualTo(Reason.EVICTED);
    assertThat(api.status(claim.id()).state()).isEqualTo(State.RUNNING);
    Files.createFile(go);
    assertThat(api.awaitGone(claim.id()).outcome()).isEqualTo(new Outcome(Reason.EXITED, 0, null));
    assertThat(api.logs(claim.id())).isEqualTo("done\n");
    eventually(
        Duration.ofSeconds(5),
        () -> assertThat(api.status(claim.pool().member()).state()).isEqualTo(State.GONE));
  }

  private void drainLastGpu() throws Exception {
    api.send("PUT", "/v1/gpus/" + api.gpus().get(2).uuid() + "/drain", null).as(GpuStatus.class);
  }

  private Status computing(String id) throws Exception {
    api.launch(job(Jobs.usingGpus("print q(ready); sleep 3600"), "id", id, "gpus", 1));
    api.awaitOutput(id, "ready");
    return api.status(id);
  }

  private void assertStillRuns(Status job) throws Exception {
    assertThat(api.status(job.id()).state()).isEqualTo(State.RUNNING);
    assertThat(api.stop(job.id(), "1m").outcome())
        .isEqualTo(new Outcome(Reason.STOPPED, 143, null));
  }
}
