package dev.berth.worker;

import static dev.berth.model.BerthException.Kind.CONFLICT;
import static dev.berth.model.BerthException.Kind.FORBIDDEN;
import static dev.berth.model.BerthException.Kind.INVALID;
import static dev.berth.model.BerthException.Kind.NOT_FOUND;

import dev.berth.cgroup.Cgroups;
import dev.berth.cgroup.OomRank;
import dev.berth.cgroup.SystemdUnit;
import dev.berth.ledger.Job;
import dev.berth.ledger.Ledger;
import dev.berth.linux.Identity;
import dev.berth.linux.Libc;
import dev.berth.linux.Proc;
import dev.berth.model.BerthException;
import dev.berth.model.Finding;
import dev.berth.model.NodeStatus;
import dev.berth.model.Signals;
import dev.berth.model.Version;
import dev.berth.model.Words;
import dev.berth.process.RuntimeFiles;
import dev.berth.step.Step;
import dev.berth.step.Steps;
import dev.berth.worker.access.Limits;
import dev.berth.worker.access.Peer;
import dev.berth.worker.access.Policy;
import dev.berth.worker.api.ApiServer;
import dev.berth.worker.api.MetricsServer;
import dev.berth.worker.api.NodeEndpoints;
import dev.berth.worker.api.QueueEndpoints;
import dev.berth.worker.api.Routes;
import dev.berth.worker.api.SettingsEndpoint;
import dev.berth.worker.api.UiGate;
import dev.berth.worker.cluster.GatewayClient;
import dev.berth.worker.config.Home;
import dev.berth.worker.config.HomeLock;
import dev.berth.worker.config.Membership;
import dev.berth.worker.config.Setting;
import dev.berth.worker.config.Settings;
import dev.berth.worker.config.Supervision;
import dev.berth.worker.lifecycle.Shutdown;
import dev.berth.worker.report.Prerequisites;
import dev.berth.worker.schedule.Allocator;
import dev.berth.worker.schedule.Maintenance;
import dev.berth.worker.temporal.EmbeddedTemporal;
import dev.berth.worker.temporal.InMemoryTemporal;
import dev.berth.worker.temporal.JoinedTemporal;
import dev.berth.worker.temporal.SiteTemporal;
import dev.berth.worker.temporal.TemporalLink;
import dev.berth.worker.temporal.TemporalService;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Instant;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A running worker. Closing it leaves the jobs running; with none, it leaves nothing. */
public final class Node implements AutoCloseable, NodeEndpoints.Controls {
  private static final Logger log = LoggerFactory.getLogger(Node.class);
  private static final int RLIMIT_MEMLOCK = 8;

  private final Settings settings;
  private final String name;
  private final Closer closer;
  private final Machine machine;
  private final TemporalLink temporal;
  private final Shutdown shutdown;
  private final LifecycleWiring lifecycle;
  private final CompletableFuture<Optional<BerthException>> stopped = new CompletableFuture<>();
  private @Nullable UiGate ui;
  private BooleanSupplier hasNoContainers = () -> true;

  public static Node start(Settings settings) throws IOException, InterruptedException {
    return start(settings, step -> step);
  }

  /** {@code around} may wrap each step, to watch it or to make it fail. */
  public static Node start(Settings settings, UnaryOperator<Step> around)
      throws IOException, InterruptedException {
    if (Libc.geteuid() != 0) {
      throw FORBIDDEN.because("a node needs root, to make cgroups and namespaces");
    }
    for (Finding finding : Prerequisites.check()) {
      if (!finding.ok()) {
        throw INVALID.because(finding.detail());
      }
    }
    Libc.umask(Identity.USUAL_UMASK);
    raiseMemoryLockLimit();
    OomRank.NODE.giveTo(Proc.ownPid());
    Closer closer = new Closer();
    try {
      return new Node(settings, around, closer);
    } catch (IOException | InterruptedException | RuntimeException e) {
      closer.closeAll();
      throw e;
    }
  }

