package dev.berth.worker;

import dev.berth.ledger.Ledger;
import dev.berth.linux.Proc;
import dev.berth.worker.access.Policy;
import dev.berth.worker.config.Settings;
import dev.berth.worker.lifecycle.Chores;
import dev.berth.worker.lifecycle.Destroys;
import dev.berth.worker.lifecycle.ExitWatcher;
import dev.berth.worker.lifecycle.JobWatch;
import dev.berth.worker.lifecycle.Launches;
import dev.berth.worker.lifecycle.NodeActivityWorker;
import dev.berth.worker.lifecycle.Sweeper;
import dev.berth.worker.pool.PoolManager;
import dev.berth.worker.temporal.TemporalLink;
import dev.berth.worker.temporal.Workflows;
import java.io.IOException;
import java.time.Duration;

/** What drives containers through their lives: the activities, the watchers and the chores. */
final class LifecycleWiring {
  final Launches launches;
  final PoolManager pools;
  private final Machine machine;
  private final TemporalLink temporal;
  private final Workflows workflows;
  private final Settings settings;

  LifecycleWiring(Settings settings, Machine machine, TemporalLink temporal) {
    this.settings = settings;
    this.machine = machine;
    this.temporal = temporal;
    workflows = new Workflows(temporal.client(), settings.nodeName());
    launches =
        new Launches(
            machine.ledger,
            machine.allocator,
            workflows,
            temporal,
            machine.runner,
            machine.stopper);
    pools = new PoolManager(machine, launches, machine.metrics.registry());
  }

  /** Recovers first, and only then takes work from Temporal. */
  void recoverAndServe(Policy policy, Closer closer) throws IOException, InterruptedException {
    Ledger ledger = machine.ledger;
    Destroys destroys =
        new Destroys(
            ledger,
            machine.members,
            workflows,
            temporal,
            machine.cgroups,
            machine.runner,
            machine.stopper,
            machine.finisher);
    Sweeper sweeper =
        new Sweeper(
            settings,
            ledger,
            machine.steps,
            machine.sandboxes,
            machine.logs,
            machine.metrics.registry());
    JobWatch jobs = new JobWatch(ledger, machine.cgroups, machine.stopper, destroys);
    machine.metrics.observe(ledger, machine.gpus, temporal);

    machine.recovery.resume(ledger, machine.steps, machine.runner, machine.stopper, Proc.bootId());
    Chores chores = machine.chores;
    ExitWatcher exits = new ExitWatcher(ledger, machine.cgroups, machine.stopper);
    closer.add(pools);
    closer.add(chores);
    closer.add(exits).start(chores);
    machine.guards.start(chores);
    machine.gpus.review(true);

    temporal.serve(
        new NodeActivityWorker(
            settings.nodeName(),
            ledger,
            policy,
            machine.admissions,
            machine.runner,
            machine.stopper,
            machine.finisher,
            destroys,
            machine.statuses));
    chores.every(Duration.ofMillis(50), "log-keeper", machine.logs::tend);
    chores.every(Duration.ofMillis(50), "job-watch", jobs::look);
    chores.every(Duration.ofMillis(250), "dispatch", launches::dispatchSoon);
    chores.every(Duration.ofMillis(1), "pools", pools::tend);
    chores.every(Duration.ofMillis(250), "quarantine", () -> machine.gpus.review(false));
    chores.every(Duration.ofSeconds(2), "gpu-review", () -> machine.gpus.review(true));
    chores.every(Duration.ofSeconds(1), "ledger-flush", ledger::flush);
    chores.every(Duration.ofSeconds(3), "launch-audit", launches::audit);
    chores.every(Duration.ofSeconds(3), "destroy-audit", destroys::audit);
    chores.every(
        Duration.ofSeconds(10),
        "sweep",
        () -> machine.metrics.swept(sweeper.sweep(), machine.cgroups.dyingMemoryCgroups()));
    chores.every(Duration.ofSeconds(10), "retention", sweeper::expire);
    chores.every(Duration.ofMinutes(1), "image-collection", machine.images::collect);
  }
}
