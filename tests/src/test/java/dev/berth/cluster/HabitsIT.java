package dev.berth.cluster;

import static dev.berth.testing.Api.job;
import static dev.berth.testing.Eventually.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.berth.model.Json;
import dev.berth.model.NodeStatus;
import dev.berth.model.State;
import dev.berth.model.UserUsage;
import dev.berth.testing.Host;
import dev.berth.testing.OnHost;
import dev.berth.testing.Shell;
import io.temporal.client.WorkflowStub;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;

/** The commands of one machine, used on three. The last test cuts a node off. */
@OnHost
@Tag(OnHost.LONG)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
final class HabitsIT extends SharedClusterFixture {
  private static final int LAST = Order.DEFAULT + 1;
  private static final String ALICE = Integer.toString(Cluster.MEMBER);
  private static final String BOB = Integer.toString(Cluster.OTHER_MEMBER);

  private static Worker n0;
  private static Worker n1;
  private static Worker n2;

  @BeforeAll
  static void start() throws Exception {
    cluster = new Cluster(3, "--node-timeout=10s");
    n0 = cluster.worker("n0");
    n1 = cluster.worker("n1");
    n2 = cluster.worker("n2");
  }

  @AfterAll
  static void leavesNothing() throws Exception {
    cluster.assertNothingLeaked();
  }

  @Test
  void aJobIsListedAndFoundFromAnotherNodeByItsOwnerAlone() throws Exception {
    // One that is gone here must not hide the one that runs there.
    n0.api.run(job("echo old", "name", "train", "user", ALICE));
    n1.api.launch(
        job("echo new; sleep 600", "id", "far-away", "name", "train", "user", ALICE, "gpus", 1));
    n2.api.launch(job("sleep 600", "id", "bobs", "name", "train", "user", BOB));
    n1.api.awaitOutput("far-away", "new");

    assertThat(alice("ps").ok())
        .containsPattern("USER +NODE")
        .containsPattern("far-away +train +4001 +n1 +running")
        .doesNotContain("bobs");
    assertThat(alice("queue").ok())
        .containsPattern("far-away +4001 +train +n1")
        .containsPattern("bobs +4002 +train +n2");
    assertThat(alice("logs", "train").ok()).isEqualTo("new\n");
    assertThat(alice("inspect", "far-a").ok()).containsPattern("Node +n1");
    assertThat(alice("stop", "bobs").err()).isEqualTo("berth: 'bobs' is another user's job\n");
    assertThat(alice("kill", "far-away").err()).contains("far-away is on n1");
    assertThat(n0.cli("stop", "train").err())
        .isEqualTo("berth: 'train' could be any of far-away on n1, bobs on n2\n");

    assertThat(alice("stop", "train").ok()).isEqualTo("far-away\n");
    assertThat(alice("wait", "train").status()).isEqualTo(143);
    assertThat(n0.cli("stop", "--user", BOB).ok()).isEqualTo("bobs\n");
    double total = 0;
    for (Worker node : cluster.workers) {
      total += secondsOf(ALICE, node.api.get("/v1/usage").as(UserUsage[].class));
    }
    UserUsage[] rows = Json.read(alice("usage", "--json").ok().getBytes(UTF_8), UserUsage[].class);
    assertThat(rows).extracting(UserUsage::user).doesNotHaveDuplicates().contains(ALICE, BOB);
    assertThat(secondsOf(ALICE, rows)).isCloseTo(total, within(0.001));
  }

  @Test
  void aJobThatWaitsHereIsToldOfRoomAndAnyRunsThereInTheSameDirectory() throws Exception {
    n0.api.launch(job("sleep 600", "id", "hog", "gpus", 2));

    Shell.Result queued = alice("run", "-d", "--gpus=1", "--", "true");
    Shell.Result anywhere = alice("run", "--any", "--gpus=1", "--", "pwd");
    Shell.Result astray = alice("run", "--node=n1", "-w", "/no/such/place", "--", "true");

    assertThat(queued.err()).containsPattern("n[12] has room; --any");
    assertThat(anywhere.ok()).isEqualTo(Host.scratch() + "\n");
    assertThat(astray.status()).isEqualTo(125);
    assertThat(astray.err()).contains("n1", "working directory '/no/such/place'");
    n0.api.stop("hog", "0s");
    n0.api.awaitGone(queued.ok().strip());
  }