  private Node(Settings settings, UnaryOperator<Step> around, Closer closer)
      throws IOException, InterruptedException {
    this.settings = settings;
    this.closer = closer;
    name = settings.nodeName();
    Home home = settings.home();
    HomeLock lock = closer.add(HomeLock.acquire(home, settings.starter()));
    boolean isNewHome = !Files.exists(home.state().resolve("tag"));
    String tag = lock.secret("tag", 4);
    Cgroups cgroups =
        new Cgroups(
            home.state().resolve("cgroups.json"),
            "berth-" + tag,
            settings.find(Setting.CGROUP_PARENT).orElse(null));
    closer.add(() -> leave(cgroups));
    // First, since an embedded server takes a second to start.
    TemporalService service = closer.add(temporalService(cgroups));
    machine = new Machine(settings, cgroups, tag, around, closer);
    hasNoContainers = machine.ledger.jobs()::isEmpty;
    temporal =
        closer.add(
            new TemporalLink(service, name, failure -> stopped.complete(Optional.of(failure))));
    ClusterWiring cluster = new ClusterWiring(settings, service, temporal);
    cluster.start(isNewHome, machine.chores, closer);
    shutdown = new Shutdown(machine.ledger, machine.inventories, machine.stopper);
    Policy policy = new Policy(settings);
    lifecycle = new LifecycleWiring(settings, machine, temporal);
    GpuWiring gpus = new GpuWiring(settings, machine, temporal);
    FleetWiring fleet =
        new FleetWiring(settings, machine, policy, temporal, this::status, gpus::statuses, closer);
    lifecycle.recoverAndServe(policy, closer);
    if (service instanceof EmbeddedTemporal) {
      ui =
          closer.add(
              new UiGate(
                  EmbeddedTemporal.uiSocket(home),
                  settings.get(Setting.UI_PORT),
                  lock.secret("ui-token", 24)));
    }
    if (settings.find(Setting.METRICS_LISTEN).isPresent()) {
      closer.add(MetricsServer.listen(settings.get(Setting.METRICS_LISTEN), machine.metrics));
    }
    Routes routes = ApiWiring.routes(this, machine, lifecycle, temporal, cluster, policy, shutdown);
    new QueueEndpoints(name, machine.ledger, machine.allocator).addTo(routes);
    new SettingsEndpoint(settings).addTo(routes);
    fleet.addTo(routes);
    cluster.addTo(routes, this::startAnother);
    gpus.serve(policy, routes);
    ApiWiring.addDashboard(routes, policy, closer);
    closer.add(ApiServer.listen(home.apiSocket(), routes, cgroups, policy));
    log.info(
        "node {} is listening on {}, with {}",
        name,
        home.apiSocket(),
        Words.count(
            machine.gpus.size(),
            settings.find(Setting.SIMULATE_GPUS).isPresent() ? "simulated GPU" : "GPU"));
  }

  public Ledger ledger() {
    return machine.ledger;
  }

  public Steps steps() {
    return machine.steps;
  }

  @Override
  public NodeStatus status() {
    Maintenance maintenance = new Maintenance(machine.ledger);
    Allocator.Offer offer = machine.allocator.offer();
    return new NodeStatus(
        name,
        Version.CURRENT,
        Proc.ownPid(),
        settings.nodeAddress(),
        settings.membership().map(Membership::address).orElseGet(temporal::description),
        temporal.isReachable(),
        machine.cgroups.layout(),
        settings.get(Setting.LABELS),
        machine.gpus.models(),
        machine.inventories.capacity(),
        offer.free(),
        offer.evictable(),
        machine.pools.all().stream()
            .map(pool -> lifecycle.pools.status(pool).advertised())
            .toList(),
        machine.ledger.jobs().size(),
        machine.ledger.jobs().stream().mapToInt(Job::queued).sum(),
        maintenance.reason(),
        maintenance.plannedAt(),
        Instant.now());
  }

  @Override
  public String uiAddress(@Nullable String workflow) {
    String namespace = temporal.client().getOptions().getNamespace();
    return ui != null
        ? ui.address(workflow)
        : settings
            .find(Setting.UI_URL)
            .map(url -> url.replaceFirst("/$", "") + UiGate.path(namespace, workflow))
            .orElseThrow(() ->
                NOT_FOUND.because(
                    "this node serves no UI, since its Temporal is "
                        + temporal.description()
                        + (settings.membership().isPresent()
                            ? "; run 'berth ui --temporal' on the cluster's first node"
                            : "; a site's UI goes in the ui-url setting")));
  }

