package dev.berth.benchmark;

import static dev.berth.benchmark.Entry.API;
import static dev.berth.benchmark.Entry.CLAIM;
import static dev.berth.benchmark.Entry.CLI;
import static dev.berth.benchmark.Entry.CRUN;
import static dev.berth.benchmark.Entry.CTR;
import static dev.berth.benchmark.Entry.GRPC;
import static dev.berth.benchmark.Entry.LAUNCH;
import static dev.berth.benchmark.Entry.NOMAD;
import static dev.berth.benchmark.Entry.PODMAN;
import static dev.berth.benchmark.Entry.RUN;
import static dev.berth.benchmark.Entry.SLURM;
import static dev.berth.benchmark.Options.wants;
import static dev.berth.benchmark.Report.figure;
import static java.lang.Double.NaN;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.berth.benchmark.Options.Measure;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Berth beside its peers, in turns and in one run. */
final class PeersBenchmark extends Part {
  private static final Entry[] SYSTEMS = {API, CTR, GRPC, PODMAN, SLURM, NOMAD, CRUN};

  private final Map<Entry, Contender> contenders = new EnumMap<>(Entry.class);
  private final List<Results> panels = new ArrayList<>();

  PeersBenchmark() throws IOException {
    super("peers");
  }

  @Test
  void compare() throws Exception {
    assumeTrue(
        wants(
            Measure.FIRST,
            Measure.CYCLE,
            Measure.START,
            Measure.KILL,
            Measure.BURST,
            Measure.CLAIM,
            Measure.MEMORY));
    Peers peers = new Peers(report);
    peers.open(new Containerd(), CTR, GRPC);
    peers.open(new Podman(), PODMAN);
    peers.open(new Slurm(0), SLURM);
    peers.open(new Nomad(), NOMAD);
    peers.open(new Crun(), CRUN);
    contenders.putAll(peers.contenders);
    try (Berth berth = new Berth()) {
      contenders.put(API, berth);
      contenders.put(CLI, berth.commandLine());
      contenders.put(LAUNCH, berth.temporal.launches());
      contenders.put(RUN, berth.temporal.runs());
      measure(berth);
      peers.stop();
    }
    if (panels.size() == 3 && Options.ENTRIES.containsAll(List.of(SYSTEMS))) {
      report.keep("speed.svg", Chart.draw(List.of(SYSTEMS), panels));
    }
  }

  private void measure(Berth berth) throws Exception {
    if (wants(Measure.FIRST)) {
      cycles("A new worker's first cycles", Math.max(1, Options.ROUNDS / 3), API, CTR);
    }
    long before = berth.temporalBytes();
    berth.warmUp();
    double perJob = (berth.temporalBytes() - before) / 1024.0 / Options.WARM_UP;
    report.atMost("The embedded Temporal's disk for a job", perJob, " KiB", 25, 10);
    new Race(contenders, LAUNCH, RUN, GRPC)
        .run(1, (entry, contender) -> ((Work) contender::cycle).repeat(Options.WARM_UP / 8));
    if (wants(Measure.CYCLE)) {
      Results cycles =
          cycles(
              "Run to cleaned up",
              Options.ROUNDS,
              API,
              LAUNCH,
              RUN,
              CLI,
              CTR,
              GRPC,
              PODMAN,
              SLURM,
              NOMAD,
              CRUN);
      panels.add(cycles);
      leads(cycles);
      report.atLeast("The same: lead over Slurm", cycles.lead(API, SLURM), 1.25, 2);
      report.atLeast("The same by `Launch`: lead over `ctr`", cycles.lead(LAUNCH, CTR), 1, 2);
      report.atLeast("The same by `Run`: lead over `ctr`", cycles.lead(RUN, CTR), 1.25, 2);
      report.atMost("`berth run`: time against `podman run`", cycles.lead(PODMAN, CLI), "×", 2, 1);
    }
    if (wants(Measure.START, Measure.KILL)) {
      startsAndKills();
    }
    if (wants(Measure.BURST)) {
      bursts();
    }
    if (wants(Measure.CLAIM)) {
      claims(berth);
    }
    if (wants(Measure.MEMORY)) {
      memory(berth);
    }
  }

  private Results cycles(String title, int rounds, Entry... entries) throws Exception {
    Race race = new Race(contenders, entries);
    Results times = new Results(title, race);
    race.run(rounds, (entry, contender) -> times.of(entry).add(Instant.now(), contender.cycle()));
    times.print(report, API);
    return times;
  }

  private void startsAndKills() throws Exception {
    Race race = new Race(contenders, SYSTEMS);
    Results starts = new Results("Request to first instruction", race);
    Results kills = new Results("Kill to cleaned up", race);
    race.run(
        Math.max(1, Options.ROUNDS / 2),
        (entry, contender) -> {
          try (Beacon beacon = new Beacon()) {
            Contender.Job job = start(contender, beacon, starts.of(entry));
            // A job may run before its launcher knows, and cannot be killed until then.
            Thread.sleep(entry == NOMAD ? 300 : 20);
            Cpu.awaitQuiet();
            kills.of(entry).add(Instant.now(), job.kill());
            beacon.assertDead();
          }
        });
    starts.print(report, API);
    kills.print(report, API);
    panels.addAll(List.of(starts, kills));
    leads(starts);
    leads(kills);
  }