  @Test
  void execAndAttachGoThroughSshWithTheirArgumentsIntact() throws Exception {
    Path bin = Host.newDirectory();
    // As sshd does, it hands the rest of its arguments to a shell on the host that they name.
    Files.writeString(
        bin.resolve("ssh"),
        """
        #!/bin/sh
        [ "$2 $3" = "-- %s" ] || exit 255
        shift 3
        BERTH_HOME=%s exec sh -c "$*"
        """
            .formatted(n1.address, n1.home));
    Shell.sh("chmod 755 $1/ssh", bin);
    List<String> user = new ArrayList<>(Host.asUser(Cluster.MEMBER, Cluster.GROUP));
    user.addAll(
        List.of(
            "env", "PATH=" + bin + ":" + Host.berth().getParent() + ":" + System.getenv("PATH")));
    n1.api.launch(
        job("read line; echo got $line; exit 5", "name", "shell", "user", ALICE, "stdin", true));
    n2.api.launch(job("sleep 600", "id", "unreachable", "user", ALICE));
    String nasty = "a  b'; touch " + bin + "/ran; $(id) `id` \\ \"*\n~";

    Shell.Result exec =
        n0.startCli(
                user,
                "exec",
                "-e",
                "V=" + nasty,
                "shell",
                "--",
                "sh",
                "-c",
                "printf '%s|' \"$V\" \"$@\"; exit 7",
                "sh",
                nasty,
                "",
                "--help")
            .finish();
    Shell.Result refused = n0.startCli(user, "exec", "unreachable", "--", "true").finish();
    Shell attach = n0.startCli(user, "attach", "-i", "shell");
    attach.process.getOutputStream().write("it\n".getBytes(UTF_8));

    assertThat(exec).isEqualTo(new Shell.Result(7, nasty + "|" + nasty + "||--help|", ""));
    assertThat(bin.resolve("ran")).doesNotExist();
    assertThat(refused.err()).contains("unreachable is on n2; ssh to " + n2.address);
    assertThat(attach.finish()).isEqualTo(new Shell.Result(5, "got it\n", ""));
    n2.api.stop("unreachable", "0s");
  }

  @Test
  void aGangsLinesCarryTheirRank() throws Exception {
    Shell.Result gang =
        alice(
            "run",
            "--nodes=3",
            "--name=trio",
            "--",
            "sh",
            "-c",
            "echo out $NODE_RANK; printf err >&2");

    assertThat(gang.ok().lines()).containsExactlyInAnyOrder("[0] out 0", "[1] out 1", "[2] out 2");
    assertThat(gang.err().lines()).contains("[0] err", "[1] err", "[2] err");
    assertThat(alice("logs", "trio").ok()).isEqualTo("[0] out 0\n[1] out 1\n[2] out 2\n");
  }

  @Test
  void aJobThatHasNoNodeYetIsListedFoundAndStopped() throws Exception {
    n0.api.launch(job("sleep 600", "id", "in-the-way", "gpus", 2));
    String id =
        alice("run", "-d", "--label=half=a", "--gpus=2", "--name=late", "--", "true").ok().strip();
    Shell next =
        n0.startCli(
            Host.asUser(Cluster.MEMBER, Cluster.GROUP),
            "run",
            "--any",
            "--after=late",
            "--",
            "true");
    eventually(() -> assertThat(next.err()).contains("waits for " + id));

    assertThat(n1.cliAs(Cluster.OTHER_MEMBER, "queue").ok())
        .containsPattern(id + " +4001 +late +- +queued");
    assertThat(alice("ps").ok()).containsPattern(id + " +late +4001 +- +queued +2 GPUs");
    assertThat(n1.cliAs(Cluster.OTHER_MEMBER, "stop", "late").err()).contains("no such container");
    assertThat(alice("inspect", "late").ok()).containsPattern("State +queued");
    assertThat(alice("exec", "late", "--", "true").err()).contains("has no node yet");
    assertThat(alice("stop", "late").ok()).isEqualTo(id + "\n");

    assertThat(next.finish().status()).isEqualTo(125);
    assertThat(next.err()).contains("skipped");
    n0.api.stop("in-the-way", "0s");
  }

