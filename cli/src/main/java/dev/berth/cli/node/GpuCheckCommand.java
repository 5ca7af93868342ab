package dev.berth.cli.node;

import static dev.berth.model.BerthException.Kind.NO_CAPACITY;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.berth.cli.client.LocalNode;
import dev.berth.cli.client.NodeClient;
import dev.berth.cli.client.ReportCommand;
import dev.berth.cli.console.Console;
import dev.berth.cli.console.Table;
import dev.berth.cli.job.Environment;
import dev.berth.linux.Poll;
import dev.berth.linux.Threads;
import dev.berth.model.BerthException;
import dev.berth.model.Finding;
import dev.berth.model.Frame;
import dev.berth.model.GpuStatus;
import dev.berth.model.GpuStatus.Availability;
import dev.berth.model.Outcome;
import dev.berth.model.State;
import dev.berth.model.Status;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;

/** {@code berth gpus check}. */
@Command(
    name = "check",
    header = "Test Berth against this machine's NVIDIA GPUs.",
    description =
        "%nCompares discovery with nvidia-smi, runs CUDA in a job with a GPU and in one without, and kills"
            + " a job that holds 1 GiB of GPU memory. Needs one free GPU, and starts a node if none runs.%n")
final class GpuCheckCommand extends ReportCommand {
  private static final Duration PATIENCE = Duration.ofMinutes(2);
  private static final long HELD_MEBIBYTES = CudaProbe.HELD_BYTES >> 20;

  private final List<Finding> findings = new ArrayList<>();

  @Override
  public Integer call() throws IOException, InterruptedException {
    NodeClient node = node();
    LocalNode.ensureRunning(node);
    List<GpuStatus> gpus = gpus(node);
    if (gpus.isEmpty() || gpus.get(0).simulated()) {
      throw NO_CAPACITY.because("the node has no real GPU to check; 'berth doctor' says why");
    }
    findings.add(discovery(gpus));
    checkWithoutGpu(node);
    checkWithGpu(node);
    Table table = new Table();
    findings.forEach(
        finding -> table.row(finding.ok() ? "ok" : "FAULT", finding.check(), finding.detail()));
    report(findings, table::toString);
    return findings.stream().allMatch(Finding::ok) ? 0 : 1;
  }

  private static Finding discovery(List<GpuStatus> gpus) throws IOException, InterruptedException {
    List<NvidiaSmi.Row> rows = NvidiaSmi.gpus();
    Set<String> theirs = new TreeSet<>();
    for (String uuid : NvidiaSmi.parents().keySet()) {
      theirs.add(
          rows.stream()
              .filter(row -> row.uuid().equals(uuid))
              .findFirst()
              .map(row -> describe(uuid, row.model(), row.memory()))
              .orElse(uuid));
    }
    Set<String> ours = new TreeSet<>();
    for (GpuStatus gpu : gpus) {
      Long memory = gpu.memoryBytes() == null ? null : gpu.memoryBytes() >> 20;
      ours.add(
          gpu.uuid().startsWith("MIG-") ? gpu.uuid() : describe(gpu.uuid(), gpu.model(), memory));
    }
    return ours.equals(theirs)
        ? Finding.fine(
            "discovery", "agrees with nvidia-smi, driver " + rows.get(0).driver() + ": " + ours)
        : Finding.fault("discovery", "Berth has " + ours + ", and nvidia-smi " + theirs);
  }

  private static String describe(String uuid, String model, @Nullable Long mebibytes) {
    return uuid + " " + model + (mebibytes == null ? "" : " " + mebibytes + "MiB");
  }

  private void checkWithoutGpu(NodeClient node) throws IOException {
    String job = NodeClient.container(launch(node, 0, "look").id());
    Outcome outcome = node.get(job + "/wait", Status.class).outcome();
    String output = output(node, job);
    boolean ran = outcome != null && outcome.succeeded();
    findings.add(new Finding("no GPU", ran && seen(output).isEmpty(), "CUDA says: " + output));
  }

