package dev.berth.cli.job;

import static dev.berth.model.BerthException.Kind.NOT_FOUND;
import static java.util.Objects.requireNonNull;

import dev.berth.cli.client.BaseCommand;
import dev.berth.cli.client.LocalNode;
import dev.berth.cli.client.NodeClient;
import dev.berth.cli.client.RegistryLogin;
import dev.berth.cli.console.Console;
import dev.berth.cli.node.PoolCommand;
import dev.berth.linux.Poll;
import dev.berth.model.BerthException;
import dev.berth.model.PoolStatus;
import dev.berth.model.Spec;
import dev.berth.model.SpecRules;
import dev.berth.model.State;
import dev.berth.model.Status;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code berth run}. */
@Command(
    customSynopsis = "berth run [OPTIONS] -- COMMAND [ARG...]",
    header = "Run a job, stream its output and exit with its status.",
    description = {
      "",
      "The job runs as you. Without an image it has your files, directory, environment and ulimits. It waits its turn if it does not fit yet."
          + " Ctrl-C destroys it, and a second one skips the grace period; a dropped terminal only detaches."
          + " A local node is started if none runs.",
      "",
      "A job that goes to the cluster, by --any, --node, --nodes, --label or --gpu-model, gets only the variables that you name."
          + " Without an image or a pool it starts in your directory, which its node must have too.",
      ""
    },
    footer = {
      "",
      "Docker's and Slurm's options work where Berth can honour them, as --mem, --time, --gres, --ipc=host and -p 8888:8888 do.",
      "",
      "Exit status: the job's own, but never 0 if it was cut short; 124 if it timed out; 128+N for signal N; 125 if Berth could not run it; 126 and 127 as in a shell."
    })
public final class RunCommand extends BaseCommand implements ExitsAsJob, TakesCommand {
  @Mixin JobOptions job = new JobOptions();
  @Mixin QueueOptions queueing = new QueueOptions();
  @Mixin PlacementOptions placement = new PlacementOptions();
  @Mixin Interaction interaction = new Interaction();

  @Option(
      names = {"-d", "--detach"},
      description = "Print the id once the job runs or is queued, and return.")
  boolean detach;

  @Parameters(hidden = true)
  List<String> command = new ArrayList<>();

  @Override
  public Integer call() throws IOException, InterruptedException {
    Spec spec = spec();
    interaction.hintIfNeededBy(spec.command());
    String id = requireNonNull(spec.id());
    NodeClient node = node();
    LocalNode.ensureRunning(node);
    Interrupts.passOnSignals(node, id);
    if (!placement.isLocal(node, spec)) {
      return new FleetRun(node, id)
          .run(
              spec.pool() == null && spec.image() == null ? inCallersDirectory(spec) : spec,
              placement,
              detach);
    }
    Spec local = withInheritance(spec, node);
    NodeClient caller = RegistryLogin.forJob(node, spec.image());
    Interrupts.Stop stop = gently -> destroy(node, id, gently);
    Interrupts.trap(id, stop);
    Status status = launch(caller, local, id);
    if (status.state() == State.QUEUED && spec.node() == null) {
      hintAtRoom(node, id);
    }
    if (detach && !Interrupts.any()) {
      return JobExit.detached(status, false);
    } else if (status.array() != null) {
      return JobExit.of(ArrayProgress.awaitEnd(node, NodeClient.container(id)));
    }
    return JobExit.following(
        node,
        id,
        JobOutput.whole(node, NodeClient.container(id)),
        interaction,
        () -> {
          Console.say("the node restarted in mid-input, so the job might miss some of it");
          Interrupts.interrupt(id, stop);
        });
  }

  /** What the options ask for, with nothing inherited. */
  Spec spec() throws IOException {
    Spec spec = placement.applyTo(queueing.applyTo(job.toSpec(command, interaction)));
    SpecRules.check(spec);
    Environment.checkChoiceOfGpus(spec);
    return spec;
  }

  /**
   * A job on the host's files gets the caller's directory, variables and limits, except where it or
   * its pool sets its own.
   */
  private Spec withInheritance(Spec spec, NodeClient node) throws IOException {
    PoolStatus pool =
        spec.pool() == null ? null : node.get(PoolCommand.path(spec.pool()), PoolStatus.class);
    boolean onHost = (pool == null ? spec.image() : pool.image()) == null;
    Map<String, String> env = new TreeMap<>(onHost ? Caller.variables() : interaction.variables());
    if (pool != null) {
      pool.variables().forEach(env::remove);
    }
    if (onHost && spec.workdir() == null) {
      env.putAll(Caller.pwdVariable(Caller.directory()));
    }
    env.putAll(spec.env());
    Spec job = (onHost ? inCallersDirectory(spec) : spec).toBuilder().env(env).build();
    return onHost && pool == null ? Caller.withLimits(job) : job;
  }

  private static Spec inCallersDirectory(Spec spec) {
    return spec.workdir() != null ? spec : spec.toBuilder().workdir(Caller.directory()).build();
  }

  private static void hintAtRoom(NodeClient node, String id) {
    try {
      String[] others = node.get(NodeClient.container(id) + "/room", String[].class);
      if (others.length > 0) {
        Console.say(
            "this node is busy, but " + others[0] + " has room; --any lets a job run there");
      }
    } catch (IOException | BerthException e) {
      // It is only a hint.
    }
  }

  private Status launch(NodeClient node, Spec spec, String id)
      throws IOException, InterruptedException {
    String path = "/v1/containers" + (detach ? "" : "?attach");
    return new Progress(
            node, NodeClient.container(id), Duration.ofMillis(300), RunCommand::launchProgress)
        .during(() -> node.call("POST", path, spec, Status.class));
  }

  private static Optional<String> launchProgress(Status job) {
    return job.state() == State.LAUNCHING && job.waiting() != null
        ? Optional.of(job.id() + " " + job.waiting())
        : Optional.empty();
  }

  private static void destroy(NodeClient node, String id, boolean gently)
      throws IOException, InterruptedException {
    // The request to launch may not have arrived yet.
    if (!node.acrossRestarts(
        () -> Poll.until(Duration.ofSeconds(30), () -> tryDestroying(node, id, gently)))) {
      Interrupts.exit(JobExit.BERTH_FAILED);
    }
  }

  private static boolean tryDestroying(NodeClient node, String id, boolean gently)
      throws IOException {
    try {
      if (node.call(
                  "DELETE",
                  NodeClient.container(id) + (gently ? "?exact" : "?exact&grace=0s"),
                  null,
                  Status.class)
              .state()
          == State.STUCK) {
        Console.say("leaving " + id + " to the node");
        Interrupts.exit(StopCommand.STUCK);
      }
      return true;
    } catch (BerthException e) {
      if (e.kind() != NOT_FOUND) {
        throw e;
      }
      return false;
    }
  }
}
