package dev.berth.worker.api;

import static dev.berth.model.BerthException.Kind.CONFLICT;
import static dev.berth.model.BerthException.Kind.NOT_FOUND;
import static dev.berth.model.BerthException.Kind.UNAVAILABLE;
import static dev.berth.model.Words.quote;

import dev.berth.image.format.Reference;
import dev.berth.image.registry.Credentials;
import dev.berth.ledger.Admission;
import dev.berth.ledger.Attempt;
import dev.berth.ledger.Callers;
import dev.berth.ledger.Job;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.Terms;
import dev.berth.linux.Poll;
import dev.berth.model.BerthException;
import dev.berth.model.BerthException.Kind;
import dev.berth.model.Ids;
import dev.berth.model.Outcome;
import dev.berth.model.Signals;
import dev.berth.model.Span;
import dev.berth.model.Spec;
import dev.berth.model.SpecRules;
import dev.berth.model.State;
import dev.berth.model.Status;
import dev.berth.model.UpdateRequest;
import dev.berth.process.Stopper;
import dev.berth.worker.access.Policy;
import dev.berth.worker.lifecycle.Admissions;
import dev.berth.worker.lifecycle.Lookup;
import dev.berth.worker.lifecycle.Reruns;
import dev.berth.worker.lifecycle.Statuses;
import dev.berth.worker.lifecycle.Updates;
import dev.berth.worker.temporal.TemporalLink;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/** {@code /v1/containers}. */
public final class ContainerEndpoints {
  private static final Duration TEMPORAL_PATIENCE = Duration.ofSeconds(20);

  private static final Duration DISK_PATIENCE = Duration.ofSeconds(2);
  private static final Duration CLEAN_UP_PATIENCE = Duration.ofSeconds(5);

  private final Policy policy;
  private final Admissions admissions;
  private final Ledger ledger;
  private final Stopper stopper;
  private final Lookup lookup;
  private final Statuses statuses;
  private final Updates updates;
  private final TemporalLink temporal;

  public ContainerEndpoints(
      Policy policy,
      Admissions admissions,
      Ledger ledger,
      Stopper stopper,
      Statuses statuses,
      Updates updates,
      TemporalLink temporal) {
    this.policy = policy;
    this.admissions = admissions;
    this.ledger = ledger;
    this.stopper = stopper;
    this.statuses = statuses;
    this.updates = updates;
    this.temporal = temporal;
    lookup = new Lookup(ledger);
  }

  public void addTo(Routes routes) {
    routes.add("POST", "/v1/containers", this::launch);
    routes.add("GET", "/v1/containers", this::list);
    routes.add(
        "GET",
        "/v1/containers/*",
        call -> call.reply(statuses.inFull(lookup.find(call.peer(), call.subject()))));
    routes.add("POST", "/v1/containers/*/update", this::update);
    routes.add("POST", "/v1/containers/*/rerun", this::rerun);
    routes.add("GET", "/v1/containers/*/wait", this::awaitGone);
    routes.add("POST", "/v1/containers/*/kill", this::signal);
    routes.add("DELETE", "/v1/containers/*", this::destroy);
  }

  private void list(Call call) throws IOException {
    call.reply(new OwnJobs(ledger, statuses, call.peer().uid()).list(Selection.of(call)));
  }

  private void update(Call call) throws IOException {
    String id = lookup.find(call.peer(), call.subject()).id();
    call.reply(
        statuses.inFull(updates.apply(id, call.body(UpdateRequest.class), call.peer().uid() == 0)));
  }

  /** The body overrides fields of the job's spec. Root runs another user's job as that user. */
  private void rerun(Call call) throws IOException, InterruptedException {
    Job job = lookup.find(call.peer(), call.subject());
    Spec changes = call.body(Spec.class);
    Spec spec =
        new Reruns(ledger)
            .specFor(job, call.flag("failed")).toBuilder().overriddenBy(changes).build();
    SpecRules.check(spec);
    Admission earlier = job.admission();
    launch(
        call,
        spec,
        call.peer().uid() == 0 && changes.user() == null
            ? new Admissions.Requester(
                earlier.user(), earlier.owner(), false, earlier.underPolicy())
            : requester(call, spec));
  }

