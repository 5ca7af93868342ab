package dev.berth.worker.guard;

import static java.util.Comparator.comparingDouble;

import dev.berth.ledger.Attempt;
import java.io.IOException;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Tells which job is taking a resource. What a job has held for some seconds counts for a quarter,
 * so a trainer that has been large for days outlives the newcomer that took the rest.
 */
final class Takers {
  private static final double SETTLING_NANOS = 5e9;

  /** Reads one job's use. */
  interface Gauge {
    long read(Attempt attempt) throws IOException;
  }

  /** One job's use, and a slow average of it. */
  record Taker(Attempt attempt, long use, double settled) {
    double blame() {
      return use - 0.75 * Math.min((double) use, settled);
    }
  }

  private final Gauge gauge;
  private Map<String, Taker> byId = Map.of();
  private long measuredAt = System.nanoTime();

  Takers(Gauge gauge) {
    this.gauge = gauge;
  }

  /** The most to blame first. Each job is taken to have stayed as it was since the last call. */
  List<Taker> measure(Collection<Attempt> jobs) throws IOException {
    long now = System.nanoTime();
    double kept = Math.exp((measuredAt - now) / SETTLING_NANOS);
    Map<String, Taker> next = new HashMap<>();
    for (Attempt job : jobs) {
      Taker last = byId.get(job.id());
      double settled = last == null ? 0 : last.settled * kept + last.use * (1 - kept);
      next.put(job.id(), new Taker(job, gauge.read(job), settled));
    }
    byId = next;
    measuredAt = now;
    return next.values().stream().sorted(comparingDouble(Taker::blame).reversed()).toList();
  }
}
