package dev.berth.pools;

import static dev.berth.pools.TestPools.pool;
import static dev.berth.pools.TestPools.server;
import static dev.berth.testing.Api.job;
import static dev.berth.testing.Eventually.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.linux.Directories;
import dev.berth.linux.Threads;
import dev.berth.model.GpuStatus;
import dev.berth.model.Json;
import dev.berth.model.Outcome;
import dev.berth.model.Outcome.Reason;
import dev.berth.model.PoolStatus;
import dev.berth.model.State;
import dev.berth.model.Status;
import dev.berth.testing.Api;
import dev.berth.testing.Busybox;
import dev.berth.testing.Host;
import dev.berth.testing.Jobs;
import dev.berth.testing.OnHost;
import dev.berth.testing.Shell;
import dev.berth.testing.TestNode;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** How pools are kept, who may use them, and how they give way. */
@OnHost
@Tag(OnHost.LONG)
final class PoolIT {
  private static final List<String> ALICE = Host.asUser(2001, 3000);
  private static final List<String> BOB = Host.asUser(2002, 3000);

  @RegisterExtension static final TestNode node = new TestNode("--simulate-gpus=2", "--group=3000");

  private final Api api = node.api();
  private final TestPools pools = new TestPools(api);

  @AfterEach
  void removePools() throws Exception {
    pools.removeAll();
  }

  @Test
  void sixtyFourRetriedClaimsEachGetOneMemberAndRefillNeverOvershoots() throws Exception {
    pools.fill(pool("busy", 8, server()));
    Path served = Host.newDirectory();
    ExecutorService clients = Threads.onDemand("claim");
    List<Future<Status>> requests =
        IntStream.range(0, 128)
            .mapToObj(i ->
                clients.submit(() ->
                    api.run(
                        job(
                            "echo $BERTH_CONTAINER_ID >>" + served + "/$BERTH_POOL_MEMBER",
                            "pool",
                            "busy",
                            "id",
                            "claim-" + i / 2))))
            .toList();
    while (!requests.stream().allMatch(Future::isDone)) {
      assertThat(pools.status("busy")).matches(pool -> pool.ready() + pool.warming() <= 8);
      Thread.sleep(20);
    }

    for (Future<Status> request : requests) {
      assertThat(served.resolve(request.get().pool().member())).hasContent(request.get().id());
    }
    assertThat(Directories.list(served)).hasSize(64);
    pools.awaitFull("busy");
    assertThat(api.get("/v1/containers?all").as(Status[].class))
        .as("members launched, and claims")
        .filteredOn(job -> job.pool() != null && job.pool().name().equals("busy"))
        .hasSize(64 + 8 + 64);
    assertThat(counted("hits", "busy") + counted("misses", "busy")).isEqualTo(64);
    assertThat(counted("hits", "busy")).isGreaterThanOrEqualTo(8);
  }

  @Test
  void aJobEvictsOnlyTheMembersThatItNeedsAndNeverQueues() throws Exception {
    pools.fill(
        pool(
            "spare",
            2,
            job(
                Jobs.usingGpus("open F, qq(>$ENV{TMPDIR}/ready); sleep 3600"),
                "gpus",
                1,
                "grace",
                "1h")));
    List<String> members = pools.members("spare");
    assertThat(api.node())
        .matches(now ->
            now.free().gpus() == 0
                && now.evictable().gpus() == 2
                && now.pools().get(0).ready() == 2);

    Status job =
        api.launch(job(Jobs.usingGpus("print q(held); sleep 3600"), "gpus", 1, "wait", false));

    assertThat(job.state()).isEqualTo(State.RUNNING);
    api.awaitOutput(job.id(), "held");
    assertThat(pools.members("spare")).hasSize(1).isSubsetOf(members);
    assertThat(api.status(members.get(1)).outcome())
        .isEqualTo(new Outcome(Reason.EVICTED, 137, "it made room for " + job.id()));
    assertThat(counted("evictions", "spare")).isOne();
    eventually(() ->
        assertThat(pools.status("spare").problem()).isEqualTo("a member needs 1 GPU (0 free)"));
    api.stop(job.id(), "0s");
    pools.awaitFull("spare");
  }

  @Test
  void claimsThatEachNeedBothGpusTakeTurns() throws Exception {
    pools.fill(pool("halves", 2, server("gpus", 1)));
    List<String> ids = new ArrayList<>();
    for (int i = 0; i < 3; i++) {
      ids.add(
          api.launch(
                  job(
                      Jobs.usingGpus("select undef, undef, undef, 0.2; exit @held"),
                      "pool",
                      "halves",
                      "gpus",
                      2))
              .id());
    }
    for (String id : ids) {
      assertThat(api.awaitGone(id).outcome().exitCode()).isEqualTo(2);
    }
  }

