package dev.berth.cli.batch;

import static dev.berth.model.BerthException.Kind.INVALID;
import static dev.berth.model.Words.quote;
import static java.util.Objects.requireNonNullElse;

import dev.berth.cli.job.Caller;
import dev.berth.model.GpuCount;
import dev.berth.model.Ids;
import dev.berth.model.OutputPaths;
import dev.berth.model.Size;
import dev.berth.model.Spec;
import dev.berth.model.Sweep;
import dev.berth.model.TimeoutSignal;
import java.math.BigInteger;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options of sbatch that Berth honours. Of two that say the same thing, the later one wins. */
final class SbatchOptions {
  /** What a number is given for. */
  private enum Per {
    JOB,
    TASK,
    CPU,
    GPU
  }

  @Option(
      names = {"-J", "--job-name"},
      paramLabel = "NAME",
      description = "The job's name; the script's if not set.")
  @Nullable String name;

  @Option(
      names = {"-t", "--time"},
      paramLabel = "TIME",
      description = "The time limit: minutes, H:M:S or D-H:M:S.")
  String time = "0";

  @Option(
      names = {"-a", "--array"},
      paramLabel = "INDICES",
      description = "A task for each index, as in 0-39%%4.")
  @Nullable String array;

  @Option(
      names = {"-d", "--dependency"},
      paramLabel = "LIST",
      description = "afterok:ID or afterany:ID.")
  String dependency = "";

  @Option(
      names = {"-o", "--output"},
      paramLabel = "FILE",
      description = "Default: slurm-%%j.out.")
  @Nullable String output;

  @Option(
      names = {"-e", "--error"},
      paramLabel = "FILE",
      description = "Default: with the output.")
  @Nullable String error;

  @Option(
      names = "--open-mode",
      paramLabel = "append|truncate",
      description = "How those files are opened.")
  String openMode = "truncate";

  @Option(
      names = {"-D", "--chdir", "--workdir"},
      paramLabel = "DIR",
      description = "The working directory.")
  Path directory = Path.of("");

  @Option(
      names = "--export",
      paramLabel = "LIST",
      description = "ALL (the default), NONE, or variables.")
  String export = "ALL";

  @Option(
      names = "--signal",
      paramLabel = "[B:]SIGNAL[@S]",
      description = "A signal before the time limit.")
  @Nullable String signal;

  @Option(
      names = {"-H", "--hold"},
      description = "Stay in the queue until released.")
  boolean hold;

  @Option(
      names = {"-N", "--nodes"},
      paramLabel = "1",
      description = "Only one node is supported.")
  String nodes = "1";

  @Option(
      names = {"-w", "--nodelist"},
      paramLabel = "NAME",
      description = "Refuse to run on any other node.")
  @Nullable String node;

  @Option(
      names = {"-n", "--ntasks", "--tasks"},
      paramLabel = "N",
      description = "Multiplies what a task asks for. Above 1, only for a script with no srun.")
  @Nullable String tasks;

  @Option(
      names = {"--ntasks-per-node", "--tasks-per-node"},
      paramLabel = "N",
      description = "The same, unless --ntasks is given.")
  @Nullable String tasksPerNode;

  private SlurmValues.Gpus gpus = new SlurmValues.Gpus(0, null);
  private Per gpusPer = Per.JOB;
  private @Nullable Integer cpus;
  private Per cpusPer = Per.TASK;
  private @Nullable Size memory;
  private Per memoryPer = Per.JOB;

  // Java lists methods in no fixed order, so the help must be told theirs.
  @Option(order = 1, names = "--gres", paramLabel = "gpu[:MODEL]:N", description = "GPUs.")
  void gres(String text) {
    gpus = SlurmValues.gres(text);
    gpusPer = Per.JOB;
  }

  @Option(
      order = 2,
      names = {"-G", "--gpus", "--gpus-per-node"},
      paramLabel = "[MODEL:]N",
      description = "GPUs.")
  void gpus(String text) {
    gpus = SlurmValues.gpus("--gpus", text);
    gpusPer = Per.JOB;
  }

  @Option(
      order = 3,
      names = "--gpus-per-task",
      paramLabel = "[MODEL:]N",
      description = "GPUs for each task.")
  void gpusPerTask(String text) {
    gpus = SlurmValues.gpus("--gpus-per-task", text);
    gpusPer = Per.TASK;
  }

  @Option(
      order = 4,
      names = {"-c", "--cpus-per-task"},
      paramLabel = "N",
      description = "CPUs for each task.")
  void cpusPerTask(String text) {
    cpus = SlurmValues.count("--cpus-per-task", text);
    cpusPer = Per.TASK;
  }

  @Option(order = 5, names = "--cpus-per-gpu", paramLabel = "N", description = "CPUs for each GPU.")
  void cpusPerGpu(String text) {
    cpus = SlurmValues.count("--cpus-per-gpu", text);
    cpusPer = Per.GPU;
  }

  @Option(
      order = 6,
      names = "--mem",
      paramLabel = "SIZE",
      description = "Memory, in megabytes unless it has a unit.")
  void memory(String text) {
    memory = SlurmValues.memory("--mem", text);
    memoryPer = Per.JOB;
  }

  @Option(
      order = 7,
      names = "--mem-per-cpu",
      paramLabel = "SIZE",
      description = "Memory for each CPU.")
  void memoryPerCpu(String text) {
    memory = SlurmValues.memory("--mem-per-cpu", text);
    memoryPer = Per.CPU;
  }

  @Option(
      order = 8,
      names = "--mem-per-gpu",
      paramLabel = "SIZE",
      description = "Memory for each GPU.")
  void memoryPerGpu(String text) {
    memory = SlurmValues.memory("--mem-per-gpu", text);
    memoryPer = Per.GPU;
  }

