package dev.berth.testing;

import static dev.berth.testing.Eventually.eventually;
import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.SECONDS;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.berth.linux.Directories;
import dev.berth.linux.Libc;
import dev.berth.model.GpuStatus;
import dev.berth.model.NodeStatus;
import dev.berth.model.Status;
import dev.berth.step.Step;
import dev.berth.worker.Node;
import dev.berth.worker.config.Settings;
import dev.berth.worker.report.Logging;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * A real worker for a test class. Register it as a static extension: after every test it stops what
 * is left and checks the kernel for leaks, and at the end it checks that {@code down} leaves
 * nothing. If that check fails, the class's other tests are skipped: they would only fail slowly.
 */
public final class TestNode
    implements BeforeAllCallback, BeforeEachCallback, AfterEachCallback, AfterAllCallback {
  public static final String NAME = "test";

  private static final String ABANDON =
      """
      for round in 1 2 3 4 5; do
        find /sys/fs/cgroup -path "*/berth-$1/*" -name cgroup.procs -exec cat {} + | xargs -r kill -KILL
        find /sys/fs/cgroup -depth -type d -path "*/berth-$1*" -delete && break
        sleep 0.2
      done
      rm -rf "/run/berth-$1"
      """;

  private final List<String> flags;
  private UnaryOperator<Step> around;
  private Path home;
  private Path launcher;
  private Map<String, String> extraVariables = Map.of();
  private String configuration;
  private SmallHost host;
  private boolean mayLag;
  private String brokenBy;
  private Api api;
  private Shell worker;
  private Node inProcess;
  private Set<String> cgroupsBefore;
  private Set<String> processesBefore;
  private List<String> mountsBefore;

  /** Flags of {@code berth node}, each as {@code --key=value}. */
  public TestNode(String... flags) {
    this.flags = List.of(flags);
  }

  /** Runs the worker in the test's JVM, with each step wrapped. */
  public TestNode inProcess(UnaryOperator<Step> around) {
    this.around = around;
    return this;
  }

  /** Uses a home that the test has prepared. */
  public TestNode in(Path home) {
    this.home = home;
    return this;
  }

  /** Runs the worker, and so its jobs, within a small host's limits and on its disk. */
  public TestNode on(SmallHost host) {
    this.host = host;
    return this;
  }

  /**
   * For the commands and workers that follow: another build of Berth, or null, and more variables.
   */
  public TestNode using(Path installation, Map<String, String> variables) {
    launcher = installation == null ? null : installation.resolve("bin/berth");
    extraVariables = variables;
    return this;
  }

  /** Gives the worker a configuration file. */
  public TestNode configured(String yaml) {
    configuration = yaml;
    return this;
  }

  /** Whether the test may so overload Temporal that the worker cleans up without waiting for it. */
  public TestNode mayLag(boolean mayLag) {
    this.mayLag = mayLag;
    return this;
  }

  public Api api() {
    return api;
  }

  public Path home() {
    return home;
  }

  /** The parts of an in-process worker. */
  public Node parts() {
    return inProcess;
  }

  public String log() throws IOException {
    return worker == null ? "" : worker.err();
  }

  /** Notes the state of the host, and starts the first worker. */
  public TestNode open() throws Exception {
    home = home == null ? Host.newDirectory() : home;
    if (host != null) {
      host.open(home);
    }
    api = new Api(home.resolve("berth.sock"));
    if (configuration != null) {
      Files.writeString(home.resolve("berth.yaml"), configuration);
    }
    Host.berth();
    cgroupsBefore = Host.cgroups();
    processesBefore = Host.processes();
    mountsBefore = Host.mounts();
    start();
    return this;
  }

  /** Starts a worker, and waits until it and its Temporal answer. */
  public void start() throws Exception {
    startWithoutWaitingForTemporal();
    eventually(
        Duration.ofMinutes(2),
        () -> assertThat(hasDied() || api.node().temporalReachable()).as(log()).isTrue());
    assertThat(hasDied()).as(log()).isFalse();
  }

  public void startWithoutWaitingForTemporal() throws Exception {
    if (around != null) {
      Logging.toFile(home.resolve("node.log"));
      Map<String, String> given =
          flags.stream()
              .map(flag -> flag.substring(2).split("=", 2))
              .collect(toMap(flag -> flag[0], flag -> flag[1]));
      inProcess = Node.start(new Settings(given, environment()), around);
      return;
    }
    worker =
        Shell.start(
            command(
                host == null ? List.of() : host.entering(),
                Stream.concat(Stream.of("node"), flags.stream()).toArray(String[]::new)));
    eventually(
        Duration.ofMinutes(2),
        () -> assertThat(!worker.process.isAlive() || api.node().pid() > 0).isTrue());
    assertThat(worker.process.isAlive()).as(log()).isTrue();
  }

  /** Starts a worker as if the machine had restarted. The jobs' processes must have been ended. */
  public void startAfterReboot() throws Exception {
    eventually(() -> Shell.sh("find /sys/fs/cgroup -depth -type d -path '*/berth-*' -delete"));
    String bootId = "/proc/sys/kernel/random/boot_id";
    Path next = Files.writeString(Host.newDirectory().resolve("id"), UUID.randomUUID().toString());
    Shell.sh("mount --bind $1 $2", next, bootId);
    try {
      start();
    } finally {
      Shell.sh("umount $1", bootId);
    }
  }

  public void killWorker() throws InterruptedException {
    worker.process.destroyForcibly().waitFor();
  }

  /** Sends SIGTERM, as a restart or an upgrade does, and waits for the worker's end. */
  public void terminateWorker() throws InterruptedException {
    worker.process.destroy();
    assertThat(worker.process.waitFor(30, SECONDS)).as("the worker ends").isTrue();
  }

  public SmallHost host() {
    return host;
  }

  public Shell worker() {
    return worker;
  }

  public Optional<ProcessHandle> temporalProcess() {
    ProcessHandle parent = inProcess == null ? worker.process.toHandle() : ProcessHandle.current();
    return parent
        .children()
        .filter(child -> child.info().command().orElse("").endsWith("/temporal"))
        .findFirst();
  }

  /** The command line against this node, run in the scratch directory. */
  public ProcessBuilder command(List<String> prefix, String... arguments) throws Exception {
    List<String> words = new ArrayList<>(prefix);
    words.add(requireNonNullElse(launcher, Host.berth()).toString());
    words.addAll(List.of(arguments));
    ProcessBuilder builder = new ProcessBuilder(words).directory(Host.scratch().toFile());
    builder.environment().putAll(environment());
    return builder;
  }

  public Shell startCli(String... arguments) throws Exception {
    return Shell.start(command(List.of(), arguments));
  }

  public Shell.Result cli(String... arguments) throws Exception {
    return startCli(arguments).finish();
  }

  public Shell.Result cliAs(List<String> user, String... arguments) throws Exception {
    return Shell.start(command(user, arguments)).finish();
  }

  /** The stock Temporal CLI, against the embedded server. */
  public Shell.Result temporal(String... arguments) throws Exception {
    List<String> words =
        new ArrayList<>(
            List.of(
                Host.tool("temporal").toString(),
                "--address",
                "unix://" + home.resolve("temporal.sock")));
    words.addAll(List.of(arguments));
    return Shell.run(words.toArray(String[]::new));
  }

  /** Asks the kernel: no container has left a process, cgroup, mount, file or open GPU. */
  public void assertNothingLeaked() throws Exception {
    assertThat(api.live()).as("containers").isEmpty();
    Set<String> own = new HashSet<>(processesBefore);
    own.add(api.node().pid() + " java");
    eventually(
        Duration.ofSeconds(5),
        () -> {
          // Of the worker's children, only Temporal and the GPU driver's helper may stay.
          Set<String> helpers =
              ProcessHandle.of(api.node().pid())
                  .orElseThrow()
                  .children()
                  .flatMap(child -> Stream.of(child.pid() + " temporal", child.pid() + " java"))
                  .collect(toSet());
          assertThat(Host.processes())
              .as("processes")
              .allMatch(process -> own.contains(process) || helpers.contains(process));
        });
    assertThat(Host.cgroups())
        .as("cgroups")
        .allMatch(path -> cgroupsBefore.contains(path) || path.matches(".*/(berth-\\w+|init)"));
    assertThat(Host.mounts()).as("mounts").isEqualTo(mountsBefore);
    assertThat(Directories.list(home.resolve("state/sandboxes"))).as("sandboxes").isEmpty();
    assertThat(Shell.sh("find /run -mindepth 2 -maxdepth 2 -regex '/run/berth-[0-9a-f]+/.*'"))
        .as("exit files")
        .isEmpty();
    for (GpuStatus gpu : api.gpus()) {
      assertThat(gpu.owner()).as("the owner of %s", gpu.uuid()).isNull();
      if (gpu.simulated()) {
        // The node's own look at a free GPU can collide with this one.
        eventually(
            Duration.ofSeconds(1),
            () -> Libc.close(Libc.open(gpu.devices().get(0), Libc.O_RDONLY | Libc.O_EXCL)));
      }
    }
  }

  /** Stops the node, and checks that the host is as it was. */
  public void close() throws Exception {
    if (inProcess != null) {
      inProcess.close();
    } else {
      api.send("DELETE", "/v1/node?force", null).as(NodeStatus.class);
      assertThat(worker.finish().status()).as(log()).isZero();
    }
    eventually(
        Duration.ofSeconds(5), () -> assertThat(Host.processes()).isSubsetOf(processesBefore));
    if (host != null) {
      host.close();
    }
    assertThat(Host.cgroups()).isSubsetOf(cgroupsBefore);
  }

  @Override
  public void beforeAll(ExtensionContext context) throws Exception {
    open();
  }

  @Override
  public void afterEach(ExtensionContext context) throws Exception {
    if (context.getExecutionException().isPresent()) {
      List<String> lines = log().lines().toList();
      System.err.println(
          "The end of the worker's log:\n"
              + String.join("\n", lines.subList(Math.max(0, lines.size() - 30), lines.size())));
    }
    brokenBy = context.getDisplayName();
    assertThat(hasDied()).as("the worker has died").isFalse();
    for (Status left : api.live()) {
      api.stop(left.id(), "0s");
    }
    assertNothingLeaked();
    if (!mayLag) {
      assertThat(api.get("/metrics").body())
          .as("a Destroy that does not work is not made up for")
          .contains("berth_cleanups_without_temporal_total{temporal=\"answering\"} 0.0");
    }
    brokenBy = null;
  }

  @Override
  public void beforeEach(ExtensionContext context) {
    assumeTrue(brokenBy == null, "the node has been broken since " + brokenBy);
  }

  @Override
  public void afterAll(ExtensionContext context) throws Exception {
    if (api == null) {
      // It was never opened: an earlier extension lacked a tool, and the class is skipped.
      return;
    }
    if (brokenBy == null && !hasDied()) {
      close();
    } else {
      abandon();
    }
  }

  /** Ends all that a broken node has, so that the next class starts from a clean host. */
  private void abandon() throws Exception {
    if (inProcess != null) {
      inProcess.close();
    } else if (worker != null) {
      killWorker();
    }
    Shell.run("sh", "-c", ABANDON, "sh", Files.readString(home.resolve("state/tag")).strip());
  }

  private boolean hasDied() {
    return worker != null && !worker.process.isAlive();
  }

  private Map<String, String> environment() throws IOException {
    Map<String, String> variables = new HashMap<>(System.getenv());
    variables.putAll(extraVariables);
    variables.put("BERTH_HOME", home.toString());
    variables.put("BERTH_NODE_NAME", NAME);

    for (String tool : List.of("crun", "conmon", "tini")) {
      variables.put("BERTH_" + tool.toUpperCase(Locale.ROOT), Host.tool(tool).toString());
    }
    variables.put("BERTH_TEMPORAL_CLI", Host.tool("temporal").toString());
    return variables;
  }
}
