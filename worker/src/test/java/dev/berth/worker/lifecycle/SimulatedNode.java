package dev.berth.worker.lifecycle;

import dev.berth.activity.Destroys;
import dev.berth.activity.Sagas;
import dev.berth.gpu.Gpu;
import dev.berth.gpu.GpuDriver;
import dev.berth.gpu.GpuInventory;
import dev.berth.image.ImagePulls;
import dev.berth.ledger.Admission;
import dev.berth.ledger.Attempt;
import dev.berth.ledger.Callers;
import dev.berth.ledger.Edits;
import dev.berth.ledger.Job;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.LedgerFile;
import dev.berth.ledger.Members;
import dev.berth.ledger.Moment;
import dev.berth.ledger.Terms;
import dev.berth.ledger.UsageEntry;
import dev.berth.linux.Identity;
import dev.berth.model.Json;
import dev.berth.model.Outcome;
import dev.berth.model.Outcome.Reason;
import dev.berth.model.Resources;
import dev.berth.model.Spec;
import dev.berth.model.StepStatus;
import dev.berth.process.Stopper;
import dev.berth.step.ProcessTree;
import dev.berth.step.ProcessTrees;
import dev.berth.step.StepRunner;
import dev.berth.step.Steps;
import dev.berth.worker.access.Limits;
import dev.berth.worker.config.Settings;
import dev.berth.worker.pool.Claims;
import dev.berth.worker.pool.Pools;
import dev.berth.worker.schedule.Allocator;
import dev.berth.worker.schedule.Inventories;
import dev.berth.worker.schedule.Quotas;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/** A real ledger, scheduler and reconciler, with a simulated clock, kernel, driver and Temporal. */
final class SimulatedNode implements Sagas, AutoCloseable {
  final List<String> started = new ArrayList<>();
  final Ledger ledger;
  final Allocator allocator;
  final Launches launches;
  boolean temporalIsUp = true;
  boolean workflowsLive = true;
  Moment now = new Moment(Instant.parse("2030-01-01T00:00:00Z"), "boot", Duration.ZERO);

  private final Reconciler reconciler;

  SimulatedNode(Path directory, int gpuCount, long heapBytes)
      throws IOException, InterruptedException {
    ledger = new Ledger(new LedgerFile(directory.resolve("ledger.db"), id -> 0), () -> now);
    MeterRegistry metrics = new SimpleMeterRegistry();
    Members members = new Members(ledger);
    GpuInventory gpus = new GpuInventory(new Driver(gpuCount), ledger, id -> Set.of());
    Steps steps = new Steps(List.of());
    // Every job seems to have processes, and nothing else of the kernel is asked.
    ProcessTrees trees =
        id ->
            (ProcessTree)
                Proxy.newProxyInstance(
                    getClass().getClassLoader(),
                    new Class<?>[] {ProcessTree.class},
                    (self, method, arguments) -> false);
    Stopper stopper = new Stopper(ledger, trees, Duration.ofSeconds(10), metrics);
    StepRunner runner = new StepRunner(ledger, steps, since -> false, metrics);
    Dependencies dependencies = new Dependencies(ledger);
    Inventories inventories =
        new Inventories(
            ledger,
            members,
            gpus,
            new Resources(0, 8000, 1L << 30),
            new Limits(new Settings(Map.of("home", directory.toString()), Map.of())),
            dependencies::isAwaited,
            Optional::empty);
    Quotas quotas = new Quotas(ledger, heapBytes, 1L << 30);
    allocator =
        new Allocator(
            ledger,
            inventories,
            gpus,
            new Claims(ledger, new Pools(directory.resolve("pools.json")), gpus, steps, metrics),
            quotas,
            stopper);
    launches = new Launches(ledger, this, runner, Runnable::run);
    reconciler =
        new Reconciler(
            ledger,
            allocator,
            dependencies,
            new ImagePulls(null, ledger),
            launches,
            new Destroys(ledger, members, this, trees, runner, stopper, metrics, Runnable::run),
            stopper,
            this);
    ledger.setObserver((before, after) -> {
      quotas.track(before, after);
      reconciler.notice(before, after);
      if (before != null && before.active().isPresent() && after.active().isEmpty()) {
        UsageEntry.of(after.latest().orElseThrow()).ifPresent(inventories::charge);
      }
    });
  }

  /** The other arguments are fields of the spec and their values, in turn. */
  Job submit(String id, int uid, Object... fields) {
    Map<Object, Object> given = new HashMap<>();
    for (int i = 0; i < fields.length; i += 2) {
      given.put(fields[i], fields[i + 1]);
    }
    Spec spec = Json.convert(given, Spec.class);
    return submit(id, uid, spec, Terms.of(spec, false));
  }

  Job submit(String id, int uid, Spec spec, Terms terms) {
    Identity user = new Identity(uid, uid, List.of(), 0, "user" + uid, "/");
    return allocator.submit(
        ledger
            .lifecycle()
            .create(
                new Admission(id, spec, id, user, uid, false, now.time()),
                List.of("process"),
                terms,
                Callers.NONE),
        false);
  }

  /** Two rounds: one that gives out room, and one that starts the workflows. */
  void reconcile() throws IOException {
    reconciler.reconcile();
    reconciler.reconcile();
  }

  void pass(Duration time) throws IOException {
    now = now.plus(time);
    reconcile();
  }

  /** What a Launch does. */
  void run(String id) {
    ledger.note(id, attempt -> attempt.withInitPid(1));
    ledger.lifecycle().startCommand(id);
    ledger.lifecycle().endStep(id, "process", StepStatus.Progress.DONE, null);
  }

  /** What an exit and a Destroy do. */
  void end(String id, int exitCode) throws IOException {
    for (String uuid :
        ledger.lifecycle().fence(id, null, new Outcome(Reason.EXITED, exitCode, null)).heldGpus()) {
      ledger.note(id, attempt -> attempt.withAllocation(held -> held.returning(uuid, now)));
    }
    ledger.lifecycle().killed(id, false);
    // As on a real node, there is a round between the return of the GPUs and the end.
    if (temporalIsUp) {
      allocator.schedule();
    }
    ledger.lifecycle().gone(id);
    reconcile();
  }

  List<String> active() {
    return ledger.live().stream().map(Attempt::id).sorted().toList();
  }

  @Override
  public boolean isReachable() {
    return temporalIsUp;
  }

  @Override
  public boolean startLaunch(Attempt attempt) {
    return started.add("launch " + attempt.id());
  }

  @Override
  public String startDestroy(Attempt attempt, String token) {
    started.add("destroy " + attempt.id());
    return "destroy";
  }

  @Override
  public boolean wake(String workflowId) {
    return workflowsLive;
  }

  @Override
  public boolean isAlive(String workflowId, String runId) {
    return workflowsLive;
  }

  @Override
  public boolean isForgotten(String workflowId, String runId) {
    return false;
  }

  @Override
  public void close() {
    ledger.close();
  }

  private record Driver(int count) implements GpuDriver {
    @Override
    public List<Gpu> gpus() {
      return IntStream.range(0, count)
          .mapToObj(
              i -> new Gpu("gpu-" + i, "simulated", true, List.of(), 16L << 30, List.of(), null))
          .toList();
    }

    @Override
    public String absence() {
      return "none are simulated";
    }

    @Override
    public GpuDriver.Answer ask(Gpu gpu) {
      return GpuDriver.Answer.IDLE;
    }

    @Override
    public Edits edits(List<Gpu> granted, Spec spec) {
      return Edits.of(List.of());
    }
  }
}
