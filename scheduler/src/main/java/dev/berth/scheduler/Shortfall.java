package dev.berth.scheduler;

import static java.util.Objects.requireNonNull;

import dev.berth.model.Resources;
import dev.berth.scheduler.Wait.Cause;
import java.util.List;

/** Sums up, from how a job fits on each node, why a cluster cannot place it. */
final class Shortfall {
  /** From the node that is nearest to taking a job to the one that is farthest. */
  private static final List<Cause> NEAREST_FIRST =
      List.of(
          Cause.EARLIER_JOBS,
          Cause.OTHER_GPUS,
          Cause.NO_ROOM,
          Cause.USER_LIMIT,
          Cause.MAINTENANCE,
          Cause.CLOSED,
          Cause.TOO_LARGE);

  private Shortfall() {}

  /** A job that needs three nodes waits for whatever is wrong with its third best. */
  static Wait explain(Request job, List<Fit> fits) {
    int wanted = job.where().nodes();
    int[] counts = new int[NEAREST_FIRST.size()];
    int better = 0;
    for (Fit fit : fits) {
      if (fit.isPossible()) {
        better++;
      } else {
        counts[NEAREST_FIRST.indexOf(causeOf(fit))]++;
      }
    }
    for (int rank = 0; rank < counts.length; rank++) {
      if (better + counts[rank] >= wanted) {
        Cause cause = NEAREST_FIRST.get(rank);
        Fit nearest = nearest(job, fits, cause);
        return nearest.node().explain(job, nearest.with(cause)).among(wanted, better);
      }
      better += counts[rank];
    }
    return Wait.of(Cause.TOO_FEW_NODES, job.asks()).among(wanted, fits.size());
  }

  /**
   * A node that is both closed and too small counts as too small, since opening it would not help.
   */
  private static Cause causeOf(Fit fit) {
    return fit.obstacle() == Cause.CLOSED && !fit.asks().fitsIn(fit.node().inventory.capacity())
        ? Cause.TOO_LARGE
        : requireNonNull(fit.obstacle());
  }

  /** Of the nodes with that obstacle, the one where least is missing. */
  private static Fit nearest(Request job, List<Fit> fits, Cause cause) {
    Fit nearest = fits.getFirst();
    double least = Double.POSITIVE_INFINITY;
    for (Fit fit : fits) {
      if (!fit.isPossible() && causeOf(fit) == cause) {
        Node node = fit.node();
        Resources room =
            cause == Cause.TOO_LARGE
                ? node.inventory.capacity()
                : node.room.obtainableBy(job.priority());
        double missing = FairShare.weight(fit.asks().minus(room), node.inventory.capacity());
        if (missing < least) {
          least = missing;
          nearest = fit;
        }
      }
    }
    return nearest;
  }
}
