package dev.berth.worker.queue;

import static java.util.Comparator.comparingInt;

import dev.berth.model.QueueEntry;
import dev.berth.model.Spec;
import dev.berth.model.State;
import dev.berth.scheduler.Wait;
import dev.berth.workflow.ClusterQueue.Ticket;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The cluster's queue as everyone may see it. The reasons come from a plan that is made here. */
public record QueueView(QueueLink queue, Users users) {
  /** The jobs that have no node yet, in the scheduler's order. */
  public List<QueueEntry> waiting() {
    Round round = new Round(Instant.now(), queue.state(), users);
    return round.state.tickets().values().stream()
        .sorted(comparingInt(ticket -> place(round.plan.waits().get(ticket.id()))))
        .map(ticket -> entry(ticket, round))
        .toList();
  }

  /** A job with no wait is about to be placed, and comes first. */
  private static int place(@Nullable Wait wait) {
    return wait == null ? 0 : wait.rank();
  }

  private static QueueEntry entry(Ticket ticket, Round round) {
    Round.Shape shape = round.shapeOf(ticket);
    Spec job = shape.owned().job();
    Wait wait = round.plan.waits().get(ticket.id());
    return new QueueEntry(
        ticket.id(),
        ticket.job().name(),
        shape.owned().user(),
        State.QUEUED,
        /* node= */ "",
        job.priorityOrNormal(),
        shape.asks().withGpus(shape.asks().gpus() * ticket.nodes()),
        job.gpuMemory(),
        job.timeout(),
        /* tasks= */ null,
        ticket.since(),
        /* startedAt= */ null,
        /* endsAt= */ null,
        /* idleSince= */ null,
        wait == null ? null : wait.startsBy(),
        wait == null ? "is next" : wait.reason());
  }
}
