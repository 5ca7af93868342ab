package dev.berth.workflow.saga;

import static java.util.Objects.requireNonNullElse;

import dev.berth.model.ArrayStatus;
import dev.berth.model.Ending;
import dev.berth.model.GangStatus;
import dev.berth.model.Outcome;
import dev.berth.model.Spec;
import dev.berth.model.Status;
import dev.berth.model.UnplacedJob;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The end of an array or of a skipped job, which no node has had and so none can report. */
final class Nodeless {
  private Nodeless() {}

  static Ending ending(
      JobPage page, Spec job, Outcome outcome, @Nullable ArrayStatus array, double gpuSeconds) {
    Status status =
        new UnplacedJob(
                page.id,
                requireNonNullElse(job.user(), ""),
                job.name(),
                job.command(),
                Search.brief(job),
                page.origin.since())
            .gone(Calls.time(), outcome, array, gpuSeconds);
    page.gone(outcome);
    return page.ended(
        List.of(),
        Ending.of(new GangStatus(page.id, List.of(status), outcome.succeeded() ? null : 0)));
  }
}
