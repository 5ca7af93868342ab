package dev.berth.cli.client;

import java.nio.file.Path;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** What every command has: help, and a way to the node. */
@Command(sortOptions = false, abbreviateSynopsis = true)
public abstract class BaseCommand implements Callable<Integer> {
  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      hidden = true)
  boolean help;

  @Option(
      names = "--home",
      paramLabel = "DIR",
      order = 1000,
      description = "The node's home, if not the usual or $$BERTH_HOME.")
  @Nullable Path home;

  public NodeClient node() {
    return NodeClient.find(home);
  }
}
