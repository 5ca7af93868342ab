package dev.berth.cli.job;

import static java.util.Objects.requireNonNull;

import dev.berth.cli.client.NodeClient;
import dev.berth.cli.client.NodeOption;
import dev.berth.cli.client.ReportCommand;
import dev.berth.cli.console.Console;
import dev.berth.linux.Threads;
import dev.berth.model.BerthException;
import dev.berth.model.GangStatus;
import dev.berth.model.Location;
import dev.berth.model.RunStatus;
import dev.berth.model.Span;
import dev.berth.model.State;
import dev.berth.model.Status;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code berth stop}. */
@Command(
    header = "Destroy jobs, and wait until they are gone.",
    description =
        "%nExits 3 if one is still there at the kill timeout, and says what is stuck and why. The node goes on trying.%n")
public final class StopCommand extends ReportCommand {
  static final int STUCK = 3;

  private static final int MOST_AT_ONCE = 512;

  /**
   * {@code gone} has ids of its own, since a job that never had a node may have no status in {@code
   * jobs}.
   */
  private record Stopped(List<Status> jobs, List<String> gone) {}

  @Option(
      names = {"--grace", "-t"},
      paramLabel = "D",
      description = "The time from the stop signal to SIGKILL, if not the job's own.")
  @Nullable Span grace;

  @Mixin Selectors selectors = new Selectors();
  @Mixin NodeOption where = new NodeOption();

  @Parameters(paramLabel = "ID", description = "The jobs or arrays.")
  List<String> ids = new ArrayList<>();

  @Override
  public Integer call() throws IOException, InterruptedException {
    NodeClient node = node();
    // Together, so that their grace periods overlap.
    ExecutorService requests = Executors.newFixedThreadPool(MOST_AT_ONCE, Threads.named("stop"));
    Selectors.Choice chosen = selectors.choose(node, where, ids);
    List<Future<Stopped>> answers =
        chosen.jobs().stream().map(job -> requests.submit(() -> stop(node, job.run()))).toList();
    List<Status> jobs = new ArrayList<>();
    List<String> gone = new ArrayList<>();
    boolean failed = !chosen.complete();
    for (Future<Stopped> answer : answers) {
      try {
        jobs.addAll(answer.get().jobs());
        gone.addAll(answer.get().gone());
      } catch (ExecutionException e) {
        failed = true;
        Console.say(BerthException.describe(requireNonNull(e.getCause())));
      }
    }
    List<Status> stuck = jobs.stream().filter(job -> job.state() == State.STUCK).toList();
    stuck.forEach(job -> job.stuckReport().forEach(Console::say));
    report(jobs, () -> String.join("\n", gone));
    return !stuck.isEmpty() ? STUCK : failed ? 1 : 0;
  }

  private Stopped stop(NodeClient node, Location job) throws IOException, InterruptedException {
    String query = NodeClient.query("grace", grace);
    if (job.run() == null) {
      return destroy(node, List.of(NodeOption.path(job)), query);
    }
    RunStatus run =
        node.call("DELETE", NodeOption.runPath(job.run()) + query, null, RunStatus.class);
    if (!run.members().isEmpty()) {
      return destroy(node, run.members().stream().map(NodeOption::path).toList(), query);
    }
    GangStatus result = requireNonNull(run.ending()).result();
    return new Stopped(result == null ? List.of() : result.members(), List.of(run.id()));
  }

  private static Stopped destroy(NodeClient node, List<String> paths, String query)
      throws IOException, InterruptedException {
    List<Status> jobs = new ArrayList<>();
    for (String path : paths) {
      jobs.add(node.acrossRestarts(() -> node.call("DELETE", path + query, null, Status.class)));
    }
    return new Stopped(
        jobs, jobs.stream().filter(job -> job.state() == State.GONE).map(Status::id).toList());
  }
}