  @Override
  public void stop() {
    stopped.complete(Optional.empty());
  }

  /** Returns when the node is asked to stop, and throws if it cannot go on. */
  public void awaitStop() {
    stopped
        .join()
        .ifPresent(failure -> {
          throw failure;
        });
  }

  /**
   * For SIGTERM, which means a restart unless the whole machine is going down. The worker ends as
   * if it had been killed, which every step is made to survive. Closing its parts one by one would
   * fail the launches that are using them.
   */
  public void terminate() {
    if (stopped.isDone()) {
      close();
      return;
    }
    try {
      if (SystemdUnit.isMachineShuttingDown()) {
        shutdown.beforePowerOff();
      }
      handOver(128 + Signals.TERM);
    } catch (IOException | InterruptedException e) {
      log.warn("cannot stop the jobs", e);
    }
  }

  @Override
  public void checkRestart() throws IOException, InterruptedException {
    if (!Supervision.isPresent(settings.environment())) {
      throw CONFLICT.because(
          "this worker runs in the foreground, so nothing would start another; 'berth down --keep-jobs' stops it");
    }
    var _ = new Limits(settings.readAgain());
  }

  @Override
  public void handOver(int exitStatus) throws IOException {
    end(() -> Runtime.getRuntime().halt(exitStatus));
  }

  /** Makes way for a new worker, even in the foreground, where nothing else would start one. */
  private void startAnother() throws IOException {
    if (Supervision.isPresent(settings.environment())) {
      handOver(Supervision.START_ANOTHER);
    } else {
      end(Supervision::startAnotherInPlace);
    }
  }

  private void end(Runnable exit) throws IOException {
    machine.ledger.holdsAtomically(() -> halt(exit));
  }

  /** Under the ledger's lock, so that nothing is admitted or recorded from here on. */
  private boolean halt(Runnable exit) {
    try {
      machine.ledger.flush();
      if (hasNoContainers.getAsBoolean()) {
        machine.gpus.driver().retire();
        Files.deleteIfExists(settings.home().temporalSocket());
        leave(machine.cgroups);
      }
    } catch (IOException | InterruptedException | RuntimeException e) {
      log.warn("while stopping: {}", e.toString());
    }
    exit.run();
    return true;
  }

  @Override
  public void close() {
    closer.closeAll();
  }

  private TemporalService temporalService(Cgroups cgroups) throws IOException {
    String where = settings.get(Setting.TEMPORAL);
    Home home = settings.home();
    Predicate<Peer> trusted = peer -> peer.uid() == 0 && !peer.isJob(cgroups);
    Optional<Membership> cluster = settings.membership();
    if (where.equals("embedded") || cluster.filter(Membership::first).isPresent()) {
      return new EmbeddedTemporal(
          settings.program(Setting.TEMPORAL_CLI, "temporal"), home, trusted);
    } else if (cluster.isPresent()) {
      return new JoinedTemporal(where, home, GatewayClient.of(home, where)::tunnel, trusted);
    }
    return where.equals("memory")
        ? new InMemoryTemporal()
        : new SiteTemporal(where, settings.environment());
  }

  /** A socket file with no listener tells the CLI that jobs were left with no worker. */
  private void leave(Cgroups cgroups) throws IOException, InterruptedException {
    if (hasNoContainers.getAsBoolean() && cgroups.removeRootsIfUnused()) {
      RuntimeFiles.named(cgroups.name()).removeAll();
      Files.deleteIfExists(settings.home().apiSocket());
    } else if (!Files.exists(settings.home().apiSocket())) {
      Files.setPosixFilePermissions(
          Files.createFile(settings.home().apiSocket()), ApiServer.OPEN_TO_ALL);
    }
  }

  /** Jobs inherit it, and RDMA needs it high. Raising the hard limit may not be allowed. */
  private static void raiseMemoryLockLimit() {
    long[] limit = new long[2];
    if (Libc.setrlimit(RLIMIT_MEMLOCK, new long[] {-1, -1}) != 0
        && Libc.getrlimit(RLIMIT_MEMLOCK, limit) == 0) {
      Libc.setrlimit(RLIMIT_MEMLOCK, new long[] {limit[1], limit[1]});
    }
  }
}