  @Test
  void anArrayThatIsSpreadOverTheNodesIsOneJob() throws Exception {
    Shell.Result done =
        alice(
            "run",
            "--any",
            "--name=sweep",
            "--param=n=5,6,0",
            "--",
            "sh",
            "-c",
            "echo {n}; [ {n} != 0 ]");

    assertThat(done.status()).isOne();
    assertThat(done.err()).contains("3/3 done, 1 failed");
    assertThat(alice("logs", "sweep").ok()).isEqualTo("5\n6\n0\n");

    String id =
        alice(
                "run",
                "-d",
                "--any",
                "--name=endless",
                "--array=0-9%2",
                "--",
                "sh",
                "-c",
                "trap '' TERM; sleep 600")
            .ok()
            .strip();
    cluster.awaitRunning(id + "_0");
    cluster.awaitRunning(id + "_1");

    assertThat(alice("ps", "-q", "--array=endless").ok().lines())
        .containsExactlyInAnyOrder(id + "_0", id + "_1");
    assertThat(alice("stop", "--grace=0s", "--name=end*").ok()).isEqualTo(id + "\n");
    assertThat(cluster.live()).isEmpty();
    assertThat(alice("inspect", "endless").ok()).contains("8 cancelled");
  }

  @Test
  void rootDrainsAnotherNode() throws Exception {
    assertThat(alice("nodes", "drain", "n1").err()).contains("only root may");
    assertThat(n0.cli("nodes", "drain", "n9").err()).contains("no node named 'n9'");
    assertThat(n0.cli("nodes", "drain", "n1", "--at=2h").ok())
        .containsPattern("n1 .* in service until");
    assertThat(n1.api.node().drainAt()).isNotNull();

    n0.api.send("PUT", "/v1/nodes/n1/drain?reason=fans&wait", null).as(NodeStatus.class);
    assertThat(n1.api.node().drained()).isEqualTo("fans");
    assertThat(n2.cli("nodes", "undrain", "n1").ok()).endsWith("in service\n");
    assertThat(n1.api.node().drained()).isNull();
  }

  @Test
  @Order(LAST)
  void aSilentNodeIsNamedAndKeepsItsOwnJobOfTheSameId() throws Exception {
    n2.api.launch(job("sleep 600", "id", "mine", "user", BOB));
    n1.api.launch(job("sleep 600", "id", "elsewhere", "gpus", 2));
    Shell retried =
        n0.startCli(
            List.of(),
            "run",
            "--label=half=b",
            "--gpus=1",
            "--retries=1",
            "--",
            "sh",
            "-c",
            "echo attempt $BERTH_ATTEMPT; [ $BERTH_ATTEMPT = 2 ] || sleep 600");
    eventually(() -> assertThat(retried.out()).isEqualTo("attempt 1\n"));
    n1.api.stop("elsewhere", "0s");
    n2.setConnected(false);
    try {
      WorkflowStub rival = cluster.run(job("sleep 600", "id", "mine", "node", "n2", "user", ALICE));
      Shell early = n0.startCli(List.of(), "queue");

      assertThat(early.finish().err())
          .containsPattern("^berth: the node n2 (does not answer|is lost)\n$");
      assertThat(Cluster.failure(rival)).startsWith("node-lost");
      assertThat(retried.finish().ok()).isEqualTo("attempt 1\nattempt 2\n");
      assertThat(retried.err()).contains("starts again on n1");
      assertThat(n0.cli("ps", "--stuck"))
          .matches(
              ps -> ps.status() == 1 && ps.out().isEmpty() && ps.err().contains("the node n2"));
      assertThat(n0.cli("logs", "typo").err()).contains("cannot tell where 'typo' is: the node n2");

      // On the node that is cut off, Temporal is down.
      eventually(() -> assertThat(n2.api.node().temporalReachable()).isFalse());
      assertThat(n2.cli("stop", "elsewhere").err())
          .contains("the other nodes cannot be asked", "Temporal");
      assertThat(n2.cli("ps")).matches(ps -> ps.status() == 1 && ps.out().contains("mine"));
      assertThat(n2.cli("inspect", "mine").ok()).containsPattern("State +running");
    } finally {
      n2.setConnected(true);
    }
    n2.awaitReady();
    // The Destroy that was left for n2 ends once n2 has looked at it.
    eventually(
        Duration.ofMinutes(2),
        () -> {
          Cluster.pace();
          assertThat(
                  cluster.client.listExecutions(
                      "WorkflowType = 'Destroy' AND ExecutionStatus = 'Running'"))
              .isEmpty();
        });
    assertThat(n2.api.status("mine").state()).isEqualTo(State.RUNNING);
    n2.api.stop("mine", "0s");
  }

  private static Shell.Result alice(String... arguments) throws Exception {
    return n0.cliAs(Cluster.MEMBER, arguments);
  }

  private static double secondsOf(String user, UserUsage... rows) {
    return Stream.of(rows)
        .filter(row -> row.user().equals(user))
        .mapToDouble(UserUsage::seconds)
        .sum();
  }
}
