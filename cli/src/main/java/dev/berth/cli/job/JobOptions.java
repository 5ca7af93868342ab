package dev.berth.cli.job;

import static dev.berth.model.BerthException.Kind.INVALID;
import static dev.berth.model.Words.quote;
import static java.util.Objects.requireNonNullElse;

import dev.berth.model.Documents;
import dev.berth.model.GpuCount;
import dev.berth.model.Ids;
import dev.berth.model.Size;
import dev.berth.model.Span;
import dev.berth.model.Spec;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that describe a job. Each overrides the same field of a spec file. */
public final class JobOptions {
  @Option(
      names = "--image",
      paramLabel = "REF",
      description = "Run in this image, pulled if you do not have it.")
  @Nullable String image;

  @Option(
      names = "--entrypoint",
      paramLabel = "PROGRAM",
      description = "Use this in place of the image's entrypoint; empty for none.")
  @Nullable String entrypoint;

  @Option(names = "--pool", paramLabel = "NAME", description = "Run in a warm member of this pool.")
  @Nullable String pool;

  @Option(
      names = "--gpus",
      paramLabel = "N|all|device=0,2",
      description = "GPUs for the job alone. It can open no others.")
  @Nullable GpuCount gpus;

  @Option(
      names = "--gpu-memory",
      paramLabel = "SIZE",
      description = "A share of one GPU, as in 10G. The job may use no more.")
  @Nullable Size gpuMemory;

  @Option(names = "--cpus", paramLabel = "N", description = "Reserve and limit CPU, as in 1.5.")
  @Nullable Double cpus;

  @Option(
      names = {"-m", "--memory"},
      paramLabel = "SIZE",
      description = "Reserve and limit memory, swap included, as in 512m or 16Gi.")
  @Nullable Size memory;

  @Option(
      names = {"--pids", "--pids-limit"},
      paramLabel = "N",
      description =
          "Limit processes and threads. A fork past the limit fails, and the job goes on.")
  @Nullable Integer pids;

  @Option(
      names = "--shm-size",
      paramLabel = "SIZE",
      description = "The size of /dev/shm (half the machine's memory).")
  @Nullable Size shmSize;

  @Option(
      names = "--cpuset-cpus",
      paramLabel = "LIST",
      description = "Pin to these CPUs, as in 0-3,8, or near-gpus.")
  @Nullable String cpusetCpus;

  @Option(names = "--cpuset-mems", paramLabel = "LIST", description = "Pin to these memory nodes.")
  @Nullable String cpusetMems;

  @Option(
      names = "--ulimit",
      paramLabel = "NAME=SOFT[:HARD]",
      description = "A limit of each process, as in stack=67108864.")
  Map<String, String> ulimits = new TreeMap<>();

  @Option(
      names = "--name",
      paramLabel = "NAME",
      description = "A name to use in place of the id. It is free again once the job is gone.")
  @Nullable String name;

  @Option(
      names = "--id",
      paramLabel = "ID",
      description = "The job's id. Running the same id and options again joins that job.")
  @Nullable String id;

  @Option(
      names = {"-v", "--volume"},
      paramLabel = "SRC:DST[:ro]",
      description = "Mount a host path.")
  List<String> volumes = new ArrayList<>();

  @Option(
      names = {"-e", "--env"},
      paramLabel = "K=V",
      description = "Set a variable.")
  List<String> env = new ArrayList<>();

  @Option(
      names = "--env-file",
      paramLabel = "FILE",
      description = "Set variables from a file of K=V lines.")
  List<Path> envFiles = new ArrayList<>();

  @Option(
      names = "--secret",
      paramLabel = "K=NAME",
      description = "Set a variable to a secret that the node keeps.")
  Map<String, String> secrets = new TreeMap<>();

  @Option(
      names = {"-w", "--workdir"},
      paramLabel = "DIR",
      description = "Start in DIR.")
  @Nullable Path workdir;

  @Option(
      names = {"-u", "--user"},
      paramLabel = "USER[:GROUP]",
      description =
          "Run as another user, which only root may. With an image, anyone may give root, to be root inside it.")
  @Nullable String user;

