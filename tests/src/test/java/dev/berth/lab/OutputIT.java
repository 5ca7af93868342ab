package dev.berth.lab;

import static dev.berth.testing.Api.job;
import static dev.berth.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.linux.Directories;
import dev.berth.model.Outcome;
import dev.berth.model.Outcome.Reason;
import dev.berth.testing.Api;
import dev.berth.testing.Host;
import dev.berth.testing.OnHost;
import dev.berth.testing.Shell;
import dev.berth.testing.TestNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Output files, and parts of logs. */
@OnHost
@Tag(OnHost.LONG)
final class OutputIT {
  @RegisterExtension static final TestNode node = new TestNode("--group=4000", "--log-limit=8M");

  private static final List<String> MEMBER = Host.asUser(1001, 4000);

  private final Api api = node.api();
  private Path work;

  @BeforeEach
  void makeDirectory() throws IOException {
    work = Files.setAttribute(Host.newDirectory(), "unix:uid", 1001);
  }

  @AfterEach
  void noSpoolIsLeft() {
    eventually(() -> assertThat(Directories.list(node.home().resolve("state/spools"))).isEmpty());
  }

  @Test
  void fileGetsEveryByteOnceThroughKillsOfTheWorkerAndPastTheLogLimit() throws Exception {
    String writer =
        "import time\nfor i in range(300000):\n  print('%07d' % i, 'x' * 92)\n  i % 1000 or time.sleep(0.04)";
    String id = cli("run", "-d", "--output", work + "/logs/%j.txt", "--", "python3", "-c", writer);
    Path file = work.resolve("logs/" + id + ".txt");

    for (long size : List.of(1L << 20, 15L << 20)) {
      eventually(() -> assertThat(Files.size(file)).isGreaterThan(size));
      node.killWorker();
      node.start();
    }

    assertThat(api.awaitGone(id).outcome()).isEqualTo(new Outcome(Reason.EXITED, 0, null));
    List<String> lines = Files.readAllLines(file);
    assertThat(lines.size()).isEqualTo(300_000);
    assertThat(
            IntStream.range(0, lines.size())
                .filter(i -> !lines.get(i).equals("%07d %s".formatted(i, "x".repeat(92))))
                .findFirst())
        .isEmpty();
    assertThat(Files.getAttribute(file, "unix:uid")).isEqualTo(1001);
  }

  @Test
  void jobGoesOnAfterItsFileTookMostOfTheLogInOneBatch() throws Exception {
    String writer =
        """
        cd $0; echo first; until [ -e go ]; do sleep 0.05; done
        yes $(printf %0999d 0) | head -n 8300; touch written; until [ -e end ]; do sleep 0.05; done
        yes $(printf %0999d 0) | head -n 1000
        """;
    Path file = work.resolve("out");
    String id = cli("run", "-d", "--output", "" + file, "--", "sh", "-c", writer, "" + work);
    eventually(() -> assertThat(file).hasContent("first"));

    node.killWorker();
    Files.createFile(work.resolve("go"));
    eventually(() -> assertThat(work.resolve("written")).exists());
    node.start();
    eventually(() -> assertThat(file).hasSize(8_300_006));
    Files.createFile(work.resolve("end"));

    eventually(() -> assertThat(file).hasSize(9_300_006));
    assertThat(api.awaitGone(id).outcome()).isEqualTo(new Outcome(Reason.EXITED, 0, null));
  }

  @Test
  void fileIsEmptiedOnceAndThenKeepsEveryAttemptAndTask() throws Exception {
    Shell.sh("cd $1; echo old >out; chown 1001 out", work);

    node.cliAs(
        MEMBER,
        "run",
        "--retries=1",
        "-o",
        work + "/out",
        "--error",
        work + "/err",
        "--",
        "sh",
        "-c",
        "echo o$BERTH_ATTEMPT; echo e >&2; false");
    cli(
        "run",
        "--array=8-10%1",
        "-o",
        work + "/all",
        "--error",
        work + "/$(x) %2a.%%",
        "--",
        "sh",
        "-c",
        "echo $BERTH_ARRAY_INDEX | tee /dev/stderr");

    assertThat(work.resolve("out")).hasContent("o1\no2\n");
    assertThat(work.resolve("err")).hasContent("e\ne\n");
    assertThat(work.resolve("all")).hasContent("8\n9\n10\n");
    assertThat(work.resolve("$(x) 09.%")).hasContent("9\n");
  }

  @Test
  void fileIsWrittenOnlyWithTheUsersRights() throws Exception {
    Shell.sh("cd $1; echo kept >roots; ln -s roots link; mkfifo -m 666 pipe", work);

    assertThat(node.cliAs(MEMBER, "run", "-o", work + "/link", "true").err())
        .contains("cannot write", "Permission denied")
        .hasLineCount(1);
    assertThat(node.cliAs(MEMBER, "run", "-o", work + "/pipe", "true").err())
        .contains("not a plain file");
    assertThat(work.resolve("roots")).hasContent("kept");

    Shell.Result spoilt =
        node.cliAs(
            MEMBER,
            "run",
            "-o",
            work + "/late",
            "--",
            "sh",
            "-c",
            "chmod 0 " + work + "/late; echo said");
    assertThat(spoilt.ok()).isEqualTo("said\n");
    assertThat(spoilt.err()).contains("cannot write", "late");
  }

  @Test
  void logsGiveTheLastLinesThoseSinceATimeAndTheirTimes() throws Exception {
    String id =
        api.run(job("seq 60000; printf 'a'; sleep 0.1; echo b; sleep 2; echo late; printf end"))
            .id();

    assertThat(node.cli("logs", "--tail=3", id).ok()).isEqualTo("ab\nlate\nend");
    assertThat(node.cli("logs", "--tail=0", id).ok()).isEmpty();
    assertThat(node.cli("logs", "--tail=50003", id).ok())
        .startsWith("10001\n")
        .hasLineCount(50_003);
    assertThat(node.cli("logs", "--tail=99999", id).ok()).startsWith("1\n");
    List<String> stamped = node.cli("logs", "-t", "-n3", id).ok().lines().toList();
    assertThat(stamped)
        .extracting(line -> line.split(" ", 2)[1])
        .containsExactly("ab", "late", "end");
    Instant late = Instant.parse(stamped.get(1).split(" ", 2)[0]);
    assertThat(node.cli("logs", "--since", late.minusSeconds(1).toString(), id).ok())
        .isEqualTo("late\nend");
  }

  private static String cli(String... arguments) throws Exception {
    return node.cliAs(MEMBER, arguments).ok().strip();
  }
}
