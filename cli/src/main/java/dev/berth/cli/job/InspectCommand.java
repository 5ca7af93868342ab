package dev.berth.cli.job;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.berth.cli.client.NodeClient;
import dev.berth.cli.client.NodeOption;
import dev.berth.cli.client.ReportCommand;
import dev.berth.cli.console.Table;
import dev.berth.model.Size;
import dev.berth.model.Span;
import dev.berth.model.State;
import dev.berth.model.Status;
import dev.berth.model.Survivor;
import dev.berth.model.Usage;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Objects;
import java.util.TimeZone;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code berth inspect}. */
@Command(header = "Show a job in full: outcome, usage, steps and survivors.")
public final class InspectCommand extends ReportCommand {
  @Mixin NodeOption where = new NodeOption();

  @Parameters(paramLabel = "ID", description = "The job.")
  String id = "";

  static String shellWords(List<String> command) {
    return command.stream()
        .map(
            word -> word.matches("[\\w@%+=:,./-]+") ? word : "'" + word.replace("'", "'\\''") + "'")
        .collect(joining(" "));
  }

  @Override
  public Integer call() throws IOException, InterruptedException {
    NodeClient node = node();
    Status job = where.request(node, id, path -> node.get(path, Status.class));
    report(job, () -> fields(job) + attempts(job) + "\n\n" + steps(job) + stuck(job));
    return 0;
  }

  private static Table fields(Status job) {
    Usage usage = job.usage();
    return new Table()
        .field("Id", job.id())
        .field("Name", job.name())
        .field("Node", job.node())
        .field("User", job.user())
        .field("Pool", job.pool() == null ? null : job.pool().name())
        .field("Member", job.pool() == null ? null : job.pool().member())
        .field("Command", shellWords(job.command()))
        .field("State", job.state() + (job.waiting() == null ? "" : ": it " + job.waiting()))
        .field("Outcome", job.outcome() == null ? null : job.outcome().summary())
        .field("Stopped by", job.stoppedBy())
        .field("Attempt", job.attempt() == 1 ? null : job.attempt())
        .field("Pid", job.pid())
        .field(
            "GPUs",
            job.gpus().isEmpty()
                ? null
                : String.join(", ", job.gpus()) + (job.simulatedGpus() ? " (simulated)" : ""))
        .field("Created", time(job.createdAt()))
        .field("Started", time(job.startedAt()))
        .field("Gone", time(job.goneAt()))
        .field("CPU time", usage.cpuSeconds() == null ? null : seconds(usage.cpuSeconds()))
        .field(
            "Peak memory",
            usage.peakMemoryBytes() == null ? null : new Size(usage.peakMemoryBytes()).rounded())
        .field(
            "Peak GPU memory",
            usage.peakGpuMemoryBytes() == null
                ? null
                : new Size(usage.peakGpuMemoryBytes()).rounded())
        .field(
            "GPU utilization",
            usage.gpuUtilizationPercent() == null
                ? null
                : Math.round(usage.gpuUtilizationPercent()) + "% on average")
        .field("GPU time", job.gpus().isEmpty() ? null : seconds(usage.gpuSeconds()));
  }

  private static String attempts(Status job) {
    Table table = new Table().row("ATTEMPT", "STARTED", "GONE", "OUTCOME");
    job.earlierAttempts()
        .forEach(
            attempt ->
                table.row(
                    attempt.attempt(),
                    cell(attempt.startedAt()),
                    cell(attempt.goneAt()),
                    attempt.outcome().summary()));
    table.row(
        job.attempt(),
        cell(job.startedAt()),
        cell(job.goneAt()),
        job.outcome() == null ? job.state() : job.outcome().summary());
    return job.earlierAttempts().isEmpty() ? "" : "\n\n" + table;
  }

  private static String cell(@Nullable Instant instant) {
    return Objects.toString(time(instant), "");
  }

  private static Table steps(Status job) {
    Table table = new Table().row("STEP", "PHASE", "STATUS", "ATTEMPTS", "ERROR");
    job.steps()
        .forEach(
            step ->
                table.row(
                    step.name(),
                    step.phase(),
                    step.status(),
                    step.attempts(),
                    requireNonNullElse(step.error(), "")));
    return table;
  }

  private static String stuck(Status job) {
    if (job.state() != State.STUCK) {
      return "";
    }
    StringBuilder text = new StringBuilder("\n\n" + String.join("\n  ", job.stuckReport()));
    for (Survivor survivor : job.survivors()) {
      text.append("\n\nKernel stack of thread ").append(survivor.thread()).append(':');
      survivor.stack().forEach(frame -> text.append("\n  ").append(frame));
    }
    return text.toString();
  }

  private static @Nullable OffsetDateTime time(@Nullable Instant instant) {
    if (instant == null) {
      return null;
    }
    // For a ZoneId, Java would first open every jar to look for time zones.
    int offset = TimeZone.getDefault().getOffset(instant.toEpochMilli()) / 1000;
    return instant.truncatedTo(ChronoUnit.SECONDS).atOffset(ZoneOffset.ofTotalSeconds(offset));
  }

  private static Span seconds(double seconds) {
    return new Span(Duration.ofMillis(Math.round(seconds * 1000)));
  }
}
