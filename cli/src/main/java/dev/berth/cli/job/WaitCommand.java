package dev.berth.cli.job;

import dev.berth.cli.client.NodeClient;
import dev.berth.cli.client.NodeOption;
import dev.berth.cli.client.ReportCommand;
import dev.berth.model.Status;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code berth wait}. */
@Command(header = "Wait until a job is gone, and exit with its status.")
public final class WaitCommand extends ReportCommand implements ExitsAsJob {
  @Mixin NodeOption where = new NodeOption();

  @Parameters(paramLabel = "ID", description = "The job.")
  String id = "";

  @Override
  public Integer call() throws IOException, InterruptedException {
    NodeClient node = node();
    Status job =
        where.request(
            node,
            id,
            path -> node.acrossRestarts(() -> node.get(path + "/wait", Status.class)),
            run -> new FleetRun(node, id).awaitEnd());
    report(job, () -> "");
    return JobExit.of(job);
  }
}
