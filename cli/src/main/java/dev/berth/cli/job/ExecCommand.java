package dev.berth.cli.job;

import static dev.berth.model.BerthException.Kind.CONFLICT;
import static dev.berth.model.BerthException.Kind.INVALID;
import static dev.berth.model.Words.quote;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.cli.client.BaseCommand;
import dev.berth.cli.client.NodeClient;
import dev.berth.cli.client.NodeOption;
import dev.berth.model.BerthException;
import dev.berth.model.ExecRequest;
import dev.berth.model.Frame;
import dev.berth.model.Location;
import dev.berth.model.RunStatus;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code berth exec}. */
@Command(
    customSynopsis = "berth exec [-it] [OPTIONS] ID -- COMMAND [ARG...]",
    header = "Run a command inside a running job.",
    description =
        "%nIt runs as the job's user, under the job's limits, and dies with the job. A job on another node is reached through your own ssh.%n")
public final class ExecCommand extends BaseCommand implements ExitsAsJob, TakesCommand {
  @Mixin Interaction interaction = new Interaction();
  @Mixin NodeOption where = new NodeOption();

  @Option(
      names = {"-e", "--env"},
      paramLabel = "K=V",
      description = "Set a variable.")
  List<String> env = new ArrayList<>();

  @Option(
      names = {"-w", "--workdir"},
      paramLabel = "DIR",
      description = "Start in DIR, not where the job did.")
  @Nullable String workdir;

  @Parameters(hidden = true)
  List<String> words = new ArrayList<>();

  private final CallersOutput streams = new CallersOutput();

  @Override
  public Integer call() throws IOException, InterruptedException {
    if (words.isEmpty()) {
      throw INVALID.because("say which job, and what to run in it");
    }
    Caller.checkArguments(words);
    List<String> command =
        words.subList(words.size() > 1 && words.get(1).equals("--") ? 2 : 1, words.size());
    Map<String, String> variables = new TreeMap<>(interaction.variables());
    env.forEach(assignment -> Environment.put(variables, assignment));
    if (variables.containsKey(Environment.CUDA_MASK)) {
      throw INVALID.because(
          "the node sets %1$s; to choose among the job's GPUs, run 'env %1$s=N COMMAND'"
              .formatted(Environment.CUDA_MASK));
    }
    NodeClient node = node();
    Location job = where.locate(node, words.getFirst());
    if (!job.here()) {
      RunStatus.Member far = container(node, job);
      return Ssh.run(node, far, "exec", interaction, argumentsFor(far, command));
    }
    ExecRequest request = new ExecRequest(command, variables, workdir, interaction.terminal());
    try (var _ = interaction) {
      int status =
          node.patiently(() ->
              node.frames(
                  "POST",
                  NodeOption.path(job) + "/exec",
                  request,
                  frame -> show(node, frame),
                  Integer.class));
      return status == 0 && streams.hasFailed() ? JobExit.BERTH_FAILED : status;
    } catch (CallersOutput.ReaderGoneException e) {
      return JobExit.BROKEN_PIPE;
    }
  }

  private static RunStatus.Member container(NodeClient node, Location job) throws IOException {
    if (job.run() == null) {
      return new RunStatus.Member(requireNonNull(job.node()), job.id());
    }
    RunStatus run = node.get(NodeOption.runPath(job.run()), RunStatus.class);
    if (run.ending() != null) {
      throw CONFLICT.because(run.id() + " is gone, not running");
    } else if (run.hasOpenTasks()) {
      throw INVALID.because(run.id() + " is an array; name one of its tasks");
    } else if (run.members().isEmpty()) {
      throw CONFLICT.because(
          run.id()
              + " has no node yet: it "
              + requireNonNullElse(run.waiting(), "is being placed"));
    } else if (run.members().size() > 1) {
      throw INVALID.because(
          run.id()
              + " is a gang; name one of "
              + run.members().stream().map(RunStatus.Member::id).collect(joining(", ")));
    }
    return run.members().getFirst();
  }

  private List<String> argumentsFor(RunStatus.Member job, List<String> command) {
    List<String> arguments = new ArrayList<>();
    for (String assignment : env) {
      if (!assignment.contains("=")) {
        throw INVALID.because(
            "-e "
                + quote(assignment)
                + " would show its value on ssh's command line; give NAME=VALUE if that is safe");
      }
      arguments.add("--env=" + assignment);
    }
    if (workdir != null) {
      arguments.add("--workdir=" + workdir);
    }
    arguments.addAll(List.of(job.id(), "--"));
    arguments.addAll(command);
    return arguments;
  }

  private void show(NodeClient node, Frame frame) throws IOException {
    if (frame.type() != Frame.Type.SESSION) {
      streams.write(frame);
      return;
    }
    String session = "/v1/execs/" + frame.text();
    interaction.connect(node, session, () -> {});
    try {
      if (!interaction.interactive && !interaction.tty) {
        node.call("POST", session + "/input?end", null, JsonNode.class);
      }
    } catch (BerthException endedAlready) {
      // Then it needs no telling.
    }
  }
}
