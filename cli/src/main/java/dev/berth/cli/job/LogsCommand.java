package dev.berth.cli.job;

import dev.berth.cli.client.BaseCommand;
import dev.berth.cli.client.NodeClient;
import dev.berth.cli.client.NodeOption;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code berth logs}. */
@Command(header = "Print a job's output: its stdout to stdout, its stderr to stderr.")
public final class LogsCommand extends BaseCommand {
  @Option(
      names = {"-f", "--follow"},
      description = "Go on until the job is gone.")
  boolean follow;

  @Mixin NodeOption where = new NodeOption();

  @Parameters(paramLabel = "ID", description = "The job.")
  String id = "";

  @Override
  public Integer call() throws IOException, InterruptedException {
    try {
      NodeClient node = node();
      where.request(node, id, path -> new JobOutput(node, path).copy(follow));
      return 0;
    } catch (JobOutput.ReaderGoneException e) {
      return JobExit.BROKEN_PIPE;
    }
  }
}
