package dev.berth.benchmark;

import static dev.berth.benchmark.Entry.API;
import static dev.berth.benchmark.Entry.CRUN;
import static dev.berth.benchmark.Entry.SLURM;
import static dev.berth.benchmark.Options.wants;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.berth.benchmark.Options.Measure;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** How Berth and Slurm keep eight simulated GPUs busy, with one GPU for each job. */
final class GpuPeersBenchmark extends Part {
  private static final int GPUS = 8;

  GpuPeersBenchmark() throws IOException {
    super("gpus");
  }

  @Test
  void compare() throws Exception {
    assumeTrue(wants(Measure.HANDOVER, Measure.ARRAY));
    Peers peers = new Peers(report);
    peers.open(new Slurm(GPUS), SLURM);
    peers.open(new Crun(), CRUN);
    try (Berth berth = new Berth("--simulate-gpus=" + GPUS)) {
      peers.contenders.put(API, berth.withOneGpu());
      ((Work) berth.withOneGpu()::cycle).repeat(Options.WARM_UP);
      if (wants(Measure.HANDOVER)) {
        handovers(peers.contenders);
      }
      if (wants(Measure.ARRAY)) {
        arrays(peers.contenders);
      }
      peers.stop();
    }
  }

  private void handovers(Map<Entry, Contender> contenders) throws Exception {
    Race race = new Race(contenders, API, SLURM, CRUN);
    Results times = new Results("A GPU idle between two queued jobs; for crun, a cycle", race);
    race.run(
        Options.FEW_ROUNDS,
        (entry, contender) -> {
          if (entry == CRUN) {
            for (int i = 0; i < GPUS; i++) {
              Cpu.awaitQuiet();
              times.of(entry).add(Instant.now(), contender.cycle());
            }
          } else {
            handOverEachGpu(contender, times.of(entry));
          }
        });
    times.print(report, API);
    report.atMost("A GPU's idle time, against crun's cycle", times.lead(CRUN, API), "×", 1, 0.5);
  }

  /** From one job's last instruction to the first of the job that waited for its GPU. */
  private static void handOverEachGpu(Contender contender, Samples times) throws Exception {
    List<Contender.Job> jobs = new ArrayList<>();
    try (Beacon beacon = new Beacon()) {
      for (int i = 0; i < 2 * GPUS; i++) {
        jobs.add(contender.park(beacon.command()));
      }
      for (int i = 0; i < GPUS; i++) {
        beacon.awaitJob();
      }
      for (int i = 0; i < GPUS; i++) {
        Cpu.awaitQuiet();
        Instant released = Instant.now();
        beacon.releaseOldest();
        times.add(released, beacon.awaitJob());
      }
    }
    for (Contender.Job job : jobs) {
      job.await();
    }
  }

  private void arrays(Map<Entry, Contender> contenders) throws Exception {
    Race race = new Race(contenders, API, SLURM);
    String title = "An array of %,d tasks on %d GPUs".formatted(Options.TASKS, GPUS);
    Results times = new Results(title, race);
    race.run(
        1,
        (entry, contender) ->
            times.of(entry).add(Instant.now(), contender.array(Options.TASKS).await()));
    times.print(report, API);
    report.atLeast(title + ": lead over `sbatch --array`", times.lead(API, SLURM), 5, 10);
  }
}
