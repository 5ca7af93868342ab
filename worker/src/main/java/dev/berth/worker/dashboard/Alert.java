package dev.berth.worker.dashboard;

import static java.util.Objects.requireNonNullElse;

import dev.berth.ledger.AttemptIds;
import dev.berth.model.GpuStatus;
import dev.berth.model.QueueEntry;
import dev.berth.model.State;
import dev.berth.model.Status;
import dev.berth.model.Words;
import dev.berth.worker.api.NodeGpu;
import dev.berth.workflow.Names;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Something that needs a person.
 *
 * @param state stuck or drained
 * @param command for root to run on the {@code node}
 * @param page the job's, if the visitor may open it
 * @param workflow its address in the Temporal UI, for root
 */
public record Alert(
    String state,
    String title,
    List<String> lines,
    String node,
    @Nullable String command,
    @Nullable String page,
    @Nullable String workflow) {
  /** The most alerts of each kind that are shown. */
  static final int MOST = 20;

  static List<Alert> all(
      Visit visit,
      List<Status> stuck,
      List<QueueEntry> queue,
      List<NodeGpu> gpus,
      List<Overview.Node> nodes)
      throws IOException, InterruptedException {
    List<Alert> alerts = new ArrayList<>();
    for (Status job : stuck) {
      if (job.array() == null) {
        alerts.add(of(visit, job));
      }
    }
    queue.stream()
        .filter(job -> job.state() == State.STUCK && !visit.mayOpen(job.user()))
        .limit(MOST)
        .forEach(job ->
            alerts.add(
                new Alert(
                    "stuck",
                    job.id() + " is stuck",
                    List.of("It is a job of " + job.user() + ", who can see why, as can root."),
                    job.node(),
                    null,
                    null,
                    null)));
    Set<String> drainedNodes = new HashSet<>();
    for (Overview.Node node : nodes) {
      String name = node.status().name();
      String reason = node.status().drained();
      if (reason != null
          && !node.isAway()
          && drainedNodes.add(name)
          && drainedNodes.size() <= MOST) {
        alerts.add(
            new Alert(
                "drained",
                "The node " + name + " is drained",
                List.of(reason),
                name,
                "berth nodes undrain",
                null,
                null));
      }
    }
    // A drained node's GPUs would each say the same.
    List<NodeGpu> drained =
        gpus.stream()
            .filter(one -> one.gpu().state() == GpuStatus.Availability.DRAINED)
            .filter(one ->
                !drainedNodes.contains(one.node())
                    || !String.valueOf(one.gpu().reason()).startsWith("the node is drained"))
            .limit(MOST)
            .toList();
    for (NodeGpu gpu : drained) {
      alerts.add(of(visit, gpu.node(), gpu.gpu()));
    }
    return alerts;
  }

  static Alert of(Visit visit, Status job) throws IOException, InterruptedException {
    List<String> report = job.stuckReport();
    // Its last line has the remedy, if there is one.
    List<String> lines = report.subList(1, report.size() - (job.remedy() == null ? 0 : 1));
    return new Alert(
        "stuck",
        report.getFirst(),
        lines,
        job.node(),
        requireNonNullElse(job.remedy(), "berth inspect " + job.id()),
        Visit.link(job.id(), job.node()),
        visit.temporalUi(Names.destroy(job.node(), AttemptIds.of(job.id(), job.attempt()))));
  }

  private static Alert of(Visit visit, String node, GpuStatus gpu)
      throws IOException, InterruptedException {
    String title = "GPU " + gpu.index() + " of " + node + " is drained";
    String reason = requireNonNullElse(gpu.reason(), "");
    return gpu.repair() == null
        ? new Alert(
            "drained",
            title,
            List.of(
                reason, "Once the cause is gone, a reset checks it and puts it back in service."),
            node,
            "berth gpus reset " + Words.forShell(gpu.uuid()),
            null,
            null)
        : new Alert(
            "drained",
            title,
            List.of(reason, "repair: " + gpu.repair()),
            node,
            null,
            null,
            visit.temporalUi(Names.repair(node, gpu.uuid())));
  }
}
