package dev.berth.worker;

import static dev.berth.model.BerthException.Kind.NO_CAPACITY;

import dev.berth.cgroup.Cgroups;
import dev.berth.gpu.GpuDriver;
import dev.berth.gpu.GpuInventory;
import dev.berth.image.ImagePulls;
import dev.berth.image.ImageStore;
import dev.berth.image.store.RegistrySettings;
import dev.berth.image.store.StoreSettings;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.Members;
import dev.berth.ledger.NodeClock;
import dev.berth.linux.Disk;
import dev.berth.model.Finding;
import dev.berth.model.NodeStatus;
import dev.berth.model.Resources;
import dev.berth.model.Size;
import dev.berth.model.Spec;
import dev.berth.model.Words;
import dev.berth.process.LogKeeper;
import dev.berth.process.OutputStep;
import dev.berth.process.Programs;
import dev.berth.process.RuntimeFiles;
import dev.berth.process.Stopper;
import dev.berth.process.Supervisor;
import dev.berth.process.Toolbox;
import dev.berth.sandbox.Sandboxes;
import dev.berth.step.Step;
import dev.berth.step.StepRunner;
import dev.berth.step.Steps;
import dev.berth.worker.access.Limits;
import dev.berth.worker.config.Setting;
import dev.berth.worker.config.Settings;
import dev.berth.worker.guard.Guards;
import dev.berth.worker.lifecycle.Admissions;
import dev.berth.worker.lifecycle.Chores;
import dev.berth.worker.lifecycle.Dependencies;
import dev.berth.worker.lifecycle.Recovery;
import dev.berth.worker.lifecycle.Statuses;
import dev.berth.worker.pool.Claims;
import dev.berth.worker.pool.Pools;
import dev.berth.worker.pool.Scrubber;
import dev.berth.worker.report.NodeMetrics;
import dev.berth.worker.schedule.Allocator;
import dev.berth.worker.schedule.Inventories;
import dev.berth.worker.schedule.Quotas;
import java.io.IOException;
import java.util.Set;
import java.util.function.UnaryOperator;

/** Builds the half of a node that needs no Temporal. Only the wiring knows this class. */
final class Machine {
  final Ledger ledger;
  final Members members;
  final Pools pools;
  final Claims claims;
  final Cgroups cgroups;
  final Steps steps;
  final Stopper stopper;
  final Sandboxes sandboxes;
  final Recovery recovery;
  final GpuInventory gpus;
  final Supervisor supervisor;
  final ImageStore images;
  final ImagePulls pulls;
  final Scrubber scrubber;
  final Guards guards;
  final LogKeeper logs;
  final Chores chores = new Chores();
  final Allocator allocator;
  final StepRunner runner;
  final Inventories inventories;
  final Quotas quotas;
  final Limits limits;
  final Dependencies dependencies;
  final OutputStep outputs;
  final Admissions admissions;

  final Statuses statuses;
  final NodeMetrics metrics = new NodeMetrics();

