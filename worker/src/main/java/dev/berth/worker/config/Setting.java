package dev.berth.worker.config;

import static java.util.stream.Collectors.joining;

import dev.berth.gpu.InfiniBand;
import dev.berth.gpu.SharedDevices;
import dev.berth.gpu.SimulatedGpus;
import dev.berth.gpu.nvml.Xids;
import dev.berth.image.format.Mirror;
import dev.berth.model.Size;
import dev.berth.model.Span;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One setting, which is a flag of {@code berth node}, a variable and a key in the file. */
public record Setting<T>(
    String key, String label, @Nullable String fallback, Function<String, T> parser, String help) {
  private static final List<Setting<?>> ALL = new ArrayList<>();

  public static final Setting<Path> HOME =
      add(
          "home",
          "DIR",
          null,
          Parsers::path,
          "Keep all state and sockets in DIR, not in the system folders.");
  public static final Setting<Path> CONFIG =
      add(
          "config",
          "FILE",
          null,
          Parsers::path,
          "The configuration file; berth.yaml in the home, or else in /etc/berth, if not set.");
  public static final Setting<String> TEMPORAL =
      add(
          "temporal",
          "WHERE",
          "embedded",
          Parsers::temporal,
          "Which Temporal to use: embedded, memory (no history after a restart) or a site's HOST:PORT.");
  public static final Setting<Integer> SIMULATE_GPUS =
      add(
          "simulate-gpus",
          "N",
          null,
          text -> Parsers.number(text, 0, SimulatedGpus.MOST),
          "Offer N simulated GPUs, up to " + SimulatedGpus.MOST + ", in place of real ones.");
  public static final Setting<Path> NVML_LIBRARY =
      add(
          "nvml-library",
          "FILE",
          "libnvidia-ml.so.1",
          text -> text.contains("/") ? Parsers.path(text) : Path.of(text),
          "NVIDIA's management library: a path, or a name for the loader to find.");
  public static final Setting<String> CDI_KIND =
      add(
          "cdi-kind",
          "KIND",
          null,
          text -> text,
          "Offer the CDI devices of this kind, such as amd.com/gpu, as the GPUs.");
  public static final Setting<List<Path>> CDI_DIRS =
      add(
          "cdi-dirs",
          "DIRS",
          "/etc/cdi,/var/run/cdi",
          Parsers::paths,
          "Where CDI specs are; a later directory wins.");
  public static final Setting<InfiniBand.Policy> INFINIBAND =
      add(
          "infiniband",
          "WHO",
          "gpu-jobs",
          InfiniBand.Policy::parse,
          "Which jobs get the InfiniBand devices: gpu-jobs, all or none.");
  public static final Setting<SharedDevices> GPU_DEVICES =
      add(
          "gpu-devices",
          "NODES",
          "",
          text -> new SharedDevices(Parsers.words(text)),
          "More device nodes for jobs with an NVIDIA GPU, such as /dev/gdrdrv or /dev/nvidia-fs*.");
  public static final Setting<List<String>> GPU_IGNORE_PROGRAMS =
      add(
          "gpu-ignore-programs",
          "NAMES",
          "",
          Parsers::words,
          "Programs outside Berth whose use of a GPU does not quarantine it.");
  public static final Setting<List<Long>> DRAIN_XIDS =
      add(
          "drain-xids",
          "XIDS",
          Xids.DEFAULT.stream().map(String::valueOf).collect(joining(",")),
          Parsers::xids,
          "The Xid errors that drain a GPU.");
  public static final Setting<Boolean> GPU_AUTO_REPAIR =
      add(
          "gpu-auto-repair",
          "BOOL",
          "false",
          Parsers::truth,
          "Reset a GPU after a hardware fault, once nothing uses it.");
  public static final Setting<Path> DEV_ROOT =
      add(
          "dev-root",
          "DIR",
          "/dev",
          Parsers::path,
          "Where NVIDIA's and InfiniBand's device nodes are, for a driver that is installed elsewhere.");
  public static final Setting<Path> PROC_ROOT =
      add(
          "proc-root",
          "DIR",
          "/proc",
          Parsers::path,
          "Where NVIDIA's driver lists its device numbers.");
  public static final Setting<Span> KILL_TIMEOUT =
      add(
          "kill-timeout",
          "D",
          "60s",
          Span::parse,
          "How long after the first SIGKILL a destroy counts as stuck, and releases what it can.");
  public static final Setting<String> NODE_NAME =
      add(
          "node-name",
          "NAME",
          null,
          Parsers::name,
          "This node's name, which must be unique in its cluster; the host name if not set.");
  public static final Setting<String> NODE_ADDRESS =
      add(
          "node-address",
          "HOST",
          null,
          text -> text,
          "Where other nodes reach this one, for ssh and a gang's MASTER_ADDR; the host name if not set.");
  public static final Setting<Map<String, String>> LABELS =
      add(
          "labels",
          "K=V,...",
          "",
          Parsers::labels,
          "Up to 32 labels, by which jobs can choose this node.");
  public static final Setting<Span> NODE_TIMEOUT =
      add(
          "node-timeout",
          "D",
          "5m",
          Parsers::tenSecondsOrMore,
          "How long a node may be silent before the cluster gives up its jobs. Give every node the same.");
  public static final Setting<Span> CERTIFICATE_LIFETIME =
      add(
          "certificate-lifetime",
          "D",
          "365d",
          Parsers::tenSecondsOrMore,
          "The lifetime of the certificates that a cluster's first node issues.");
  public static final Setting<InetSocketAddress> METRICS_LISTEN =
      add(
          "metrics-listen",
          "ADDRESS",
          null,
          Parsers::address,
          "Serve /metrics on HOST:PORT; :PORT means every interface.");
  public static final Setting<Integer> UI_PORT =
      add(
          "ui-port",
          "N",
          "8233",
          text -> Parsers.number(text, 0, 65535),
          "The embedded Temporal UI's port on loopback; a free one is used if it is taken.");
  public static final Setting<String> UI_URL =
      add(
          "ui-url",
          "URL",
          null,
          text -> text,
          "The address of a site's Temporal UI, for links to it.");
  public static final Setting<String> GROUP =
      add("group", "GROUP", "berth", text -> text, "The group whose members may run jobs.");
  public static final Setting<Integer> GPUS_PER_USER =
      add(
          "gpus-per-user",
          "N",
          null,
          text -> Parsers.number(text, 0, 999_999),
          "The most GPUs that one user's jobs hold at once, apart from those of low priority. A larger job is refused.");
  public static final Setting<Span> DEFAULT_TIMEOUT =
      add(
          "default-timeout",
          "D",
          null,
          Parsers::timeout,
          "The time limit of a job that gives none; max-timeout if not set.");
  public static final Setting<Span> MAX_TIMEOUT =
      add(
          "max-timeout",
          "D",
          null,
          Parsers::timeout,
          "The longest time limit that a job may have. With it, a grace period may be at most 10 minutes.");
  public static final Setting<List<String>> PRIORITY_USERS =
      add(
          "priority-users",
          "USERS",
          "",
          Parsers::words,
          "Who, beside root, may give a job high priority; @NAME is a group.");
  public static final Setting<Span> IDLE_TIMEOUT =
      add(
          "idle-timeout",
          "D",
          null,
          Parsers::timeout,
          "Warn and then stop a job that has not used its GPUs for this long, if another waits for them.");
  public static final Setting<Boolean> SHARE_ACROSS_USERS =
      add(
          "share-across-users",
          "BOOL",
          "false",
          Parsers::truth,
          "Let jobs of different users have shares of one GPU.");
  public static final Setting<Size> LOG_LIMIT =
      add(
          "log-limit",
          "SIZE",
          "1Gi",
          Parsers::logLimit,
          "The most disk for one job's log, and at most an eighth of the disk. The oldest output goes first.");
  public static final Setting<Span> RETENTION =
      add(
          "retention",
          "D",
          "7d",
          Span::parse,
          "How long the record and logs of a job are kept after it is gone.");
  public static final Setting<Integer> RETENTION_COUNT =
      add(
          "retention-count",
          "N",
          "10000",
          text -> Parsers.number(text, 1, 1_000_000),
          "How many gone jobs are kept. The oldest are forgotten first.");
  public static final Setting<Size> RETENTION_SIZE =
      add(
          "retention-size",
          "SIZE",
          "10Gi",
          Size::parse,
          "The most disk for the logs of all gone jobs, and at most a quarter of the disk.");
  public static final Setting<Size> IMAGE_LIMIT =
      add(
          "image-limit",
          "SIZE",
          "200Gi",
          Size::parse,
          "The most disk for images; those that are longest unused go first.");
  public static final Setting<List<String>> PLAIN_HTTP_REGISTRIES =
      add(
          "plain-http-registries",
          "HOSTS",
          "",
          Parsers::words,
          "Registries, beside those on loopback, that may be reached without TLS.");
  public static final Setting<List<Mirror>> REGISTRY_MIRRORS =
      add(
          "registry-mirrors",
          "MIRRORS",
          "",
          text -> Parsers.words(text).stream().map(Mirror::parse).toList(),
          "Where images are sought first, each as [REGISTRY=]HOST[/PATH]; REGISTRY is docker.io if not given.");
  public static final Setting<Path> REGISTRY_LOGINS =
      add(
          "registry-logins",
          "FILE",
          null,
          Parsers::path,
          "Registry logins that all users' pulls may use; docker/config.json beside berth.yaml if not set.");
  public static final Setting<List<String>> REMOTE_USERS =
      add(
          "remote-users",
          "USERS",
          "nobody",
          Parsers::words,
          "Whom jobs from other nodes and schedulers may run as; @NAME is a group. 'berth cluster init' and 'join' add the node's group to the default.");
  public static final Setting<List<Path>> REMOTE_VOLUMES =
      add(
          "remote-volumes",
          "DIRS",
          "",
          Parsers::paths,
          "The directories from which jobs of other nodes and schedulers may mount volumes.");
  public static final Setting<Path> SECRETS_DIR =
      add(
          "secrets-dir",
          "DIR",
          null,
          Parsers::path,
          "Jobs' secrets, as DIR/USER/NAME; secrets beside berth.yaml if not set.");
  public static final Setting<Boolean> COMPACT_MEMORY =
      add(
          "compact-memory",
          "BOOL",
          "false",
          Parsers::truth,
          "Compact a pinned job's memory nodes when it ends.");
  public static final Setting<String> CGROUP_PARENT =
      add(
          "cgroup-parent",
          "PATH",
          null,
          Parsers::cgroup,
          "The cgroup under which Berth makes its own; a systemd unit or the worker's if not set.");
  public static final Setting<Path> CRUN = program("crun", "crun");
  public static final Setting<Path> CONMON = program("conmon", "conmon");
  public static final Setting<Path> TINI = program("tini", "tini");
  public static final Setting<Path> TEMPORAL_CLI = program("temporal-cli", "temporal");

  public static List<Setting<?>> all() {
    return Collections.unmodifiableList(ALL);
  }

  /** The default, unless there is none or it is an empty list. */
  public Optional<String> shownDefault() {
    return Optional.ofNullable(fallback).filter(value -> !value.isEmpty());
  }

  public String variable() {
    return "BERTH_" + key.toUpperCase(Locale.ROOT).replace('-', '_');
  }

  private static <T> Setting<T> add(
      String key,
      String label,
      @Nullable String fallback,
      Function<String, T> parser,
      String help) {
    Setting<T> setting = new Setting<>(key, label, fallback, parser, help);
    ALL.add(setting);
    return setting;
  }

  private static Setting<Path> program(String key, String name) {
    return add(
        key,
        "FILE",
        null,
        Parsers::path,
        "The " + name + " program; found or installed if not set.");
  }
}
