package dev.berth.cli.job;

import static java.util.Objects.requireNonNullElse;

import dev.berth.cli.client.NodeClient;
import dev.berth.cli.client.NodeOption;
import dev.berth.cli.client.ReportCommand;
import dev.berth.cli.console.Table;
import dev.berth.model.ApiError;
import dev.berth.model.GangStatus;
import dev.berth.model.JobWords;
import dev.berth.model.Location;
import dev.berth.model.Outcome;
import dev.berth.model.RunStatus;
import dev.berth.model.State;
import dev.berth.model.Status;
import dev.berth.model.Survivor;
import dev.berth.model.Times;
import java.io.IOException;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code berth inspect}. */
@Command(header = "Show a job in full: its request, outcome and usage, and whatever went wrong.")
public final class InspectCommand extends ReportCommand {
  private static final int WIDTH = 64;

  @Mixin NodeOption where = new NodeOption();

  @Parameters(paramLabel = "ID", description = "The job.")
  String id = "";

  @Option(names = "--steps", description = "List its steps even if none went wrong.")
  boolean allSteps;

  @Override
  public Integer call() throws IOException, InterruptedException {
    NodeClient node = node();
    Location job = where.locate(node, id);
    if (job.waiting() != null) {
      show(job.waiting());
    } else if (job.run() == null) {
      show(node.get(NodeOption.path(job), Status.class));
    } else {
      show(node, node.get(NodeOption.runPath(job.run()), RunStatus.class));
    }
    return 0;
  }

  private void show(NodeClient node, RunStatus run) throws IOException {
    if (run.members().size() == 1) {
      show(node.get(NodeOption.path(run.members().getFirst()), Status.class));
    } else if (run.members().isEmpty() && run.ending() != null) {
      show(run.ending().orThrow().members().getFirst());
    } else {
      report(run, () -> members(run));
    }
  }

  /** A gang, or an array that is spread over the cluster. */
  private static String members(RunStatus run) {
    Table fields =
        new Table()
            .field("Id", run.id())
            .field(run.hasOpenTasks() ? "Tasks" : "Waiting", run.waiting());
    Table members = new Table().row("RANK", "NODE", "ID", "OUTCOME");
    GangStatus result = run.ending() == null ? null : run.ending().result();
    for (int rank = 0; rank < run.members().size(); rank++) {
      RunStatus.Member member = run.members().get(rank);
      Outcome outcome = result == null ? null : result.members().get(rank).outcome();
      members.row(rank, member.node(), member.id(), outcome == null ? null : outcome.summary());
    }
    ApiError error = run.ending() == null ? null : run.ending().error();
    return fields.field("Error", error == null ? null : error.message())
        + (run.members().isEmpty() ? "" : "\n\n" + members);
  }

  private void show(Status job) throws IOException {
    boolean wentWrong =
        job.state() == State.STUCK || job.steps().stream().anyMatch(step -> step.error() != null);
    boolean showsSteps = (allSteps || wentWrong) && !job.steps().isEmpty();
    report(
        job,
        () ->
            fields(job)
                + request(job)
                + attempts(job)
                + (showsSteps ? "\n\n" + steps(job) : "")
                + stuck(job));
  }

  private static Table fields(Status job) {
    Table table = new Table();
    JobWords.facts(job).forEach(table::field);
    return table;
  }

  private static String request(Status job) {
    Map<String, Object> fields = JobWords.request(job);
    Table table = new Table();
    fields.forEach((name, value) -> {
      boolean isWords = name.equals("env") || name.equals("ulimits");
      List<String> lines = isWords ? wrap(value.toString()) : List.of(value.toString());
      for (int i = 0; i < lines.size(); i++) {
        table.row(i == 0 ? "  " + name : "", lines.get(i));
      }
    });
    return fields.isEmpty() ? "" : "\n\nRequest\n" + table;
  }

  private static List<String> wrap(String words) {
    List<String> lines = new ArrayList<>();
    for (String word : words.split(" ", -1)) {
      boolean fits = !lines.isEmpty() && (lines.getLast() + word).length() < WIDTH;
      lines.add((fits ? lines.removeLast() + " " : "") + word);
    }
    return List.copyOf(lines);
  }

  private static String attempts(Status job) {
    Table table = new Table().row("ATTEMPT", "STARTED", "GONE", "OUTCOME");
    job.earlierAttempts()
        .forEach(attempt ->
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
        .forEach(step ->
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
    return instant == null ? null : Times.local(instant);
  }
}
