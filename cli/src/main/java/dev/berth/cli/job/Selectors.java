package dev.berth.cli.job;

import static dev.berth.model.BerthException.Kind.INVALID;
import static dev.berth.model.BerthException.Kind.NOT_FOUND;
import static java.util.stream.Collectors.toSet;

import dev.berth.cli.client.NodeClient;
import dev.berth.cli.client.NodeOption;
import dev.berth.cli.console.Console;
import dev.berth.model.Location;
import dev.berth.model.NodeStatus;
import dev.berth.model.Status;
import dev.berth.model.Survey;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that choose jobs by something other than their ids. */
final class Selectors {
  @Option(names = "--array", paramLabel = "ID", description = "The tasks of this array.")
  @Nullable String array;

  @Option(
      names = "--name",
      paramLabel = "PATTERN",
      description = "Those with such a name, as in 'sweep-*'.")
  @Nullable String name;

  @Option(
      names = {"-u", "--user"},
      paramLabel = "USER",
      description = "Those that run as this user.")
  @Nullable String user;

  @Option(
      names = "--state",
      paramLabel = "STATES",
      description = "Those in one of these states, as in queued,running.")
  @Nullable String state;

  /** The jobs that a command is to act on, and whether the whole cluster could be asked. */
  record Choice(List<NodeClient.Attempt<Location>> jobs, boolean complete) {}

  Survey<Status> list(NodeClient node, NodeOption where, boolean goneToo) throws IOException {
    String query =
        NodeClient.query(
            "all",
            goneToo,
            "array",
            array,
            "name",
            name,
            "user",
            user,
            "state",
            state,
            "node",
            where.name);
    return node.survey("/v1/cluster/containers" + query, Status.class);
  }

  /** Those that are named, or else those that are selected. */
  Choice choose(NodeClient node, NodeOption where, List<String> named) throws IOException {
    boolean narrows = name != null || user != null || state != null;
    if (named.isEmpty() == (array == null && !narrows)) {
      throw INVALID.because("give either ids, or some of --array, --name, --user and --state");
    } else if (!narrows) {
      return new Choice(
          (array == null ? named : List.of(array))
              .stream()
                  .<NodeClient.Attempt<Location>>map(id -> () -> where.locate(node, id))
                  .toList(),
          true);
    }
    Survey<Status> found = list(node, where, false);
    found.missing().forEach(part -> Console.say(part.message()));
    if (found.items().isEmpty()) {
      throw NOT_FOUND.because("no job that runs or waits matches");
    }
    String self =
        found.cluster()
            ? node.get("/v1/node", NodeStatus.class).name()
            : found.items().getFirst().node();
    Set<String> listed = found.items().stream().map(Status::id).collect(toSet());
    Map<String, NodeClient.Attempt<Location>> jobs = new LinkedHashMap<>();
    for (Status job : found.items()) {
      Location location = location(job, self, listed);
      jobs.put(location.node() + "/" + location.id(), () -> location);
    }
    return new Choice(List.copyOf(jobs.values()), found.missing().isEmpty());
  }

  private Location location(Status job, String self, Set<String> listed) {
    String owner = job.taskOf();
    // An array that is spread over the cluster is listed as its tasks. Act on the array, or it
    // would start more.
    if (owner != null && array == null && state == null && !listed.contains(owner)) {
      return new Location(owner, null, false, owner, null, List.of());
    }
    return job.node().isEmpty()
        ? new Location(job.id(), null, false, job.id(), job, List.of())
        : new Location(job.id(), job.node(), job.node().equals(self), null, null, List.of());
  }
}
