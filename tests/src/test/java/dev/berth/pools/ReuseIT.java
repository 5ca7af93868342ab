package dev.berth.pools;

import static dev.berth.pools.TestPools.pool;
import static dev.berth.pools.TestPools.server;
import static dev.berth.testing.Api.job;
import static dev.berth.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.berth.model.Json;
import dev.berth.model.Status;
import dev.berth.testing.Api;
import dev.berth.testing.Busybox;
import dev.berth.testing.Host;
import dev.berth.testing.OnHost;
import dev.berth.testing.Shell;
import dev.berth.testing.TestNode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** When a member is ready, for whom, and in what state the next claim finds it. */
@OnHost
@Tag(OnHost.LONG)
final class ReuseIT {
  @RegisterExtension static final TestNode node = new TestNode("--simulate-gpus=1");

  private final Api api = node.api();
  private final TestPools pools = new TestPools(api);

  @AfterEach
  void removePools() throws Exception {
    pools.removeAll();
  }

  @Test
  void whatAClaimLeavesInDevIsDeleted() throws Exception {
    pools.fill(pool("dev", 1, server(), "reuse", true));

    Status first = api.run(job("mkdir /dev/d; touch /dev/f /dev/berth/f", "pool", "dev"));
    Status next = api.run(job("ls -d /dev/d /dev/f /dev/berth/f 2>&-", "pool", "dev"));

    assertThat(first.outcome().exitCode()).isZero();
    assertThat(api.logs(next.id())).isEmpty();
    assertThat(next.pool().member()).isEqualTo(first.pool().member());
  }

  @Test
  void aChangeThatCannotBeUndoneRetiresTheMember() throws Exception {
    Busybox.importInto(api);
    pools.fill(
        pool(
            "changed",
            1,
            job("touch /own $TMPDIR/ready; exec sleep 3600", "image", Busybox.NAME),
            "reuse",
            true));
    SoftAssertions all = new SoftAssertions();
    for (String change :
        List.of(
            "ln -sf /etc/hosts /dev/stdin",
            "rm /dev/full",
            "chmod 700 /dev",
            "chmod 500 /dev/shm",
            "chmod 555 $TMPDIR",
            "echo 127.0.0.9 elsewhere >>/etc/hosts",
            "rm /own",
            "chmod 700 /",
            "chmod 700 /bin",
            "cp -a /bin /copy; /copy/busybox rm -r /bin; /copy/busybox cp -a /copy /bin")) {
      Status claim = api.run(job(change, "pool", "changed"));
      all.assertThat(claim.outcome().exitCode()).as(api.logs(claim.id())).isZero();
      all.assertThat(pools.members("changed")).as(change).doesNotContain(claim.pool().member());
    }
    all.assertAll();
  }

  @Test
  void aResizeThatRacesItsClaimsEndDoesNotReachTheNext() throws Exception {
    assumeTrue(Host.hasControllers());
    pools.fill(pool("raced", 1, server(), "reuse", true));
    Map<String, Object> look =
        job(
            "cat $BERTH_LIMITS_FILE; cd /sys/fs/cgroup; cat cpu.max memory.max"
                + " cpu*/cpu.cfs_quota_us memory/memory.limit_in_bytes 2>&-",
            "pool",
            "raced");
    String unlimited = api.logs(api.run(look).id());
    byte[] limits = Json.bytes(Map.of("cpus", 0.5, "memory", "64M"));

    for (int delay = 0; delay < 20; delay++) {
      String id = api.launch(job("sleep 3600", "pool", "raced")).id();
      FutureTask<Api.Answer> resize =
          new FutureTask<>(() -> api.send("PATCH", "/v1/containers/" + id, limits));
      new Thread(resize).start();
      Thread.sleep(delay);
      api.stop(id, "0s");

      assertThat(resize.get().code()).as(resize.get().body()).isIn(200, 409);
      assertThat(api.logs(api.run(look).id())).isEqualTo(unlimited);
    }
  }

  @Test
  void aSharedPoolStaysReadyForEveryUser() throws Exception {
    pools.fill(pool("ours", 1, server("user", "nobody"), "shared", true, "reuse", true));
    String used = claimAs("2001").pool().member();

    for (String user : List.of("2002", "2003", "2004")) {
      pools.awaitFull("ours");
      assertThat(claimAs(user).pool()).matches(use -> use.hit() && !use.member().equals(used));
    }
    eventually(() -> assertThat(pools.members("ours")).hasSize(2));
  }

  @Test
  void aUsedMemberGivesItsGpuToOneThatAnyUserCanClaim() throws Exception {
    pools.fill(pool("ours", 1, server("user", "nobody", "gpus", 1), "shared", true, "reuse", true));
    String used = claimAs("2001").pool().member();
    assertThat(claimAs("2001").pool().member()).isEqualTo(used);

    pools.awaitFull("ours");

    assertThat(claimAs("2002").pool()).matches(use -> use.hit() && !use.member().equals(used));
  }

  @Test
  void aCheckThatCannotRunFailsApplyAndIsListed() throws Exception {
    Shell apply = apply("typo", "[tesst, -e, /]");
    eventually(() -> assertThat(pools.status("typo").problem()).contains("tesst", "No such file"));

    Shell.Result result = apply.finish();
    assertThat(result.status()).isOne();
    assertThat(result.out()).contains("tesst", "No such file");
  }

  @Test
  void aCheckThatDoesNotPassYetIsShownAndWaitedFor() throws Exception {
    Path loaded = Host.newDirectory().resolve("loaded");
    Shell apply = apply("slow", "[cat, " + loaded + "]");

    eventually(() -> assertThat(apply.err()).contains("its check exited with 1", "cat: "));
    assertThat(node.cli("pool", "ls").ok()).contains("its check exited with 1");
    Files.createFile(loaded);
    assertThat(apply.finish().ok()).containsPattern("slow +1/1");
  }

  private Status claimAs(String user) throws Exception {
    return api.run(job("true", "pool", "ours", "user", user + ":3000"));
  }

  private static Shell apply(String name, String ready) throws Exception {
    Path file =
        Files.writeString(
            Host.newDirectory().resolve("pool.yaml"),
            "{name: %s, size: 1, template: {command: [sleep, 1h]}, ready: %s}"
                .formatted(name, ready));
    return node.startCli("pool", "apply", "--wait", file.toString());
  }
}
