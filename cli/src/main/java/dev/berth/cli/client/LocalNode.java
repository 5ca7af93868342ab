package dev.berth.cli.client;

import static dev.berth.model.BerthException.Kind.CONFLICT;
import static dev.berth.model.BerthException.Kind.UNAVAILABLE;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.cgroup.SystemdUnit;
import dev.berth.cli.console.Console;
import dev.berth.cli.job.Caller;
import dev.berth.linux.Libc;
import dev.berth.linux.Poll;
import dev.berth.model.BerthException;
import dev.berth.model.Ids;
import dev.berth.model.Json;
import dev.berth.model.Words;
import dev.berth.worker.api.SettingsEndpoint;
import dev.berth.worker.config.Home;
import dev.berth.worker.config.HomeLock;
import dev.berth.worker.config.Setting;
import dev.berth.worker.config.Settings;
import dev.berth.worker.config.Supervision;
import java.io.File;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Starts a node in the background. */
public final class LocalNode {

  /** Does for a node in the background what systemd does for the service. */
  private static final String RESTARTING =
      "while \"$@\"; status=$?; [ $status = "
          + Supervision.START_ANOTHER
          + " ]; do sleep 1; done; exit $status";

  /**
   * Resets the limits and priorities that the worker would inherit from whoever starts it, since it
   * runs every user's jobs.
   */
  private static final String AS_A_SERVICE =
      """
      {
        for limit in t f d v m; do ulimit -$limit unlimited; done
        ulimit -S -s 8192
        renice 0 -p $$; ionice -c none -p $$; chrt --other -p 0 $$
        taskset -p "$(taskset -p 1 | sed 's/.* //')" $$
      } >/dev/null 2>&1
      """;

  private static final String SERVICE = "berth.service";
  private static final Duration START_UP = Duration.ofMinutes(2);

  private LocalNode() {}

  /** Starts the package's service if it is installed for this home, and otherwise a worker. */
  public static void ensureRunning(NodeClient node) throws IOException, InterruptedException {
    if (node.isRunning()) {
      return;
    }
    if (!isService(node.home())) {
      try {
        startWorker(node.home());
      } catch (BerthException e) {
        // Another command may have started one meanwhile, with other settings.
        if (!node.isRunning()) {
          throw e;
        }
      }
      return;
    }
    // A service that is on its way up needs only to be waited for, which takes no password.
    if (SystemdUnit.property(SERVICE, "ActiveState").matches("(de)?activating")
        && Poll.until(START_UP, node::isRunning)) {
      return;
    }
    List<String> command = new ArrayList<>(List.of("systemctl", "start", SERVICE));
    if (Libc.geteuid() != 0) {
      Console.say("asking for root to start " + SERVICE);
      command.add(0, "sudo");
    }
    run(command, "could not start " + SERVICE + "; 'journalctl -u berth' says why");
    Console.say("started " + SERVICE + ", with the settings in " + node.home().configuration());
  }

  private static boolean isService(Home home) throws IOException, InterruptedException {
    return home.equals(Home.SYSTEM)
        && SystemdUnit.isAvailable()
        && SystemdUnit.property(SERVICE, "LoadState").equals("loaded");
  }

  /** Through the launcher, which fetches the tools as the user and only then asks for root. */
  private static void startWorker(Home home) throws IOException, InterruptedException {
    List<String> command =
        new ArrayList<>(List.of(System.getProperty("berth.launcher", "berth"), "node", "--detach"));
    if (!home.equals(Home.SYSTEM)) {
      command.add("--home=" + home.sockets());
    }
    run(command, "could not start a local node");
  }

  private static void run(List<String> command, String complaint)
      throws IOException, InterruptedException {
    ProcessBuilder builder =
        new ProcessBuilder(command).inheritIO().redirectInput(new File("/dev/null"));
    Caller.removeLauncherVariables(builder.environment());
    if (builder.start().waitFor() != 0) {
      throw UNAVAILABLE.because(complaint);
    }
  }

  /** Runs this very command line again in a session of its own, and waits until it answers. */
  public static int detach(Settings settings) throws IOException, InterruptedException {
    Home home = settings.home();
    NodeClient node = new NodeClient(home);
    HomeLock.prepare(home, settings.starter());
    Path log = home.state().resolve("node.log");
    try (FileChannel turn =
        FileChannel.open(
            home.state().resolve("starting"),
            StandardOpenOption.CREATE,
            StandardOpenOption.WRITE)) {
      // Several runs at once start one node.
      turn.lock();
      if (node.isRunning()) {
        requireSameSettings(node, settings);
        return 0;
      }
      Path errors = home.state().resolve("node.stderr");
      ProcessBuilder builder =
          new ProcessBuilder(commandLine())
              .directory(new File("/"))
              .redirectInput(new File("/dev/null"))
              .redirectErrorStream(true)
              .redirectOutput(errors.toFile());
      builder.environment().put(Supervision.LOG_FILE_VARIABLE, log.toString());
      Process worker = builder.start();
      Poll.until(START_UP, () -> !worker.isAlive() || node.isRunning());
      if (!node.isRunning()) {
        Console.ERR.write(Files.readAllBytes(errors));
        throw UNAVAILABLE.because("the node did not start; its log is " + log);
      }
    }
    String simulated =
        settings
            .find(Setting.SIMULATE_GPUS)
            .map(count -> " with " + Words.count(count, "simulated GPU"))
            .orElse("");
    Console.say("started a node" + simulated + "; 'berth down' stops it");
    return 0;
  }

  private static void requireSameSettings(NodeClient node, Settings settings) throws IOException {
    JsonNode running;
    try {
      running = node.get("/v1/node/settings", JsonNode.class);
    } catch (BerthException e) {
      throw CONFLICT.because(
          "a worker runs already, and its settings cannot be read: " + e.getMessage(), e);
    }
    JsonNode wanted = Json.MAPPER.valueToTree(SettingsEndpoint.describe(settings));
    String differing =
        Stream.concat(running.propertyStream(), wanted.propertyStream())
            .map(Map.Entry::getKey)
            .distinct()
            .filter(key -> !running.path(key).equals(wanted.path(key)))
            .sorted()
            .collect(joining(", "));
    if (!differing.isEmpty()) {
      throw CONFLICT.because(
          "a worker runs already, with other settings ("
              + differing
              + "); 'berth down --keep-jobs' stops it and leaves its jobs to the next");
    }
  }

  private static List<String> commandLine() throws IOException {
    List<String> command = new ArrayList<>(List.of("setsid"));
    if (SystemdUnit.isAvailable()) {
      // Out of the login session, whose end would be the node's.
      command.addAll(
          List.of(
              "systemd-run",
              "--quiet",
              "--scope",
              "--collect",
              "--unit=berth-node-" + Ids.random(),
              "--slice=" + SystemdUnit.WORKERS,
              "--property=Delegate=yes",
              "--property=TimeoutStopSec=10min"));
    }
    command.addAll(List.of("sh", "-c", AS_A_SERVICE + RESTARTING, "berth-node"));
    command.addAll(Supervision.ownCommand());
    return command;
  }
}