  Machine(Settings settings, Cgroups cgroups, String tag, UnaryOperator<Step> around, Closer closer)
      throws IOException, InterruptedException {
    this.cgroups = cgroups;
    limits = new Limits(settings);
    sandboxes = new Sandboxes(settings.home().state().toRealPath());
    recovery = new Recovery(sandboxes, NodeClock.system());
    ledger = closer.add(recovery.openLedger());
    recovery.rescue(ledger);

    members = new Members(ledger);
    cgroups.follow(members);
    pools = new Pools(sandboxes.state().resolve("pools.json"));
    pools.configure(settings.pools());
    stopper =
        new Stopper(
            ledger, cgroups, settings.get(Setting.KILL_TIMEOUT).duration(), metrics.registry());
    GpuDriver driver = closer.add(GpuWiring.driver(settings, tag));
    closer.add(() -> retireIfIdle(driver));
    gpus = GpuWiring.inventory(driver, ledger, cgroups);
    guards = new Guards(ledger, members, cgroups, sandboxes, stopper);

    images =
        closer.add(ImageStore.open(sandboxes.state().resolve("images"), imageSettings(settings)));
    pulls = closer.add(new ImagePulls(images, ledger));
    long diskBytes = Disk.of(sandboxes.state()).total().bytes();
    // One job's log must not be able to fill a small disk.
    Size logLimit = new Size(Math.min(settings.get(Setting.LOG_LIMIT).bytes(), diskBytes / 8));
    logs = new LogKeeper(ledger, cgroups, sandboxes, logLimit);
    supervisor = supervisor(settings, RuntimeFiles.named(cgroups.name()), logLimit);
    outputs = new OutputStep(sandboxes, logs, cgroups, ledger);
    scrubber = new Scrubber(supervisor, cgroups, images, sandboxes);
    steps = new Steps(StepWiring.steps(settings, this).stream().map(around).toList());
    runner = new StepRunner(ledger, steps, guards::diskWasShortSince, metrics.registry());
    claims = new Claims(ledger, pools, gpus, steps, metrics.registry());
    Resources cpuAndMemory =
        new Resources(
            0,
            1000L * Runtime.getRuntime().availableProcessors(),
            cgroups.allJobs().memory().capacity());
    dependencies = new Dependencies(ledger);
    inventories =
        new Inventories(
            ledger, members, gpus, cpuAndMemory, limits, dependencies::isAwaited, guards::shortage);
    quotas = new Quotas(ledger, Runtime.getRuntime().maxMemory(), diskBytes);
    allocator = new Allocator(ledger, inventories, gpus, claims, quotas, stopper);
    admissions =
        new Admissions(
            ledger,
            steps,
            allocator,
            inventories,
            claims,
            pulls,
            limits,
            dependencies,
            spec -> checkSuits(spec, settings));
    statuses =
        new Statuses(
            settings.nodeName(),
            ledger,
            allocator,
            pulls,
            cgroups,
            settings.find(Setting.SIMULATE_GPUS).isPresent());
  }

  Finding ledgerFinding() {
    return admissions
        .diskTrouble()
        .or(ledger::writeFailure)
        .map(why -> Finding.fault("ledger", why))
        .orElse(
            Finding.fine(
                "ledger",
                recovery.damage().orElse(Words.count(ledger.jobs().size(), "live container"))));
  }

  private void checkSuits(Spec spec, Settings settings) {
    NodeStatus.mismatch(spec, settings.nodeName(), settings.get(Setting.LABELS), gpus.models())
        .ifPresent(why -> {
          throw NO_CAPACITY.because(why);
        });
    cgroups.checkEnforceable(spec);
  }

  private void retireIfIdle(GpuDriver driver) {
    if (ledger.jobs().isEmpty()) {
      driver.retire();
    }
  }

  private static StoreSettings imageSettings(Settings settings) {
    return StoreSettings.withDiskLimit(settings.get(Setting.IMAGE_LIMIT).bytes())
        .with(
            new RegistrySettings(
                Set.copyOf(settings.get(Setting.PLAIN_HTTP_REGISTRIES)),
                settings.get(Setting.REGISTRY_MIRRORS),
                // Never root's own ~/.docker, whose private images are not for everyone.
                settings
                    .find(Setting.REGISTRY_LOGINS)
                    .orElse(settings.file().resolveSibling("docker/config.json")),
                settings.environment()));
  }

  private Supervisor supervisor(Settings settings, RuntimeFiles runtimeFiles, Size logLimit)
      throws IOException, InterruptedException {
    Programs programs =
        new Programs(
            settings.program(Setting.CRUN, "crun"), settings.program(Setting.CONMON, "conmon"));
    Toolbox toolbox =
        new Toolbox(sandboxes.state().resolve("toolbox"), settings.program(Setting.TINI, "tini"));
    return new Supervisor(programs, toolbox, sandboxes, runtimeFiles, members, logLimit);
  }
}