  @Option(
      names = {"--network", "--net"},
      paramLabel = "host|none",
      description = "The host's network (the default), or only a loopback.")
  Spec.@Nullable Network network;

  @Option(
      names = "--timeout",
      paramLabel = "D",
      description = "Stop the job after this long, as in 1h30m or 1-12:00:00.")
  @Nullable Span timeout;

  @Option(
      names = {"--grace", "--stop-timeout"},
      paramLabel = "D",
      description = "The time from the stop signal to SIGKILL (30s).")
  @Nullable Span grace;

  @Option(
      names = "--stop-signal",
      paramLabel = "SIGNAL",
      description = "The signal that asks the job to stop (TERM).")
  @Nullable String stopSignal;

  @Option(
      names = "--retries",
      paramLabel = "N",
      description = "Try again up to N times if the job fails or times out.")
  @Nullable Integer retries;

  @Option(
      names = "--no-wait",
      description = "Fail at once, and do not queue, if the job does not fit now.")
  boolean noWait;

  @Option(
      names = {"-f", "--file"},
      paramLabel = "SPEC",
      description = "Read the job from a YAML or JSON file. Options override it.")
  @Nullable Path file;

  @Option(
      names = {"--rm", "--init"},
      hidden = true,
      description = "Docker's flags for what Berth always does.")
  boolean always;

  /** The job as the file and the options give it, with nothing inherited. */
  Spec toSpec(List<String> command, Interaction interaction) throws IOException {
    Caller.checkArguments(command);
    Spec base = file == null ? Spec.builder().build() : Documents.read(file, Spec.class);
    base.secrets().forEach(secrets::putIfAbsent);
    base.ulimits().forEach(ulimits::putIfAbsent);
    boolean onHost = image == null && base.image() == null;
    Spec given =
        Spec.builder()
            .id(id == null && base.id() == null ? Ids.random() : id)
            .name(name)
            .command(command)
            .image(image)
            .entrypoint(entrypoint)
            .pool(pool)
            .gpus(gpus)
            .gpuMemory(gpuMemory)
            .cpus(cpus)
            .memory(memory)
            .pids(pids)
            .shmSize(shmSize)
            .cpusetCpus(cpusetCpus)
            .cpusetMems(cpusetMems)
            .ulimits(ulimits)
            .env(variables(base))
            .secrets(secrets)
            .user(user)
            .workdir(
                workdir == null ? null : (onHost ? Caller.resolve(workdir) : workdir).toString())
            .volumes(
                Stream.concat(base.volumes().stream(), volumes.stream().map(JobOptions::volume))
                    .toList())
            .network(network)
            .timeout(timeout)
            .grace(grace)
            .stopSignal(stopSignal)
            .retries(retries)
            .stdin(interaction.interactive ? true : null)
            .terminal(interaction.terminal())
            .mayWait(noWait ? false : null)
            .build();
    return base.toBuilder().overriddenBy(given).build();
  }

  private Map<String, String> variables(Spec base) {
    Map<String, String> variables = new TreeMap<>(base.env());
    envFiles.forEach(envFile -> variables.putAll(Documents.parse(envFile, EnvFile::parse)));
    env.forEach(assignment -> Environment.put(variables, assignment));
    return variables;
  }

  static Spec.Volume volume(String text) {
    // Docker's other options are for SELinux and for macOS, and change nothing here.
    String option = "(?:r[ow]|[zZ]|cached|delegated|consistent)";
    String options = option + "(?:," + option + ")*";
    Matcher parts =
        Pattern.compile("([^:]+)(?::(?!" + options + "$)([^:]+))?(?::(" + options + "))?")
            .matcher(text);
    if (!parts.matches()) {
      throw INVALID.because(
          "-v: " + quote(text) + " is not SOURCE:TARGET, or that with :ro or :rw");
    }
    String source = Caller.resolve(Path.of(parts.group(1))).toString();
    return new Spec.Volume(
        source,
        requireNonNullElse(parts.group(2), source),
        List.of(requireNonNullElse(parts.group(3), "").split(",", -1)).contains("ro"));
  }
}