  @Test
  void aDrainedGpuIsTakenFromItsIdleMember() throws Exception {
    pools.fill(pool("drained", 1, server("gpus", 1)));
    String uuid = api.status(pools.members("drained").get(0)).gpus().get(0);
    api.send("PUT", "/v1/gpus/" + uuid + "/drain", null).as(GpuStatus.class);

    assertThat(api.run(job("true", "pool", "drained")).gpus()).hasSize(1).doesNotContain(uuid);
    api.send("DELETE", "/v1/gpus/" + uuid + "/drain", null).as(GpuStatus.class);
  }

  @Test
  void replacesMembersThatFailWithBackoffAndSaysWhy() throws Exception {
    pools.post(pool("dies", 1, job("exit 3"))).as(PoolStatus.class);
    pools
        .post(
            pool(
                "slow",
                1,
                server(),
                "ready",
                List.of("sh", "-c", "echo no model; exit 4"),
                "readyTimeout",
                "500ms"))
        .as(PoolStatus.class);

    eventually(() ->
        assertThat(pools.status("dies").problem())
            .containsPattern("exited \\(3\\); the next try is in [2-9]s"));
    eventually(() ->
        assertThat(pools.status("slow").problem())
            .contains("not ready within 500ms: its check exited with 4: 'no model'"));
    assertThat(api.post(job("true", "pool", "dies")).error().message())
        .contains("its warm member", "exited (3)");
  }

  @Test
  void rollsToAChangedTemplateAndSurvivesAKilledWorker() throws Exception {
    pools.fill(pool("rolls", 1, server("env", Map.of("V", "1"))));
    String old =
        api.launch(
                job(
                    "while [ ! -e " + node.home() + "/done ]; do sleep 0.05; done; echo $V",
                    "pool",
                    "rolls"))
            .id();
    pools.fill(pool("rolls", 1, server("env", Map.of("V", "2"))));
    pools.fill(pool("rolls", 2, server("env", Map.of("V", "2"))));
    List<String> members = pools.members("rolls");

    node.killWorker();
    Files.createFile(node.home().resolve("done"));
    node.start();

    Status fresh = api.run(job("echo $V", "pool", "rolls"));
    assertThat(fresh.pool()).matches(use -> use.hit() && members.contains(use.member()));
    assertThat(api.logs(fresh.id())).isEqualTo("2\n");
    assertThat(api.awaitGone(old).outcome().exitCode()).isZero();
    assertThat(api.logs(old)).isEqualTo("1\n");
  }

  @Test
  void aClaimEndsWithItsMemberAndSaysSo() throws Exception {
    pools.fill(pool("fragile", 1, server()));
    Status claim = api.launch(job("sleep 3600", "pool", "fragile"));
    ProcessHandle.of(api.status(claim.pool().member()).pid()).orElseThrow().destroyForcibly();

    Outcome outcome = api.awaitGone(claim.id()).outcome();
    assertThat(outcome.reason()).isEqualTo(Reason.LOST);
    assertThat(outcome.message()).startsWith("its warm member " + claim.pool().member() + " ended");
  }

  @Test
  void refusesBadPoolsAndClaimsByName() throws Exception {
    pools.fill(pool("strict", 1, server("gpus", 1), "reuse", true));
    String member = pools.members("strict").get(0);

    assertThat(pools.post(pool("bad", -1, server())).error().message()).contains("size must be");
    assertThat(pools.post(pool("bad", 1, server("timeout", "1h"))).error().message())
        .contains("cannot have timeout");
    assertThat(pools.post(pool("bad", 1, server("gpus", 3))).error().message())
        .contains("can never fit");
    assertThat(api.post(job("true", "pool", "strcit")).error().message())
        .contains("did you mean 'strict'");
    Map.of("image", "busybox", "network", "none", "shmSize", "1G", "user", "nobody", "gpus", 0)
        .forEach((field, value) ->
            eventually(() ->
                assertThat(api.post(job("true", "pool", "strict", field, value)).error().message())
                    .startsWith(field + " cannot")));
    assertThat(api.run(Map.of("pool", "strict", "command", List.of("no-such"))).outcome())
        .isEqualTo(
            new Outcome(
                Reason.LAUNCH_FAILED, 127, "cannot run 'no-such': No such file or directory"));
    assertThat(api.run(job("true", "pool", "strict", "workdir", "/no-such")).outcome().message())
        .contains("/no-such");
    assertThat(api.run(job("true", "pool", "strict", "network", "host")).pool().member())
        .isEqualTo(member);
  }

