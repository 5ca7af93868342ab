package dev.berth.cli.node;

import static java.util.Objects.requireNonNullElse;

import dev.berth.cli.client.LocalNode;
import dev.berth.cli.client.NodeClient;
import dev.berth.cli.client.ReportCommand;
import dev.berth.cli.console.Console;
import dev.berth.cli.console.Table;
import dev.berth.cli.job.Environment;
import dev.berth.model.Documents;
import dev.berth.model.Pool;
import dev.berth.model.PoolRules;
import dev.berth.model.PoolStatus;
import dev.berth.model.Spec;
import dev.berth.model.SpecRules;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.TreeMap;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code berth pool}. */
@Command(
    header = "Keep containers warm, so that 'run --pool' starts at once.",
    subcommands = {PoolCommand.Apply.class, PoolCommand.Ls.class, PoolCommand.Remove.class})
public final class PoolCommand extends ReportCommand {
  @Override
  public Integer call() throws IOException {
    list(this);
    return 0;
  }

  public static String path(String name) {
    return "/v1/pools/" + NodeClient.encode(name);
  }

  private static void list(ReportCommand command) throws IOException {
    PoolStatus[] pools = command.node().get("/v1/pools", PoolStatus[].class);
    command.report(pools, () -> table(pools));
  }

  private static String table(PoolStatus... pools) {
    Table table = new Table().row("NAME", "READY", "WARMING", "CLAIMED", "GPUS", "USER", "PROBLEM");
    for (PoolStatus pool : pools) {
      table.row(
          pool.name(),
          pool.ready() + "/" + pool.size(),
          pool.warming(),
          pool.claimed(),
          pool.gpus(),
          pool.user() + (pool.shared() ? ", shared" : ""),
          requireNonNullElse(pool.problem(), pool.check() == null ? "" : notReadyYet(pool)));
    }
    return table.toString();
  }

  private static String notReadyYet(PoolStatus pool) {
    return "a member is not ready yet: " + pool.check();
  }

  @Command(
      name = "apply",
      header = "Create or change a pool. A local node is started if none runs.",
      description =
          "%nA template without an image starts in your directory and with your PATH, unless it names others.%n")
  static final class Apply extends ReportCommand {
    /** A check's words may differ every time, as when they hold a duration. */
    private static final Duration BETWEEN_NEWS = Duration.ofSeconds(10);

    @Parameters(paramLabel = "FILE", description = "The pool, in YAML or JSON.")
    Path file = Path.of("");

    @Option(names = "--wait", description = "Return only when the pool is full, or has a problem.")
    boolean untilFull;

    @Override
    public Integer call() throws IOException, InterruptedException {
      Pool pool = Documents.read(file, Pool.class);
      PoolRules.check(pool);
      NodeClient node = node();
      LocalNode.ensureRunning(node);
      PoolStatus status =
          node.call(
              "POST", "/v1/pools", pool.withTemplate(asCaller(pool.template())), PoolStatus.class);
      PoolStatus last = untilFull ? awaitFull(node, status) : status;
      report(last, () -> table(last));
      return untilFull && last.problem() != null ? 1 : 0;
    }

    private static PoolStatus awaitFull(NodeClient node, PoolStatus first)
        throws IOException, InterruptedException {
      PoolStatus status = first;
      String said = "";
      long quietUntil = System.nanoTime();
      while (status.problem() == null && !isFull(status)) {
        if (status.check() != null
            && !said.equals(status.check())
            && System.nanoTime() - quietUntil >= 0) {
          said = status.check();
          quietUntil = System.nanoTime() + BETWEEN_NEWS.toNanos();
          Console.say(notReadyYet(status));
        }
        Thread.sleep(100);
        status = node.get(path(status.name()), PoolStatus.class);
      }
      return status;
    }

    /** A private pool's claimed members come back to it. A shared pool replaces them. */
    private static boolean isFull(PoolStatus pool) {
      return pool.ready() + (pool.reuse() > 1 && !pool.shared() ? pool.claimed() : 0)
          >= pool.size();
    }

    /**
     * Adds the caller's directory and PATH. It takes no other variable, since the stored pool would
     * then change with every login.
     */
    private static Spec asCaller(Spec template) {
      if (template.image() != null) {
        return template;
      }
      Map<String, String> env = new TreeMap<>();
      Environment.put(env, "PATH");
      env.putAll(template.env());
      return template.toBuilder()
          .env(env)
          .workdir(requireNonNullElse(template.workdir(), Path.of("").toAbsolutePath().toString()))
          .build();
    }
  }

  @Command(name = "ls", aliases = "list", header = "List the pools that you can claim.")
  static final class Ls extends ReportCommand {
    @Override
    public Integer call() throws IOException {
      list(this);
      return 0;
    }
  }

  @Command(name = "rm", header = "Remove a pool and its idle members. Claims that run go on.")
  static final class Remove extends ReportCommand {
    @Parameters(paramLabel = "NAME", description = "The pool.")
    String name = "";

    @Override
    public Integer call() throws IOException {
      SpecRules.checkName("the name", name);
      report(node().call("DELETE", path(name), null, PoolStatus.class), () -> name);
      return 0;
    }
  }
}
