package dev.berth.worker.dashboard;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.model.Location;
import dev.berth.model.NodeStatus;
import dev.berth.model.RunStatus;
import dev.berth.model.State;
import dev.berth.model.Status;
import dev.berth.model.Survey;
import dev.berth.worker.api.TaskStates;
import dev.berth.worker.report.Series;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One job, as {@code berth inspect} and {@code berth logs} have it.
 *
 * @param job null for a gang, and for an array that is spread over the cluster
 * @param run set for those
 * @param stop the address that stops it, or null once it is gone
 * @param log null if no node has had it
 */
public record JobPage(
    String id,
    @Nullable Status job,
    @Nullable RunStatus run,
    @Nullable String stop,
    @Nullable Alert alert,
    List<Plot> plots,
    @Nullable TaskGrid tasks,
    @Nullable List<String> log,
    List<Survey.Missing> missing)
    implements Page {
  static final String STOP = "/stop";

  static JobPage read(Visit visit, String here, String text)
      throws IOException, InterruptedException {
    String node = visit.parameter("node", "");
    if (!node.isEmpty()) {
      return onNode(visit, path(here, node, text), null, List.of());
    }
    Location found =
        visit.api().get("/v1/cluster/containers/" + Visit.checked(text), Map.of(), Location.class);
    if (found.run() == null) {
      return onNode(
          visit, path(here, requireNonNull(found.node()), found.id()), null, found.missing());
    }
    RunStatus run = visit.api().get("/v1/runs/" + found.run(), Map.of(), RunStatus.class);
    String stop = run.ending() == null ? STOP + "?run=" + run.id() : null;
    if (run.members().size() == 1) {
      RunStatus.Member only = run.members().getFirst();
      return onNode(visit, path(here, only.node(), only.id()), stop, found.missing());
    }
    Status job =
        run.members().isEmpty() && run.ending() != null
            ? run.ending().orThrow().members().getFirst()
            : found.waiting();
    TaskGrid tasks = null;
    if (run.hasOpenTasks() || (job != null && job.array() != null)) {
      tasks = TaskGrid.ofCluster(visit, run.id());
    }
    return new JobPage(
        run.id(),
        job,
        job == null ? run : null,
        stop,
        null,
        List.of(),
        tasks,
        null,
        found.missing());
  }

  private static JobPage onNode(
      Visit visit, String asked, @Nullable String stopOfRun, List<Survey.Missing> missing)
      throws IOException, InterruptedException {
    Status job = visit.api().get(asked, Map.of(), Status.class);
    // By its id, since a name may be another job's by the next request.
    String path = asked.substring(0, asked.lastIndexOf('/') + 1) + job.id();
    String stop =
        job.state() == State.GONE
            ? null
            : requireNonNullElse(stopOfRun, STOP + "?job=" + job.id() + "&node=" + job.node());
    if (job.array() != null) {
      TaskGrid tasks =
          TaskGrid.of(visit, job, visit.api().get(path + "/tasks", Map.of(), TaskStates.class));
      return new JobPage(job.id(), job, null, stop, null, List.of(), tasks, null, missing);
    }
    return new JobPage(
        job.id(),
        job,
        null,
        stop,
        job.state() == State.STUCK ? Alert.of(visit, job) : null,
        Plot.all(visit.api().get(path + "/use", Map.of(), Series.class)),
        null,
        LogTail.read(visit.api(), path),
        missing);
  }

  static void stop(Visit visit) throws IOException, InterruptedException {
    String run = visit.parameter("run", "");
    String here = visit.api().get("/v1/node", Map.of(), NodeStatus.class).name();
    visit
        .api()
        .delete(
            run.isEmpty()
                ? path(here, visit.parameter("node", here), visit.parameter("job", ""))
                : "/v1/runs/" + Visit.checked(run),
            Map.of("exact", true));
  }

  @Override
  public String title() {
    return job == null || job.name() == null ? id : job.name();
  }

  private static String path(String here, String node, String id) {
    return "/v1"
        + (node.equals(here) ? "" : "/nodes/" + Visit.checked(node))
        + "/containers/"
        + Visit.checked(id);
  }
}