  @Test
  void aPoolIsPrivateUnlessRootSharesItAndAUsedMemberServesOneUser() throws Exception {
    Path file =
        Files.writeString(
            Host.newDirectory().resolve("pool.yaml"),
            "name: mine\nsize: 1\nreuse: true\ntemplate: {command: [sleep, 1h]}\n");
    assertThat(node.cliAs(ALICE, "pool", "apply", "--wait", file.toString()).ok())
        .containsPattern("mine +1/1");
    assertThat(node.cliAs(ALICE, "run", "--pool", "mine", "sh", "-c", "id -u; pwd").ok())
        .isEqualTo("2001\n" + Host.scratch() + "\n");
    assertThat(node.cliAs(BOB, "run", "--pool", "mine", "true").err()).contains("private to 2001");
    assertThat(node.cliAs(BOB, "pool", "apply", file.toString()).err()).contains("another user's");
    assertThat(node.cliAs(BOB, "pool", "ls", "--json").ok()).doesNotContain("mine");
    assertThat(
            node.cliAs(
                    ALICE,
                    "pool",
                    "apply",
                    Files.writeString(file, "shared: true\n", StandardOpenOption.APPEND).toString())
                .err())
        .contains("only root may share");

    pools.fill(pool("ours", 1, server("user", "nobody"), "shared", true, "reuse", true));
    String[] claim = {
      "run", "--pool", "ours", "sh", "-c", "touch $TMPDIR/mine && echo $(id -u) $BERTH_POOL_MEMBER"
    };
    String first = node.cliAs(ALICE, claim).ok();
    assertThat(node.cliAs(ALICE, claim).ok()).isEqualTo(first).startsWith("2001 ");
    assertThat(node.cliAs(BOB, claim).ok()).startsWith("2002 ").doesNotContain(first.substring(5));
  }

  @Test
  void aClaimTakesInputAndCanBeEnteredResizedAndStopped() throws Exception {
    pools.fill(pool("live", 1, server("env", Map.of("A", "template")), "reuse", true));
    Shell piped = node.startCli("run", "-i", "--pool", "live", "tr", "a-z", "A-Z");
    piped.process.getOutputStream().write("hello\n".getBytes(UTF_8));
    assertThat(piped.finish().ok()).isEqualTo("HELLO\n");
    assertThat(
            api.logs(
                api.run(job("tty", "pool", "live", "terminal", Map.of("rows", 24, "columns", 80)))
                    .id()))
        .startsWith("/dev/pts/");

    String id =
        api.launch(
                job(
                    "trap 'echo saved; exit 5' TERM; echo up; sleep 3600 & wait",
                    "pool",
                    "live",
                    "env",
                    Map.of("B", "claim")))
            .id();
    api.awaitOutput(id, "up");
    api.send("PATCH", "/v1/containers/" + id, Json.bytes(Map.of("cpus", 0.5))).as(Status.class);
    assertThat(node.cli("exec", id, "sh", "-c", "echo $A $B; cat $BERTH_LIMITS_FILE").ok())
        .isEqualTo("template claim\n{\"cpus\":0.5,\"memoryBytes\":null}");
    assertThat(api.stop(id, "1m").outcome()).isEqualTo(new Outcome(Reason.STOPPED, 5, null));
    assertThat(api.logs(id)).isEqualTo("up\nsaved\n");
    assertThat(api.node().free()).isEqualTo(api.node().capacity());
  }

  @Test
  void whatAClaimAddsToAnImageIsDeletedAndWhatItChangesRetiresTheMember() throws Exception {
    Busybox.importInto(api);
    pools.fill(
        pool(
            "image",
            1,
            job("touch /ready; exec sleep 3600", "image", Busybox.NAME),
            "ready",
            List.of("test", "-e", "/ready"),
            "reuse",
            true));

    String member =
        api.run(job("mkdir /new; touch /new/file /bin/file", "pool", "image")).pool().member();
    Status second = api.run(job("ls -d /ready /new /bin/file 2>&-; rm /bin/yes", "pool", "image"));
    Status third = api.run(job("ls /bin/yes", "pool", "image"));

    assertThat(second.pool().member()).isEqualTo(member);
    assertThat(api.logs(second.id())).isEqualTo("/ready\n");
    assertThat(third.pool().member()).isNotEqualTo(member);
    assertThat(third.outcome().exitCode()).isZero();
  }

  @Test
  void theExampleLoadsOnceAndAnswersItsClaims() throws Exception {
    File example = Host.CHECKOUT.resolve("examples/warm-pool").toFile();
    Shell.start(node.command(List.of(), "pool", "apply", "--wait", "pool.yaml").directory(example))
        .finish()
        .ok();

    Shell.Result answer =
        Shell.start(
                node.command(
                        List.of(), "run", "--pool", "primes", "--", "python3", "ask.py", "1000")
                    .directory(example))
            .finish();

    assertThat(answer.ok()).isEqualTo("7919\n");
    assertThat(answer.err()).isEmpty();
  }

  private int counted(String what, String pool) throws Exception {
    Matcher line =
        Pattern.compile("berth_pool_" + what + "_total\\{pool=\"" + pool + "\"} (\\d+)")
            .matcher(api.get("/metrics").body());
    assertThat(line.find()).as(what).isTrue();
    return Integer.parseInt(line.group(1));
  }
}
