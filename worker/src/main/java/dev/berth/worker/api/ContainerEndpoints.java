package dev.berth.worker.api;

import static dev.berth.model.BerthException.Kind.NOT_FOUND;
import static dev.berth.model.BerthException.Kind.UNAVAILABLE;
import static dev.berth.model.Words.quote;

import dev.berth.image.format.Reference;
import dev.berth.image.registry.Credentials;
import dev.berth.ledger.Attempt;
import dev.berth.ledger.Callers;
import dev.berth.ledger.Job;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.Terms;
import dev.berth.linux.Identity;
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
import dev.berth.process.Stopper;
import dev.berth.worker.access.Policy;
import dev.berth.worker.lifecycle.Admissions;
import dev.berth.worker.lifecycle.Statuses;
import dev.berth.worker.temporal.TemporalLink;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;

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
  private final TemporalLink temporal;

  public ContainerEndpoints(
      Policy policy,
      Admissions admissions,
      Ledger ledger,
      Stopper stopper,
      Statuses statuses,
      TemporalLink temporal) {
    this.policy = policy;
    this.admissions = admissions;
    this.ledger = ledger;
    this.stopper = stopper;
    this.statuses = statuses;
    this.temporal = temporal;
    lookup = new Lookup(ledger);
  }

  public void addTo(Routes routes) {
    routes.add("POST", "/v1/containers", this::launch);
    routes.add(
        "GET",
        "/v1/containers",
        call -> call.reply(statuses.of(lookup.list(call.peer(), call.flag("all")))));
    routes.add(
        "GET",
        "/v1/containers/*",
        call -> call.reply(statuses.of(lookup.find(call.peer(), call.subject()))));
    routes.add("GET", "/v1/containers/*/wait", this::awaitGone);
    routes.add("POST", "/v1/containers/*/kill", this::signal);
    routes.add("DELETE", "/v1/containers/*", this::destroy);
  }

  private void launch(Call call) throws IOException, InterruptedException {
    Spec spec = call.body(Spec.class);
    SpecRules.check(spec);
    Identity user = policy.userForLocal(call.peer(), spec);
    if (admissions.diskTrouble().isEmpty()
        && !Poll.until(TEMPORAL_PATIENCE, temporal::isReachable)) {
      throw UNAVAILABLE.because(temporal.whyUnreachable());
    }
    String id = spec.id() == null ? Ids.random() : spec.id();
    Credentials credentials = ImageEndpoints.credentials(call);
    if (spec.image() != null) {
      Reference.parse(spec.image());
    }
    Admissions.Requester requester =
        new Admissions.Requester(user, call.peer().uid(), false, false);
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
    if (!Poll.until(DISK_PATIENCE, () -> succeeds(submission))) {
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

  /** False if the node is unavailable. Any other refusal is thrown. */
  private static boolean succeeds(Runnable submission) {
    try {
      submission.run();
      return true;
    } catch (BerthException e) {
      if (e.kind() != UNAVAILABLE) {
        throw e;
      }
      return false;
    }
  }

  private void signal(Call call) throws IOException {
    int signal = Signals.parse(call.query("signal").orElse("TERM"));
    Job job = lookup.find(call.peer(), call.subject());
    Attempt attempt =
        job.active()
            .filter(now -> now.state() == State.STOPPING && now.startedAt() != null)
            .orElseGet(() -> Lookup.requireRunning(job));
    stopper.signals().send(attempt, signal);
    call.reply(statuses.of(job));
  }

  private void awaitGone(Call call) throws IOException, InterruptedException {
    String id = lookup.find(call.peer(), call.subject()).id();
    call.reply(statuses.of(call.await(ledger, id, job -> job.state() == State.GONE)));
  }

  private void destroy(Call call) throws IOException, InterruptedException {
    Span grace = call.query("grace").map(Span::parse).orElse(null);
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
    Optional<Attempt> fenced =
        stopper.stop(id, grace, Outcome.Reason.STOPPED.outcome(), who).active();
    if (fenced.isPresent()) {
      // The first signal need not wait for the workflow.
      stopper.sendDueSignal(fenced.get().id(), Duration.ZERO);
    }
    call.reply(statuses.of(call.await(ledger, id, Job::goneOrStuck)));
  }
}
