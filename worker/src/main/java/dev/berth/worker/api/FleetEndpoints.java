package dev.berth.worker.api;

import static dev.berth.model.BerthException.Kind.INVALID;
import static dev.berth.model.Words.quote;
import static java.util.Objects.requireNonNullElse;
import static java.util.Objects.requireNonNullElseGet;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.model.BerthException;
import dev.berth.model.DestroyRequest;
import dev.berth.model.GangRules;
import dev.berth.model.GangSpec;
import dev.berth.model.Ids;
import dev.berth.model.Json;
import dev.berth.model.Location;
import dev.berth.model.NodeStatus;
import dev.berth.model.QueueEntry;
import dev.berth.model.RunStatus;
import dev.berth.model.Span;
import dev.berth.model.Spec;
import dev.berth.model.SpecRules;
import dev.berth.model.State;
import dev.berth.model.Status;
import dev.berth.process.JobLog;
import dev.berth.process.LogOptions;
import dev.berth.worker.access.Policy;
import dev.berth.worker.fleet.Answer;
import dev.berth.worker.fleet.Directory;
import dev.berth.worker.fleet.JobIds;
import dev.berth.worker.fleet.Neighbours;
import dev.berth.worker.fleet.Question;
import dev.berth.worker.fleet.Topic;
import dev.berth.worker.temporal.TemporalLink;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The requests that reach beyond this node, through Temporal. */
public final class FleetEndpoints {
  private static final String CONTAINER = "/v1/nodes/*/containers/*";
  private static final long SHORTEST_PAUSE_MILLIS = 50;
  private static final long LONGEST_PAUSE_MILLIS = 1000;

  /** Something to look at again and again. */
  private interface Look<T> {
    T now() throws IOException, InterruptedException;
  }

  private final Policy policy;
  private final Surveys surveys;
  private final Directory directory;
  private final Neighbours neighbours;
  private final JobIds ids;
  private final Finder finder;
  private final SurveyEndpoints cluster;

  /** {@code queue} gives the jobs that wait for a node, in order. */
  public FleetEndpoints(
      Answers own,
      TemporalLink temporal,
      Directory directory,
      Neighbours neighbours,
      JobIds ids,
      Supplier<List<QueueEntry>> queue) {
    this.directory = directory;
    this.neighbours = neighbours;
    this.ids = ids;
    policy = own.policy();
    surveys = new Surveys(temporal, directory, neighbours, queue);
    finder = new Finder(own, surveys, ids);
    cluster = new SurveyEndpoints(own, surveys, finder);
  }

  public void addTo(Routes routes) {
    routes.addPublic("GET", "/v1/nodes", this::nodes);
    routes.add("PUT", "/v1/nodes/*/drain", call -> drain(call, Drain.of(call)));
    routes.add("DELETE", "/v1/nodes/*/drain", call -> drain(call, Drain.LIFT));
    routes.add("GET", "/v1/stuck", this::stuck);
    routes.add("GET", CONTAINER, call -> call.reply(status(call, call.subject())));
    routes.add(
        "GET",
        CONTAINER + "/wait",
        call -> call.reply(await(call, status(call, call.subject()).id(), State.GONE)));
    routes.add("GET", CONTAINER + "/logs", this::logs);
    routes.add("GET", CONTAINER + "/use", call -> call.reply(ask(call, Answers.USE)));
    routes.add("GET", CONTAINER + "/tasks", call -> call.reply(ask(call, Answers.TASKS)));
    routes.add("DELETE", CONTAINER, this::destroy);
    routes.add("POST", "/v1/runs", this::run);
    routes.add("POST", "/v1/gangs", this::gang);
    routes.add("GET", "/v1/runs/*", this::runStatus);
    routes.add("DELETE", "/v1/runs/*", this::cancel);
    cluster.addTo(routes);
  }

  private void nodes(Call call) throws IOException {
    List<ObjectNode> nodes;
    try {
      surveys.requireTemporal();
      nodes = directory.all().stream().map(FleetEndpoints::json).toList();
    } catch (BerthException unreachable) {
      nodes = List.of(json(directory.self()).put("temporalReachable", false));
    }
    call.reply(nodes);
  }

  private static ObjectNode json(Directory.Entry node) {
    return Json.MAPPER.<ObjectNode>valueToTree(node.status()).put("state", node.state());
  }

  private void drain(Call call, Drain order) throws IOException, InterruptedException {
    Policy.requireRoot(call.peer(), "drain and undrain other nodes");
    surveys.requireTemporal();
    NodeStatus status = neighbours.ask(call.node(), Answers.DRAIN, order);
    Look<Answers.Draining> look =
        () -> neighbours.ask(call.node(), Answers.DRAINING, new Answers.Nothing());
    call.reply(call.flag("wait") ? poll(call, look, Answers.Draining::complete).status() : status);
  }

  /**
   * Lists only where the stuck destroys are. The details come from each one's node, which checks
   * who asks.
   */
  private void stuck(Call call) throws IOException {
    if (!directory.isAlone()) {
      surveys.requireTemporal();
    }
    call.reply(neighbours.stuck());
  }

  private void destroy(Call call) throws IOException, InterruptedException {
    Span grace = call.grace();
    Status job = status(call, call.subject());
    if (job.state() != State.GONE) {
      neighbours.destroy(call.node(), new DestroyRequest(job.id(), grace));
    }
    call.reply(await(call, job.id(), State.GONE, State.STUCK));
  }