  private void leads(Results times) {
    double least =
        Stream.of(CTR, GRPC, PODMAN, SLURM, NOMAD)
            .mapToDouble(peer -> times.lead(API, peer))
            .min()
            .orElseThrow();
    report.atLeast(times.title + ": lead over `ctr`", times.lead(API, CTR), 2.5, NaN);
    report.atLeast("The same: lead over the best peer", least, 1, NaN);
    report.atLeast("The same: lead over containerd's API", times.lead(API, GRPC), NaN, 2);
  }

  private void bursts() throws Exception {
    Race race = new Race(contenders, API, LAUNCH, RUN, CTR, GRPC, PODMAN, SLURM, NOMAD, CRUN);
    Results times = new Results("8 at once", race);
    Results cpu = new Results("CPU for a cycle", race);
    race.run(
        Math.min(3, Options.ROUNDS),
        (entry, contender) -> {
          int count = Options.BURST;
          double before = Cpu.milliseconds();
          times.of(entry).add(((Work) contender::cycle).repeat(count) * 1000 / count);
          Cpu.awaitQuiet();
          cpu.of(entry).add((Cpu.milliseconds() - before) / count);
        });
    report.table(times.title, "Cycles a second", cpu.title, "Lead of " + API.label);
    for (Entry entry : race.entries()) {
      report.row(
          entry.label,
          figure(1000 / times.of(entry).median(), ""),
          figure(cpu.of(entry).median(), " ms"),
          entry == API ? "" : figure(times.lead(API, entry), "×"));
    }
    leads(times);
  }

  private void claims(Berth berth) throws Exception {
    Race race = new Race(contenders, CLAIM, API, CTR, GRPC);
    Results starts = new Results("Request to first instruction, warm and cold", race);
    try (WarmPool pool = new WarmPool(berth)) {
      contenders.put(CLAIM, pool);
      new Race(contenders, CLAIM).run(Options.WARM_UP / 8, (entry, contender) -> contender.cycle());
      race.run(
          Math.max(1, Options.ROUNDS / 4),
          (entry, contender) -> {
            try (Beacon beacon = new Beacon()) {
              Contender.Job job = start(contender, beacon, starts.of(entry));
              beacon.release();
              job.await();
            }
          });
    }
    starts.print(report, CLAIM);
    report.atLeast("A claim's first instruction: lead over `ctr`", starts.lead(CLAIM, CTR), 6, 10);
  }

  private void memory(Berth berth) throws Exception {
    Race race = new Race(contenders, API, GRPC, PODMAN, SLURM, NOMAD);
    Map<Entry, Footprint> footprints = new EnumMap<>(Entry.class);
    race.run(
        1,
        (entry, contender) ->
            footprints.put(
                entry,
                Footprint.of(
                    contender,
                    entry == API || entry == GRPC
                        ? Options.PARKED
                        : Math.max(1, Options.PARKED / 5))));
    report.table(
        "Idle containers, PSS in MiB",
        "How many",
        "Helpers of each",
        "Daemons before",
        "Daemons after",
        "Added by each",
        "Each one's share of all");
    for (Entry entry : race.entries()) {
      Footprint row = footprints.getOrDefault(entry, Footprint.MISSING);
      report.row(
          entry.label,
          "" + row.jobs(),
          figure(row.helpers() / row.jobs(), ""),
          figure(row.daemonsBefore(), ""),
          figure(row.daemons(), ""),
          figure(row.addedByEach(), ""),
          figure(row.shareOfEach(), ""));
    }
    double temporal =
        Footprint.mebibytes(List.of(berth.node.temporalProcess().orElseThrow().pid()), "Pss");
    report.atMost("The embedded Temporal's memory, at the end", temporal, " MiB", 200, 120);
    Footprint own = footprints.getOrDefault(API, Footprint.MISSING);
    Footprint other = footprints.getOrDefault(GRPC, Footprint.MISSING);
    report.atMost(
        "Memory that an idle container adds, against containerd",
        own.addedByEach() / other.addedByEach(),
        "×",
        0.5,
        0.25);
    report.atMost(
        "The same with its share of the whole daemon, among " + Options.PARKED,
        own.shareOfEach() / other.shareOfEach(),
        "×",
        0.5,
        0.25);
  }

  private static Contender.Job start(Contender contender, Beacon beacon, Samples times)
      throws Exception {
    Instant request = Instant.now();
    Contender.Job job = contender.start(beacon.command());
    times.add(request, beacon.awaitJob());
    return job;
  }
}