  Spec toSpec(Script script, String fileName, List<String> arguments, String host) {
    tasks = tasks == null ? tasksPerNode : tasks;
    int taskCount = tasks == null ? 1 : SlurmValues.count("--ntasks", tasks);
    check(script, taskCount);
    int gpuCount = gpus.count() * (gpusPer == Per.TASK ? taskCount : 1);
    long cpuCount =
        (long) requireNonNullElse(cpus, 1)
            * (cpusPer == Per.GPU ? Math.max(1, gpuCount) : taskCount);
    long memoryTimes =
        memoryPer == Per.CPU ? cpuCount : memoryPer == Per.GPU ? Math.max(1, gpuCount) : 1;
    String jobName = requireNonNullElse(name, fileName);
    String workdir = Caller.resolve(directory).toString();
    UnaryOperator<String> path =
        pattern ->
            OutputPaths.within(
                workdir,
                SlurmValues.fileName(pattern, jobName, System.getProperty("user.name"), host));
    Spec spec =
        Spec.builder()
            .id(Ids.numeric())
            .name(asName(jobName))
            .script(script.text())
            .command(Stream.concat(Stream.of(Spec.SCRIPT_PATH), arguments.stream()).toList())
            .workdir(workdir)
            .node(node)
            .gpus(gpuCount == 0 ? null : new GpuCount(gpuCount))
            .gpuModel(gpuCount == 0 ? null : gpus.model())
            .cpus(cpus == null && taskCount == 1 ? null : (double) cpuCount)
            .memory(
                memory == null
                    ? null
                    : Size.parse(
                        BigInteger.valueOf(memory.bytes())
                            .multiply(BigInteger.valueOf(memoryTimes))
                            .toString()))
            .timeout(SlurmValues.time("--time", time))
            .timeoutSignal(
                signal == null
                    ? null
                    : TimeoutSignal.parse(
                        signal.replaceFirst("^R?(B?)R?:", "$1:").replaceFirst("^:", "")))
            .array(array)
            .after(SlurmValues.dependencies(dependency, "afterok"))
            .afterAny(SlurmValues.dependencies(dependency, "afterany"))
            .hold(hold ? true : null)
            .output(
                path.apply(
                    requireNonNullElse(output, array == null ? "slurm-%j.out" : "slurm-%A_%a.out")))
            .errorOutput(error == null ? null : path.apply(error))
            .appendOutput(openMode.equalsIgnoreCase("append") ? true : null)
            .build();
    return spec.toBuilder().env(variables(spec, jobName, host)).build();
  }

  private void check(Script script, int taskCount) {
    if (!nodes.matches("1(-\\d+)?")) {
      throw INVALID.because(
          "--nodes="
              + quote(nodes)
              + " is not supported; 'berth run --nodes' runs on several nodes");
    } else if (taskCount > 1 && script.startsTasks() != null) {
      throw INVALID.because(
          "--ntasks="
              + taskCount
              + " is not supported with "
              + script.startsTasks()
              + ", which would start that many copies; start them from one task, as torchrun does");
    } else if (!openMode.matches("(?i)append|truncate")) {
      throw INVALID.because("--open-mode: " + quote(openMode) + " is not append or truncate");
    }
  }

  /**
   * The job's variables, with the SLURM_ ones that are the same for every task and attempt. They
   * are fixed now, so a rerun of some tasks sees the original task count.
   */
  private Map<String, String> variables(Spec spec, String jobName, String host) {
    Map<String, String> variables = SlurmValues.exported(export);
    BiConsumer<String, @Nullable Object> set =
        (names, value) -> {
          for (String one : value == null ? new String[0] : names.split(" ", -1)) {
            variables.put("SLURM_" + one, String.valueOf(value));
          }
        };
    set.accept("JOB_NAME", jobName);
    set.accept("JOB_USER", System.getProperty("user.name"));
    set.accept("SUBMIT_DIR", Path.of("").toAbsolutePath());
    set.accept("SUBMIT_HOST JOB_NODELIST NODELIST", host);
    variables.put("SLURMD_NODENAME", host);
    set.accept("NNODES JOB_NUM_NODES", 1);
    set.accept("NODEID PROCID LOCALID", 0);
    set.accept("NTASKS NPROCS NTASKS_PER_NODE", tasks);
    set.accept("CPUS_PER_TASK", cpusPer == Per.TASK ? cpus : null);
    set.accept("CPUS_ON_NODE JOB_CPUS_PER_NODE", spec.cpus() == null ? 1 : spec.cpus().longValue());
    set.accept("GPUS GPUS_ON_NODE GPUS_PER_NODE", spec.gpus() == null ? null : spec.gpus().count());
    set.accept("MEM_PER_NODE", spec.memory() == null ? null : spec.memory().bytes() >> 20);
    if (spec.hasTasks()) {
      BitSet indices = Sweep.indices(spec);
      set.accept("ARRAY_TASK_COUNT", indices.cardinality());
      set.accept("ARRAY_TASK_MIN", indices.nextSetBit(0));
      set.accept("ARRAY_TASK_MAX", indices.length() - 1);
    }
    return variables;
  }

  /** Slurm allows any text. The script still sees its own in SLURM_JOB_NAME. */
  private static @Nullable String asName(String text) {
    String name =
        text.replaceAll("[^\\p{L}\\p{N}_.=,+:@-]", "_").replaceFirst("^[^\\p{L}\\p{N}]+", "");
    return name.isEmpty() ? null : name.replaceFirst("(.{63}).+", "$1");
  }
}