  private void logs(Call call) throws IOException, InterruptedException {
    String id = status(call, call.subject()).id();
    boolean follow = call.flag("follow");
    JobLog.Cursor cursor = call.logCursor();
    LogOptions options = call.logOptions();
    // The other node puts in the times.
    LogOutput output = LogOutput.to(call, false);
    State reported = null;
    try {
      for (long pause = SHORTEST_PAUSE_MILLIS; ; ) {
        Answer answer = ask(call, Answers.JOB, id, cursor.toString(), options);
        options = options.resumed();
        Status job = answer.status();
        cursor = output.relay(answer.frames(), cursor);
        if (answer.more()) {
          continue;
        }
        if (job.state() != reported) {
          reported = job.state();
          output.status(job);
          output.flush(cursor);
        }
        if (!follow || reported == State.GONE) {
          output.end(job);
          return;
        }
        pause = pause(call, answer.frames().length > 0 ? SHORTEST_PAUSE_MILLIS : pause);
      }
    } catch (BerthException e) {
      output.fail(e);
    }
  }

  private void run(Call call) throws IOException, InterruptedException {
    Spec asked = call.body(Spec.class);
    SpecRules.check(asked);
    String id = requireNonNullElseGet(asked.id(), Ids::random);
    Spec job = policy.specForOtherNodes(call.peer(), asked).toBuilder().id(id).build();
    surveys.requireTemporal();
    if (job.node() == null && job.hasDependencies()) {
      // A node looks names up itself, but the cluster's queue knows only ids.
      job =
          job.toBuilder()
              .after(idsOf(call, job.after()))
              .afterAny(idsOf(call, job.afterAny()))
              .build();
    }
    ids.start(id, job);
    call.reply(awaitRun(call, id, FleetEndpoints::isSettled));
  }

  private List<String> idsOf(Call call, List<String> jobs)
      throws IOException, InterruptedException {
    List<String> found = new ArrayList<>();
    for (String text : jobs) {
      Location job = finder.find(call.peer(), text);
      found.add(requireNonNullElse(job.run(), job.id()));
    }
    return found;
  }

  private void gang(Call call) throws IOException, InterruptedException {
    GangSpec asked = call.body(GangSpec.class);
    GangRules.check(asked);
    String id = requireNonNullElseGet(asked.id(), Ids::random);
    GangSpec gang =
        new GangSpec(
            id,
            asked.nodes(),
            policy.specForOtherNodes(call.peer(), asked.job()),
            asked.deadline());
    surveys.requireTemporal();
    ids.start(id, gang);
    call.reply(awaitRun(call, id, FleetEndpoints::isSettled));
  }

  private void runStatus(Call call) throws IOException, InterruptedException {
    String until = call.query("until").orElse("");
    Predicate<RunStatus> condition =
        switch (until) {
          case "" -> run -> true;
          case "placed" -> run -> !run.members().isEmpty() || run.ending() != null;
          case "ended" -> run -> run.ending() != null;
          default -> throw INVALID.because("until must be placed or ended, not " + quote(until));
        };
    surveys.requireTemporal();
    call.reply(awaitRun(call, call.subject(), condition));
  }

  private void cancel(Call call) throws IOException, InterruptedException {
    Span grace = call.grace();
    surveys.requireTemporal();
    RunStatus run = awaitRun(call, call.subject(), any -> true);
    if (run.ending() == null) {
      ids.cancel(run.id());
      if (grace != null && run.members().isEmpty()) {
        hurryTasks(call, run.id(), grace);
      }
    }
    call.reply(awaitRun(call, run.id(), now -> !now.members().isEmpty() || now.ending() != null));
  }

  /**
   * Applies a stop's grace period to an array's tasks. The caller does that for a job or a gang,
   * but is not told where tasks run.
   */
  private void hurryTasks(Call call, String array, Span grace)
      throws IOException, InterruptedException {
    Selection tasks = new Selection(false, array, null, null, null, null);
    for (Status task : cluster.list(call.peer(), tasks, null).items()) {
      if (array.equals(task.taskOf())) {
        neighbours.destroy(task.node(), new DestroyRequest(task.id(), grace));
      }
    }
  }

  private static boolean isSettled(RunStatus run) {
    return run.waiting() != null || !run.members().isEmpty() || run.ending() != null;
  }

  private RunStatus awaitRun(Call call, String id, Predicate<RunStatus> condition)
      throws IOException, InterruptedException {
    String user = policy.nameForOtherNodes(call.peer());
    return poll(call, () -> ids.status(id, user), condition);
  }

  private Status await(Call call, String id, State... states)
      throws IOException, InterruptedException {
    return poll(call, () -> status(call, id), job -> List.of(states).contains(job.state()));
  }

  private Status status(Call call, String container) throws IOException, InterruptedException {
    return ask(call, Answers.JOB, container, null, null).status();
  }

  private <A> A ask(Call call, Topic<Question, A> topic) throws IOException, InterruptedException {
    return ask(call, topic, call.subject(), null, null);
  }

  private <A> A ask(
      Call call,
      Topic<Question, A> topic,
      String container,
      @Nullable String logsFrom,
      @Nullable LogOptions options)
      throws IOException, InterruptedException {
    String user = policy.nameForOtherNodes(call.peer());
    surveys.requireTemporal();
    return neighbours.ask(call.node(), topic, new Question(container, user, logsFrom, options));
  }

  private static <T> T poll(Call call, Look<T> look, Predicate<T> condition)
      throws IOException, InterruptedException {
    for (long pause = SHORTEST_PAUSE_MILLIS; ; pause = pause(call, pause)) {
      T seen = look.now();
      if (condition.test(seen)) {
        return seen;
      }
    }
  }

  /** Returns the next pause, which is longer. */
  private static long pause(Call call, long millis) throws IOException, InterruptedException {
    Thread.sleep(millis);
    call.checkStillThere();
    return Math.min(millis + millis / 4, LONGEST_PAUSE_MILLIS);
  }
}