  private void launch(Call call) throws IOException, InterruptedException {
    Spec spec = call.body(Spec.class);
    SpecRules.check(spec);
    launch(call, spec, requester(call, spec));
  }

  private Admissions.Requester requester(Call call, Spec spec)
      throws IOException, InterruptedException {
    return new Admissions.Requester(
        policy.userForLocal(call.peer(), spec), call.peer().uid(), false, false);
  }

  private void launch(Call call, Spec spec, Admissions.Requester requester)
      throws IOException, InterruptedException {
    if (admissions.diskTrouble().isEmpty()
        && !Poll.until(TEMPORAL_PATIENCE, temporal::isReachable)) {
      throw UNAVAILABLE.because(temporal.whyUnreachable());
    }
    String id = spec.id() == null ? Ids.random() : spec.id();
    Credentials credentials = ImageEndpoints.credentials(call);
    if (spec.image() != null) {
      Reference.parse(spec.image());
    }
    Runnable submission =
        () ->
            admissions.submit(
                id,
                spec,
                requester,
                Terms.of(spec, call.flag("attach")),
                Callers.NONE,
                credentials);
    // A disk that one job has filled has room again as soon as that job is cleaned up.
    if (!Poll.until(DISK_PATIENCE, () -> BerthException.unlessUnavailable(submission))) {
      submission.run();
    }
    Job job = call.await(ledger, id, now -> now.state() != State.LAUNCHING);
    Attempt attempt = job.active().orElse(null);
    if (attempt != null && attempt.fence() != null && attempt.commandPid() == null) {
      // Whether the command could start is known once its end has been collected. And whoever hears
      // of a failure should find that it left nothing, unless something hangs.
      ledger.await(attempt.id(), Attempt::goneOrStuck, CLEAN_UP_PATIENCE);
      job = ledger.job(id);
    }
    Status status = statuses.of(job);
    Outcome outcome = status.outcome();
    if (outcome != null
        && outcome.reason() == Outcome.Reason.LAUNCH_FAILED
        && status.startedAt() == null) {
      throw Kind.LAUNCH_FAILED.because(String.valueOf(outcome.message()));
    }
    call.reply(status);
  }

  private void signal(Call call) throws IOException {
    int signal = Signals.parse(call.query("signal").orElse("TERM"));
    Job job = lookup.find(call.peer(), call.subject());
    List<Attempt> started =
        attemptsOf(job).stream()
            .filter(now ->
                now.state() == State.RUNNING
                    || (now.state() == State.STOPPING && now.startedAt() != null))
            .toList();
    if (started.isEmpty()) {
      throw CONFLICT.because(job.id() + " is " + job.state() + ", not running");
    }
    for (Attempt attempt : started) {
      stopper.signals().send(attempt, signal);
    }
    call.reply(statuses.of(job));
  }

  private void awaitGone(Call call) throws IOException, InterruptedException {
    String id = lookup.find(call.peer(), call.subject()).id();
    call.reply(statuses.inFull(call.await(ledger, id, job -> job.state() == State.GONE)));
  }

  private void destroy(Call call) throws IOException, InterruptedException {
    Span grace = call.grace();
    Job job = lookup.find(call.peer(), call.subject());
    String id = job.id();
    if (call.flag("exact") && !id.equals(call.subject())) {
      throw NOT_FOUND.because("no container has the id " + quote(call.subject()));
    }
    int caller = call.peer().uid();
    String who =
        caller == job.admission().user().uid()
            ? job.admission().user().name()
            : caller == 0 ? "root" : Integer.toUnsignedString(caller);
    List<Attempt> fenced =
        attemptsOf(stopper.stop(id, grace, Outcome.Reason.STOPPED.outcome(), who));
    for (Attempt attempt : fenced) {
      // The first signal need not wait for the workflow.
      stopper.sendDueSignal(attempt.id(), Duration.ZERO);
    }
    for (Attempt attempt : fenced) {
      call.await(ledger, attempt.jobId(), Job::goneOrStuck);
    }
    call.reply(statuses.of(ledger.atomically(() -> ledger.job(id))));
  }

  /** The job's active attempt, or those of an array's tasks. */
  private List<Attempt> attemptsOf(Job job) {
    return Stream.concat(Stream.of(job), ledger.arrays().openTasks(job).stream())
        .flatMap(one -> one.active().stream())
        .toList();
  }
}
