package dev.berth.cli.node;

import dev.berth.cli.console.Console;
import dev.berth.model.Words;
import dev.berth.worker.report.Logging;
import dev.berth.worker.temporal.Replay;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code berth replay}. */
@Command(
    header = "Check that this release can run a recorded workflow history.",
    description =
        "%nBefore an upgrade, download the history of an open Destroy from the UI and give it to the new release.%n")
public final class ReplayCommand implements Callable<Integer> {
  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      hidden = true)
  boolean help;

  @Parameters(paramLabel = "FILE", arity = "1..*", description = "Histories, as JSON.")
  List<Path> files = new ArrayList<>();

  @Override
  public Integer call() throws IOException {
    Logging.off();
    for (Path file : files) {
      Replay.check(file);
      Console.print(Words.printable(file.toString()) + " replays");
    }
    return 0;
  }
}
