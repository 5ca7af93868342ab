package dev.berth.worker.temporal;

import dev.berth.linux.Child;
import dev.berth.workflow.Names;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The embedded server's command line. */
record ServerCommand(Path program, Path directory) {
  static final int GRPC_PORT = 7233;
  static final int UI_PORT = 8233;

  /** No relay leads here. */
  static final int SPARE_PORT = 7234;

  private static final String DATABASE = "--db-filename=";

  private static final List<String> TUNING =
      List.of(
          // The default of 20 polls a second adds 50 ms to every hop through a task queue.
          "history.transferProcessorMaxPollRPS=5000",
          "history.transferProcessorMaxPollHostRPS=5000",
          // The index of workflows lags by up to a second, and a short one is then written once,
          // not thrice.
          "history.visibilityProcessorMaxPollRPS=1",
          "history.visibilityTaskBatchSize=2000",
          "history.visibilityProcessorSchedulerWorkerCount=1",
          // It would keep thousands of closed workflows in memory, and as many threads for one
          // database.
          "history.hostLevelCacheMaxSize=256",
          "history.transferProcessorSchedulerWorkerCount=16",
          "history.timerProcessorSchedulerWorkerCount=16",
          // The development server would read its search attributes twenty times for each job.
          "system.forceSearchAttributesCacheRefreshOnRead=false",
          "matching.numTaskqueueReadPartitions=1",
          "matching.numTaskqueueWritePartitions=1",
          "system.enableEagerWorkflowStart=true",
          // A queued job's Launch runs again under the same id as soon as its turn comes.
          "history.workflowIdReuseMinimalInterval=\"0s\"");

  ProcessBuilder serving(Path database) {
    List<String> flags = new ArrayList<>(List.of("--port=" + GRPC_PORT, "--ui-port=" + UI_PORT));
    Names.SEARCH_ATTRIBUTES.forEach(
        key -> flags.add("--search-attribute=" + key.getName() + "=Keyword"));
    TUNING.forEach(value -> flags.add("--dynamic-config-value=" + value));
    return builder(database, flags).redirectErrorStream(true);
  }

  /** It listens on the spare port once it has made the database. */
  ProcessBuilder makingSchema(Path database) {
    return builder(database, List.of("--port=" + SPARE_PORT, "--headless"))
        .redirectErrorStream(true)
        .redirectOutput(ProcessBuilder.Redirect.DISCARD);
  }

  /** Whether a process was started with one of these commands. */
  boolean matches(ProcessHandle process) {
    return process.info().commandLine().orElse("").contains(DATABASE + directory + "/");
  }

  private ProcessBuilder builder(Path database, List<String> flags) {
    List<String> command =
        new ArrayList<>(
            List.of(
                // It must not outlive a worker that is killed: nothing could reach it any more.
                "setpriv",
                "--pdeathsig=KILL",
                program.toString(),
                "server",
                "start-dev",
                "--disable-config-file",
                "--log-level=error",
                "--ip=127.0.0.1",
                DATABASE + database,
                "--sqlite-pragma=journal_mode=wal",
                // For the moment in which the worker drops a new database's spare indexes.
                "--sqlite-pragma=busy_timeout=5000"));
    command.addAll(flags);
    // The heap may grow by so many percent between collections. Most of it never changes.
    return Child.builder(command, Map.of("HOME", directory.toString(), "GOGC", "35"));
  }
}
