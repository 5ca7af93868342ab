package dev.berth.cli.node;

import dev.berth.cgroup.SystemdUnit;
import dev.berth.cli.client.LocalNode;
import dev.berth.cli.console.Exit;
import dev.berth.linux.Libc;
import dev.berth.worker.Node;
import dev.berth.worker.config.Setting;
import dev.berth.worker.config.Settings;
import dev.berth.worker.config.Supervision;
import dev.berth.worker.report.Logging;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Option;

/** {@code berth node}. Its options are the node's settings. */
@Command(
    sortOptions = false,
    abbreviateSynopsis = true,
    header = "Run this machine's worker in the foreground.",
    description = {
      "",
      "Each option is also a variable (--kill-timeout is BERTH_KILL_TIMEOUT) and a key in the configuration file (kill-timeout: 90s)."
          + " Jobs outlive the worker: the next one adopts them.",
      ""
    })
public final class NodeCommand implements Callable<Integer> {

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      hidden = true)
  boolean help;

  @Option(
      names = {"-d", "--detach"},
      description = "Run in the background, with a log in the state directory.")
  boolean detach;

  private final Map<String, OptionSpec> flags = new LinkedHashMap<>();

  public static CommandSpec describe() {
    NodeCommand command = new NodeCommand();
    CommandSpec spec = CommandSpec.forAnnotatedObject(command);
    for (Setting<?> setting : Setting.all()) {
      String fallback = setting.shownDefault().map(value -> " Default: " + value + ".").orElse("");
      OptionSpec.Builder flag =
          OptionSpec.builder("--" + setting.key())
              .paramLabel(setting.label())
              .type(String.class)
              .description(setting.help() + fallback);
      OptionSpec option =
          (setting.label().equals("BOOL") ? flag.arity("0..1").fallbackValue("true") : flag)
              .build();
      command.flags.put(setting.key(), option);
      spec.addOption(option);
    }
    return spec;
  }

  @Override
  public Integer call() throws IOException, InterruptedException {
    Map<String, String> given = new HashMap<>();
    flags.forEach(
        (key, flag) -> flag.originalStringValues().forEach(value -> given.put(key, value)));
    Settings settings = new Settings(given, System.getenv());
    String logFile = System.getenv(Supervision.LOG_FILE_VARIABLE);
    if (logFile != null) {
      Logging.toFile(Path.of(logFile));
    } else if (detach) {
      return LocalNode.detach(settings);
    } else {
      Logging.toStandardError();
    }
    // Every path is absolute by now, and the worker must not keep a user's directory busy.
    Libc.chdir("/");
    Thread.setDefaultUncaughtExceptionHandler(NodeCommand::giveUp);
    try (Node node = Node.start(settings)) {
      Exit.addHook(node::terminate);
      SystemdUnit.announceReady();
      node.awaitStop();
    }
    return 0;
  }

  /**
   * A worker that has lost a thread would look well and do part of its work. The next one recovers.
   */
  private static void giveUp(Thread thread, Throwable failure) {
    try {
      Logging.fatal(thread, failure);
    } finally {
      Runtime.getRuntime().halt(Supervision.START_ANOTHER);
    }
  }
}
