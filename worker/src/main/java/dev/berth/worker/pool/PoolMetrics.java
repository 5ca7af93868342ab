package dev.berth.worker.pool;

import static java.util.Objects.requireNonNull;

import dev.berth.ledger.Attempt;
import dev.berth.model.PoolStatus;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.MultiGauge;
import io.micrometer.core.instrument.Tags;
import java.util.List;
import java.util.function.ToIntFunction;
import java.util.stream.Stream;

/** Counts each pool's hits, misses and evictions, and shows its ready members. */
final class PoolMetrics {
  static final String EVICTIONS = "berth.pool.evictions";
  private static final String HITS = "berth.pool.hits";
  private static final String MISSES = "berth.pool.misses";

  private final MeterRegistry registry;
  private final MultiGauge ready;
  private final MultiGauge size;

  PoolMetrics(MeterRegistry registry) {
    this.registry = registry;
    ready = MultiGauge.builder("berth.pool.ready").register(registry);
    size = MultiGauge.builder("berth.pool.size").register(registry);
  }

  void count(Attempt claim) {
    registry
        .counter(
            requireNonNull(claim.claim()).hit() ? HITS : MISSES,
            "pool",
            requireNonNull(claim.spec().pool()))
        .increment();
  }

  void show(List<PoolStatus> pools) {
    ready.register(rows(pools, PoolStatus::ready), true);
    size.register(rows(pools, PoolStatus::size), true);
    for (PoolStatus pool : pools) {
      Stream.of(HITS, MISSES, EVICTIONS)
          .forEach(name -> registry.counter(name, "pool", pool.name()));
    }
  }

  private static List<MultiGauge.Row<?>> rows(
      List<PoolStatus> pools, ToIntFunction<PoolStatus> figure) {
    return pools.stream()
        .<MultiGauge.Row<?>>map(
            pool -> MultiGauge.Row.of(Tags.of("pool", pool.name()), figure.applyAsInt(pool)))
        .toList();
  }
}
