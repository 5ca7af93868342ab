package dev.berth.run;

import static dev.berth.testing.Api.job;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.model.State;
import dev.berth.testing.Api;
import dev.berth.testing.Host;
import dev.berth.testing.OnHost;
import dev.berth.testing.Shell;
import dev.berth.testing.TestNode;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** What one user, or one job, can do to the node and to others. */
@OnHost
@Tag(OnHost.LONG)
final class AccessIT {
  @RegisterExtension static final TestNode node = new TestNode("--group=4000", "--simulate-gpus=1");

  private static final List<String> FIRST = Host.asUser(1001, 4000, 4001);
  private static final List<String> SECOND = Host.asUser(1002, 4000);
  private static final List<String> OUTSIDER = Host.asUser(1003);

  private final Api api = node.api();

  @Test
  void jobRunsAsItsCallerWithNoPrivileges() throws Exception {
    List<String> withUmask =
        Stream.concat(FIRST.stream(), Stream.of("sh", "-c", "umask 027; exec \"$@\"", "sh"))
            .toList();

    String seen =
        node.cliAs(
                withUmask,
                "run",
                "sh",
                "-c",
                "id -u; id -G; umask; grep -E '^(CapPrm|CapEff|NoNewPrivs)' /proc/self/status")
            .ok();

    assertThat(seen)
        .isEqualTo(
            "1001\n1001 4000 4001\n0027\nCapPrm:\t0000000000000000\nCapEff:\t0000000000000000\nNoNewPrivs:\t1\n");
  }

  @Test
  void onlyRootRunsAsSomeoneElse() throws Exception {
    for (String user : List.of("root", "0", "1002", "1001:0", "4294967296", "4294967295")) {
      assertThat(node.cliAs(FIRST, "run", "--user", user, "true").status()).as(user).isEqualTo(125);
    }
    assertThat(node.cliAs(OUTSIDER, "run", "true").err())
        .contains("only root, the user who started the node and the group");
    assertThat(node.cli("run", "--user", "1002:77", "sh", "-c", "id -u; id -G").ok())
        .isEqualTo("1002\n77\n");
  }

  @Test
  void anothersJobCannotBeReadOrStoppedButItsGpuShows() throws Exception {
    node.cliAs(
            FIRST,
            "run",
            "-d",
            "--id=private",
            "--name=mine",
            "--gpus=1",
            "sh",
            "-c",
            "echo secret; sleep 600")
        .ok();

    for (String command :
        List.of(
            "inspect private",
            "logs private",
            "attach private",
            "wait private",
            "stop private",
            "logs mine",
            "stop priv",
            "down --force",
            "run --id=private true")) {
      Shell.Result result = node.cliAs(SECOND, command.split(" "));
      assertThat(result.status()).as(command).isNotZero();
      assertThat(result.out() + result.err()).doesNotContain("secret");
    }
    assertThat(node.cliAs(SECOND, "ps", "-a").ok()).doesNotContain("private");
    assertThat(node.cliAs(OUTSIDER, "gpus").ok()).contains("allocated", "1001", "mine (private)");
    assertThat(api.status("private").state()).isEqualTo(State.RUNNING);
    assertThat(node.cliAs(FIRST, "stop", "mine").ok()).isEqualTo("private\n");
  }

  @Test
  void temporalIsOutOfReachOfUsersAndJobs() throws Exception {
    String socket = node.home().resolve("temporal.sock").toString();
    // An HTTP/2 server speaks first, once it has the preface.
    String greet =
        "perl -MIO::Socket::UNIX -e '$SIG{PIPE} = q(IGNORE); $s = IO::Socket::UNIX->new(shift) or exit 1; print $s qq(PRI * HTTP/2.0\\r\\n\\r\\nSM\\r\\n\\r\\n); exit !sysread $s, $b, 1' "
            + socket;

    assertThat(Shell.run("sh", "-c", greet).status()).as("root").isZero();
    assertThat(
            Shell.run(
                    Stream.concat(FIRST.stream(), Stream.of("sh", "-c", greet))
                        .toArray(String[]::new))
                .status())
        .as("a user")
        .isOne();
    assertThat(api.run(job(greet)).outcome().exitCode()).as("root's job").isOne();
    assertThat(Shell.sh("ss -Hltn | awk '{ print $4 }'").lines())
        .as("the only listener is the UI's door")
        .singleElement()
        .asString()
        .endsWith(":8233")
        .contains("127.0.0.1");
  }

  @Test
  void evenRootsJobCannotReachTheNodeOrLiftItsLimits() throws Exception {
    String attempts =
        "curl -s --unix-socket $0/berth.sock http://localhost/v1/containers; echo; ls -A $0/state;"
            + " find /run -path '/run/berth-*/config.json';"
            + " for file in $(find /sys/fs/cgroup -name cgroup.procs) /proc/sys/kernel/hostname; do (echo 0 >$file) 2>/dev/null && echo wrote $file; done; true";

    assertThat(node.cli("run", "sh", "-c", attempts, node.home().toString()).ok())
        .isEqualTo("{\"error\":\"forbidden\",\"message\":\"a job may not use the node's API\"}\n");
  }

  @Test
  void temporalUiNeedsItsTokenAndOnlyRootGetsIt() throws Exception {
    String address = node.cli("ui", "--temporal").ok().strip();
    String namespaces = address.replaceFirst("\\?.*", "api/v1/namespaces");
    String status = "curl -s -o /dev/null -w '%{http_code}' --noproxy '*' \"$@\"";

    assertThat(Shell.sh(status, namespaces)).isEqualTo("401");
    assertThat(Shell.sh(status, "-u", "root:guess", namespaces + "?token=guess")).isEqualTo("401");
    assertThat(Shell.sh(status, address)).isEqualTo("200");
    assertThat(node.cliAs(FIRST, "ui", "--temporal").status()).isOne();
  }

  @Test
  void environmentStaysOutOfHistoryLogsAndStatus() throws Exception {
    node.cli("run", "--id=keyed", "-e", "KEY=hunter2", "sh", "-c", "test ${#KEY} = 7").ok();

    for (String workflow : List.of("launch", "destroy")) {
      String history =
          node.temporal("workflow", "show", "-w", workflow + "/test/keyed", "--detailed").ok();
      assertThat(history).contains("keyed").doesNotContain("hunter2");
    }
    assertThat(
            Shell.run("grep", "-rl", "hunter2", node.home().resolve("state/temporal").toString())
                .out())
        .isEmpty();
    assertThat(node.log() + node.cli("inspect", "--json", "keyed").ok()).doesNotContain("hunter2");
  }
}
