package dev.berth.cli.job;

import static dev.berth.model.BerthException.Kind.NOT_FOUND;
import static java.util.stream.Collectors.joining;

import dev.berth.cli.client.NodeClient;
import dev.berth.cli.client.NodeOption;
import dev.berth.cli.client.ReportCommand;
import dev.berth.cli.console.Console;
import dev.berth.model.BerthException;
import dev.berth.model.Signals;
import dev.berth.model.SpecRules;
import dev.berth.model.Status;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code berth kill}. */
@Command(
    header = "Send a signal to running jobs.",
    description =
        "%nIt goes to the programs that handle it, through any shell above them, and not to their children. 'berth stop' ends a job for certain.%n")
public final class KillCommand extends ReportCommand {
  @Option(
      names = {"-s", "--signal"},
      paramLabel = "SIGNAL",
      description = "Its name or number. Default: TERM.")
  String signal = "TERM";

  @Parameters(paramLabel = "ID", arity = "1..*", description = "The jobs.")
  List<String> ids = new ArrayList<>();

  @Override
  public Integer call() throws IOException {
    int number = Signals.parse(signal);
    NodeClient node = node();
    List<Status> signalled = new ArrayList<>();
    for (String id : ids) {
      try {
        signalled.add(
            node.call(
                "POST", NodeClient.container(id) + "/kill?signal=" + number, null, Status.class));
      } catch (BerthException e) {
        Console.say(
            e.kind() == NOT_FOUND && SpecRules.isName(id) && NodeOption.isRun(node, id)
                ? id + " is on another node; send the signal from there"
                : BerthException.describe(e));
      }
    }
    report(signalled, () -> signalled.stream().map(Status::id).collect(joining("\n")));
    return signalled.size() == ids.size() ? 0 : 1;
  }
}
