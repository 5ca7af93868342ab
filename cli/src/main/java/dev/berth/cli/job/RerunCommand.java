package dev.berth.cli.job;

import static java.util.Objects.requireNonNull;

import dev.berth.cli.client.NodeClient;
import dev.berth.cli.client.NodeOption;
import dev.berth.cli.client.RegistryLogin;
import dev.berth.cli.client.ReportCommand;
import dev.berth.model.Ids;
import dev.berth.model.Size;
import dev.berth.model.Span;
import dev.berth.model.Spec;
import dev.berth.model.Status;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code berth rerun}. */
@Command(
    header = "Queue a job or an array again, and print the new id.",
    description =
        "%nIt has the same command, directory and variables, and no longer waits for the jobs that it came after.%n")
public final class RerunCommand extends ReportCommand {
  @Parameters(paramLabel = "ID", description = "The job, task or array.")
  String id = "";

  @Option(names = "--failed", description = "Only the tasks that failed or never started.")
  boolean failed;

  @Option(
      names = "--after",
      paramLabel = "ID",
      split = ",",
      description = "Wait until this job or array has succeeded.")
  List<String> after = new ArrayList<>();

  @Option(names = "--timeout", paramLabel = "D", description = "Another time limit.")
  @Nullable Span timeout;

  @Option(
      names = {"-m", "--memory"},
      paramLabel = "SIZE",
      description = "Another memory limit.")
  @Nullable Size memory;

  @Override
  public Integer call() throws IOException, InterruptedException {
    NodeClient node = node();
    Status earlier =
        NodeOption.onlyHere(node, id, () -> node.get(NodeClient.container(id), Status.class));
    Spec request = requireNonNull(earlier.request());
    NodeClient caller = RegistryLogin.forJob(node, request.image());
    // The id is chosen here, so that a request which is repeated makes one job.
    Spec changes =
        Spec.builder()
            .id(request.script() == null ? Ids.random() : Ids.numeric())
            .after(after)
            .timeout(timeout)
            .memory(memory)
            .build();
    String path = NodeClient.container(earlier.id()) + "/rerun?failed=" + failed;
    Status job = caller.acrossRestarts(() -> caller.call("POST", path, changes, Status.class));
    return JobExit.detached(job, json);
  }
}