  private void checkWithGpu(NodeClient node) throws IOException, InterruptedException {
    Status status = launch(node, 1, "hold");
    String job = NodeClient.container(status.id());
    String uuid = status.gpus().get(0);
    long held;
    try {
      Poll.until(
          PATIENCE,
          () ->
              output(node, job).contains(CudaProbe.HOLDING)
                  || node.get(job, Status.class).state() != State.RUNNING);
      String output = output(node, job);
      boolean onlyItsOwn = seen(output).equals(List.of(uuid.substring(uuid.indexOf('-') + 1)));
      findings.add(
          new Finding(
              "one GPU",
              onlyItsOwn && output.contains(CudaProbe.HOLDING),
              "granted " + uuid + "; CUDA says: " + output));
      held = usedMebibytes(uuid);
    } finally {
      // Not awaited: the memory is to be read when the GPU turns free, which can be before gone.
      CompletableFuture<?> unused =
          CompletableFuture.runAsync(() -> kill(node, job), Threads.onDemand("kill"));
      Poll.until(PATIENCE, () -> isFree(node, uuid));
    }
    boolean free = isFree(node, uuid);
    long after = usedMebibytes(uuid);
    node.get(job + "/wait", Status.class);
    findings.add(
        new Finding(
            "kill",
            free && held - after >= HELD_MEBIBYTES,
            "nvidia-smi showed "
                + held
                + "MiB in use by the job, and "
                + after
                + "MiB "
                + (free ? "once the GPU was free" : "with the GPU still not free")));
  }

  /** With CUDA_VISIBLE_DEVICES unset, so that only the kernel keeps the job from other GPUs. */
  private static Status launch(NodeClient node, int gpus, String mode) throws IOException {
    List<String> command =
        List.of(
            "env",
            "-u",
            "CUDA_VISIBLE_DEVICES",
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "-XX:-UsePerfData",
            "--enable-native-access=ALL-UNNAMED",
            "-cp",
            System.getProperty("java.class.path"),
            CudaProbe.class.getName(),
            mode);
    Map<String, Object> spec =
        Map.of(
            "command",
            command,
            "gpus",
            gpus,
            "env",
            Environment.inherited(),
            "wait",
            false,
            "timeout",
            "10m");
    return node.call("POST", "/v1/containers", spec, Status.class);
  }

  private static void kill(NodeClient node, String job) {
    try {
      node.call("DELETE", job + "?grace=0s", null, Status.class);
    } catch (IOException e) {
      Console.say("cannot kill the job: " + BerthException.describe(e));
    }
  }

  private static String output(NodeClient node, String job) throws IOException {
    StringBuilder text = new StringBuilder();
    NodeClient.FrameReader reader =
        frame -> {
          if (frame.type() == Frame.Type.STDOUT || frame.type() == Frame.Type.STDERR) {
            text.append(frame.text());
          }
        };
    node.frames("GET", job + "/logs?frames&follow=false", null, reader, Status.class);
    return text.toString().lines().collect(joining("; "));
  }

  private static List<String> seen(String output) {
    return Pattern.compile(CudaProbe.SEES + "([-0-9a-f]+)")
        .matcher(output)
        .results()
        .map(match -> match.group(1))
        .toList();
  }

  private static long usedMebibytes(String uuid) throws IOException, InterruptedException {
    String parent = NvidiaSmi.parents().get(uuid);
    return NvidiaSmi.gpus().stream()
        .filter(row -> row.uuid().equals(parent))
        .mapToLong(row -> requireNonNullElse(row.used(), 0L))
        .sum();
  }

  private static boolean isFree(NodeClient node, String uuid) throws IOException {
    return gpus(node).stream()
        .anyMatch(gpu -> gpu.uuid().equals(uuid) && gpu.state() == Availability.FREE);
  }

  private static List<GpuStatus> gpus(NodeClient node) throws IOException {
    return List.of(node.get("/v1/gpus", GpuStatus[].class));
  }
}
