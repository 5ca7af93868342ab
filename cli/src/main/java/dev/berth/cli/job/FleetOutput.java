package dev.berth.cli.job;

import static java.util.Comparator.comparingInt;

import dev.berth.cli.client.NodeClient;
import dev.berth.cli.client.NodeOption;
import dev.berth.cli.console.Console;
import dev.berth.linux.Threads;
import dev.berth.model.BerthException;
import dev.berth.model.GangStatus;
import dev.berth.model.RunStatus;
import dev.berth.model.Status;
import dev.berth.model.Survey;
import dev.berth.model.TaskId;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/** Copies the output of a job, a gang or an array of the cluster, from whichever nodes have it. */
final class FleetOutput {
  private final NodeClient node;
  private final String id;
  private final String options;
  private final FleetWatch watch;
  private final Set<RunStatus.Member> copiedTasks = new HashSet<>();

  private volatile boolean lostOutput;

  /** {@code options} has further parameters of the requests for logs. */
  FleetOutput(NodeClient node, String id, String options) {
    this.node = node;
    this.id = id;
    this.options = options;
    watch = new FleetWatch(node, id);
  }

  /** For {@code logs}. Returns whether it had all that there is. */
  boolean print(boolean follow) throws IOException, InterruptedException {
    if (follow) {
      follow(true);
      return !lostOutput;
    }
    RunStatus run = node.get(NodeOption.runPath(id), RunStatus.class);
    if (isArray(run)) {
      copyTasks(false);
    }
    for (int rank = 0; rank < run.members().size(); rank++) {
      copy(run.members(), rank, false, false);
    }
    return !lostOutput;
  }

  /** For {@code run} and {@code attach}, which show only the progress of an array. */
  int followToExit() throws IOException, InterruptedException {
    follow(false);
    return JobExit.of(watch.awaitEnd(), lostOutput);
  }

  /** A job whose node is lost may get another, and is followed there. */
  private void follow(boolean forLogs) throws IOException, InterruptedException {
    List<RunStatus.Member> followed = List.of();
    for (RunStatus run = watch.now(); ; run = watch.after(run)) {
      if (isArray(run) && !forLogs) {
        return;
      } else if (isArray(run)) {
        copyTasks(true);
      } else if (!run.members().isEmpty() && !run.members().equals(followed)) {
        if (!followed.isEmpty()) {
          Console.say(id + " starts again on " + run.members().getFirst().node());
        }
        followed = run.members();
        lostOutput = false;
        followAll(followed, !forLogs);
      }
      if (run.ending() != null) {
        return;
      }
    }
  }

  private void followAll(List<RunStatus.Member> members, boolean wantsAll)
      throws InterruptedException {
    List<Thread> copiers =
        IntStream.range(0, members.size())
            .mapToObj(rank ->
                Threads.named("output").newThread(() -> copy(members, rank, true, wantsAll)))
            .toList();
    copiers.forEach(Thread::start);
    for (Thread copier : copiers) {
      copier.join();
    }
  }

  /** Those that have begun, by index. */
  private void copyTasks(boolean follow) throws IOException {
    Survey<Status> tasks =
        node.survey(
            "/v1/cluster/containers" + NodeClient.query("all", true, "array", id), Status.class);
    for (Survey.Missing part : tasks.missing()) {
      lostOutput = true;
      Console.say(part.message());
    }
    tasks.items().stream()
        .filter(task -> task.taskOf() != null)
        .sorted(comparingInt(task -> TaskId.parse(task.id()).orElseThrow().index()))
        .map(task -> new RunStatus.Member(task.node(), task.id()))
        .forEach(task -> {
          if (copiedTasks.add(task)) {
            Console.say("task " + task.id());
            copy(List.of(task), 0, follow, false);
          }
        });
  }

  /**
   * With {@code follow}, it keeps trying a node that is silent until the cluster declares that node
   * lost.
   */
  private void copy(List<RunStatus.Member> members, int rank, boolean follow, boolean wantsAll) {
    RunStatus.Member member = members.get(rank);
    String path = NodeOption.path(member);
    JobOutput output =
        (wantsAll ? JobOutput.whole(node, path) : new JobOutput(node, path)).with(options);
    try (RankedLines out = new RankedLines(Console.OUT, rank);
        RankedLines err = new RankedLines(Console.ERR, rank)) {
      if (members.size() > 1) {
        output.to(new CallersOutput(out, err));
      }
      watch.patiently(() -> output.copy(follow), () -> follow && isStillOn(member));
      if (output.hasLostSome()) {
        lostOutput = true;
      }
    } catch (CallersOutput.ReaderGoneException e) {
      if (wantsAll) {
        Console.say("output is closed; " + id + " goes on without it");
      }
      Interrupts.exit(JobExit.BROKEN_PIPE);
    } catch (IOException | InterruptedException | BerthException e) {
      lostOutput = true;
      Console.say("the output of " + member.id() + " is cut short: " + BerthException.describe(e));
    }
  }

  private boolean isStillOn(RunStatus.Member member) throws IOException, InterruptedException {
    RunStatus run = watch.now();
    return run.ending() == null && run.members().contains(member);
  }

  private static boolean isArray(RunStatus run) {
    GangStatus result = run.ending() == null ? null : run.ending().result();
    return run.members().isEmpty()
        && (run.hasOpenTasks() || (result != null && result.members().getFirst().array() != null));
  }
}
