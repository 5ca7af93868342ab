package dev.berth.worker.report;

import static java.util.stream.Collectors.toSet;

import dev.berth.cgroup.Cgroups;
import dev.berth.cgroup.JobLimits;
import dev.berth.gpu.GpuInventory;
import dev.berth.ledger.Attempt;
import dev.berth.ledger.Job;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.Moment;
import dev.berth.model.GpuStatus;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SequencedMap;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** What each GPU has done in the last half hour, and each job since it began. Only in memory. */
public final class RecentUse {
  public static final Duration PERIOD = Duration.ofSeconds(5);
  private static final Duration FIRST_READING = Duration.ofMillis(2500);
  private static final int MOST_ENDED = 200;

  /** A later job may have the same id. */
  private record Key(String id, Instant admittedAt) {}

  private record CpuTime(Moment at, double seconds) {}

  private final Ledger ledger;
  private final Cgroups cgroups;
  private final GpuInventory inventory;
  private final Map<String, Samples> gpus = new ConcurrentHashMap<>();

  /** Those that were sampled last come last. */
  private final SequencedMap<Key, Samples> jobs = new LinkedHashMap<>();

  private Map<String, CpuTime> cpuTimes = Map.of();

  public RecentUse(Ledger ledger, Cgroups cgroups, GpuInventory inventory) {
    this.ledger = ledger;
    this.cgroups = cgroups;
    this.inventory = inventory;
  }

  public Series ofGpu(String uuid) {
    Samples samples = gpus.get(uuid);
    return samples == null ? Series.NONE : samples.series();
  }

  public synchronized Series of(Job job) {
    Samples samples = jobs.get(new Key(job.id(), job.admission().at()));
    return samples == null ? Series.NONE : samples.series();
  }

  /** The GPUs' figures are those that the node reads anyway. */
  public void sample() {
    Moment now = ledger.now();
    List<GpuStatus> all = inventory.statuses();
    gpus.keySet().retainAll(all.stream().map(GpuStatus::uuid).collect(toSet()));
    for (GpuStatus gpu : all) {
      gpus.computeIfAbsent(
              gpu.uuid(), _ -> new Samples(false, Series.GPU_PERCENT, Series.GPU_MEMORY))
          .add(now.time().getEpochSecond(), percent(List.of(gpu)), memory(List.of(gpu)));
    }
    Map<String, CpuTime> latest = new HashMap<>();
    for (Attempt attempt : ledger.live()) {
      try {
        if (attempt.startedAt() != null) {
          sample(attempt, now, all, latest);
        }
      } catch (IOException beingRemoved) {
        // It has nothing more to show.
      }
    }
    cpuTimes = latest;
  }

  private void sample(Attempt attempt, Moment now, List<GpuStatus> all, Map<String, CpuTime> latest)
      throws IOException {
    JobLimits limits = cgroups.of(attempt.id()).limits();
    Double seconds = limits.counters().cpuSeconds();
    CpuTime before = cpuTimes.get(attempt.id());
    long cpu = Series.UNKNOWN;
    if (seconds != null) {
      latest.put(attempt.id(), new CpuTime(now, seconds));
      if (before != null) {
        cpu =
            Math.max(
                0,
                Math.round(1e11 * (seconds - before.seconds()) / now.since(before.at()).toNanos()));
      }
    }
    List<GpuStatus> own =
        all.stream().flatMap(gpu -> gpu.partOf(attempt.jobId()).stream()).toList();
    long memory = limits.memoryInUse().orElse(Series.UNKNOWN);
    samplesOf(attempt).add(now.time().getEpochSecond(), percent(own), memory(own), cpu, memory);
  }

  private synchronized Samples samplesOf(Attempt attempt) {
    Key key = new Key(attempt.jobId(), attempt.admission().at());
    Samples samples =
        jobs.computeIfAbsent(
            key,
            _ ->
                new Samples(
                    true,
                    Series.GPU_PERCENT,
                    Series.GPU_MEMORY,
                    Series.CPU_PERCENT,
                    Series.MEMORY));
    jobs.putLast(key, samples);
    while (jobs.size() > ledger.live().size() + MOST_ENDED) {
      jobs.pollFirstEntry();
    }
    return samples;
  }

  private static long percent(List<GpuStatus> gpus) {
    return Math.round(
        gpus.stream()
            .map(RecentUse::percent)
            .filter(Objects::nonNull)
            .mapToInt(Integer::intValue)
            .average()
            .orElse(Series.UNKNOWN));
  }

  /**
   * A simulated GPU counts as 0% or 100% busy. That is unknown until its holder's first reading.
   */
  private static @Nullable Integer percent(GpuStatus gpu) {
    if (!gpu.simulated()) {
      return gpu.utilizationPercent();
    } else if (gpu.since() == null || gpu.idleSince() != null) {
      return 0;
    }
    return gpu.since().plus(FIRST_READING).isBefore(Instant.now()) ? 100 : null;
  }

  private static long memory(List<GpuStatus> gpus) {
    return gpus.stream()
        .map(GpuStatus::memoryUsedBytes)
        .filter(Objects::nonNull)
        .reduce(Long::sum)
        .orElse(Series.UNKNOWN);
  }
}
