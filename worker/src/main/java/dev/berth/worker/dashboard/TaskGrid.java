package dev.berth.worker.dashboard;

import static dev.berth.model.BerthException.Kind.INVALID;
import static dev.berth.model.Words.quote;

import dev.berth.model.JobWords;
import dev.berth.model.Status;
import dev.berth.model.Sweep;
import dev.berth.model.TaskId;
import dev.berth.worker.api.TaskStates;
import java.io.IOException;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A page of an array's tasks.
 *
 * @param node empty if they are spread over the cluster
 * @param before the address of the page before this one, if there is one
 */
public record TaskGrid(
    String array, String node, List<Cell> cells, @Nullable String before, @Nullable String after) {
  private static final int MOST_CELLS = 500;

  /** A task, and the word for its state. */
  public record Cell(int index, String state) {}

  static TaskGrid of(Visit visit, Status array, TaskStates tasks) {
    Map<String, BitSet> states = new HashMap<>();
    Map.of(
            "queued",
            tasks.waiting(),
            "running",
            tasks.running(),
            "succeeded",
            tasks.succeeded(),
            "failed",
            tasks.failed(),
            "cancelled",
            tasks.cancelled())
        .forEach(
            (state, list) -> states.put(state, list.isEmpty() ? new BitSet() : Sweep.parse(list)));
    return page(visit, array.id(), array.node(), states);
  }

  /** Only the latest tasks that the cluster has opened, since each is a job on some node. */
  static TaskGrid ofCluster(Visit visit, String array) throws IOException, InterruptedException {
    Map<Integer, String> latest = new HashMap<>();
    for (Status task :
        visit
            .api()
            .survey(
                "/v1/cluster/containers",
                Map.of("array", array, "all", true, "limit", MOST_CELLS),
                Status.class)
            .items()) {
      TaskId.parse(task.id()).ifPresent(id -> latest.put(id.index(), JobWords.state(task)));
    }
    Map<String, BitSet> states = new HashMap<>();
    latest.forEach((index, state) -> states.computeIfAbsent(state, _ -> new BitSet()).set(index));
    return page(visit, array, "", states);
  }

  public String link(Cell cell) {
    return Visit.link(new TaskId(array, cell.index()).toString(), node);
  }

  private static TaskGrid page(Visit visit, String array, String node, Map<String, BitSet> states) {
    String asked = visit.parameter("page", "1");
    if (!asked.matches("[1-9]\\d{0,5}")) {
      throw INVALID.because("page must be a number from 1, not " + quote(asked));
    }
    int page = Integer.parseInt(asked);
    BitSet all = new BitSet();
    states.values().forEach(all::or);
    List<Cell> cells =
        all.stream()
            .skip((page - 1L) * MOST_CELLS)
            .limit(MOST_CELLS)
            .boxed()
            .flatMap(index ->
                states.entrySet().stream()
                    .filter(state -> state.getValue().get(index))
                    .map(state -> new Cell(index, state.getKey())))
            .toList();
    String address = Visit.link(array, node) + (node.isEmpty() ? "?" : "&") + "page=";
    return new TaskGrid(
        array,
        node,
        cells,
        page > 1 ? address + (page - 1) : null,
        all.cardinality() > page * MOST_CELLS ? address + (page + 1) : null);
  }
}
