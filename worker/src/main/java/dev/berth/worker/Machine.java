package dev.berth.worker;

import dev.berth.cgroup.Cgroups;
import dev.berth.gpu.Allocator;
import dev.berth.gpu.GpuDriver;
import dev.berth.gpu.GpuPool;
import dev.berth.gpu.Spares;
import dev.berth.image.ImageStep;
import dev.berth.image.ImageStore;
import dev.berth.image.StoreSettings;
import dev.berth.ledger.Changes;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.Members;
import dev.berth.linux.Disk;
import dev.berth.linux.Proc;
import dev.berth.model.Finding;
import dev.berth.model.NodeStatus;
import dev.berth.model.Resources;
import dev.berth.model.Size;
import dev.berth.model.Words;
import dev.berth.process.ExitFiles;
import dev.berth.process.LogKeeper;
import dev.berth.process.Programs;
import dev.berth.process.Stopper;
import dev.berth.process.Supervisor;
import dev.berth.process.Toolbox;
import dev.berth.sandbox.Sandboxes;
import dev.berth.step.Step;
import dev.berth.step.StepRunner;
import dev.berth.step.Steps;
import dev.berth.worker.config.Setting;
import dev.berth.worker.config.Settings;
import dev.berth.worker.guard.Guards;
import dev.berth.worker.lifecycle.Admissions;
import dev.berth.worker.lifecycle.Chores;
import dev.berth.worker.lifecycle.Finisher;
import dev.berth.worker.lifecycle.Recovery;
import dev.berth.worker.lifecycle.Statuses;
import dev.berth.worker.pool.Claims;
import dev.berth.worker.pool.Pools;
import dev.berth.worker.report.Logging;
import dev.berth.worker.report.NodeMetrics;
import java.io.IOException;
import java.util.Set;
import java.util.function.UnaryOperator;

/** The half of a node that is on the machine, and needs no Temporal. */
public final class Machine {
  public final Ledger ledger;
  public final Members members;
  public final Pools pools;
  public final Claims claims = new Claims(this);
  public final Cgroups cgroups;
  public final Steps steps;
  public final Stopper stopper;
  public final Sandboxes sandboxes;
  final Recovery recovery;
  public final GpuPool gpus;
  public final Supervisor supervisor;
  public final ImageStore images;
  final ImageStep imageStep;
  final Guards guards;
  public final LogKeeper logs;
  final Chores chores = new Chores();
  public final Allocator allocator;
  final StepRunner runner;
  public final Changes changes;
  public final Admissions admissions;
  final Finisher finisher;
  public final Statuses statuses;
  final NodeMetrics metrics = new NodeMetrics();

  Machine(Settings settings, Cgroups cgroups, String tag, UnaryOperator<Step> around, Closer closer)
      throws IOException, InterruptedException {
    this.cgroups = cgroups;
    sandboxes = new Sandboxes(settings.home().state().toRealPath());
    recovery = new Recovery(sandboxes);
    ledger = closer.add(recovery.openLedger());
    recovery.rescue(ledger);
    Logging.follow(ledger);
    members = new Members(ledger);
    cgroups.follow(members);
    pools = new Pools(sandboxes.state().resolve("pools.json"));
    pools.configure(settings.pools());
    stopper =
        new Stopper(
            ledger, cgroups, settings.get(Setting.KILL_TIMEOUT).duration(), metrics.registry());
    GpuDriver driver = closer.add(GpuWiring.driver(settings, tag));
    closer.add(() -> retireIfIdle(driver));
    gpus = new GpuPool(driver, ledger);
    guards = new Guards(ledger, members, cgroups, sandboxes, stopper);
    allocator =
        new Allocator(
            ledger,
            gpus,
            new Spares(members, gpus, stopper, metrics.registry()),
            claims,
            new Resources(
                0,
                1000L * Runtime.getRuntime().availableProcessors(),
                cgroups.allJobs().memory().capacity()),
            guards::shortage,
            Proc.bootId());
    images =
        closer.add(ImageStore.open(sandboxes.state().resolve("images"), imageSettings(settings)));
    imageStep = new ImageStep(images, cgroups, ledger);
    // One job's log must not be able to fill a small disk.
    Size logLimit =
        new Size(
            Math.min(
                settings.get(Setting.LOG_LIMIT).bytes(),
                Disk.of(sandboxes.state()).total().bytes() / 8));
    logs = new LogKeeper(ledger, cgroups, sandboxes, logLimit);
    supervisor = supervisor(settings, ExitFiles.named(cgroups.name()), logLimit);
    steps = new Steps(StepWiring.steps(settings, this).stream().map(around).toList());
    runner = new StepRunner(ledger, steps, metrics.registry());
    changes = new Changes(ledger);
    admissions =
        new Admissions(
            ledger,
            steps,
            allocator,
            cgroups,
            sandboxes.state(),
            spec ->
                NodeStatus.mismatch(
                    spec, settings.nodeName(), settings.get(Setting.LABELS), gpus.models()),
            claims::enter);
    finisher = new Finisher(ledger, runner, stopper, cgroups);
    statuses =
        new Statuses(
            settings.nodeName(),
            allocator,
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
                recovery.damage().orElse(Words.count(ledger.live().size(), "live container"))));
  }

  private void retireIfIdle(GpuDriver driver) {
    if (ledger.live().isEmpty()) {
      driver.retire();
    }
  }

  private static StoreSettings imageSettings(Settings settings) {
    StoreSettings usual = StoreSettings.withDiskLimit(settings.get(Setting.IMAGE_LIMIT).bytes());
    return new StoreSettings(
        usual.diskLimit(),
        Set.copyOf(settings.get(Setting.PLAIN_HTTP_REGISTRIES)),
        usual.stallTimeout(),
        usual.firstRetryDelay());
  }

  private Supervisor supervisor(Settings settings, ExitFiles exits, Size logLimit)
      throws IOException, InterruptedException {
    Programs programs =
        new Programs(
            settings.program(Setting.CRUN, "crun"), settings.program(Setting.CONMON, "conmon"));
    Toolbox toolbox =
        new Toolbox(sandboxes.state().resolve("toolbox"), settings.program(Setting.TINI, "tini"));
    return new Supervisor(programs, toolbox, sandboxes, exits, members, logLimit);
  }
}
