package dev.berth.worker.api;

import static dev.berth.model.BerthException.Kind.NOT_FOUND;
import static dev.berth.model.BerthException.Kind.UNAVAILABLE;
import static dev.berth.model.Words.quote;

import dev.berth.image.Credentials;
import dev.berth.image.ImageStep;
import dev.berth.image.Reference;
import dev.berth.ledger.Changes;
import dev.berth.ledger.Container;
import dev.berth.ledger.Draft;
import dev.berth.linux.Identity;
import dev.berth.linux.Poll;
import dev.berth.model.BerthException.Kind;
import dev.berth.model.Ids;
import dev.berth.model.Outcome;
import dev.berth.model.Signals;
import dev.berth.model.Span;
import dev.berth.model.Spec;
import dev.berth.model.SpecRules;
import dev.berth.model.State;
import dev.berth.process.LogKeeper;
import dev.berth.process.Stopper;
import dev.berth.worker.access.Policy;
import dev.berth.worker.lifecycle.Admissions;
import dev.berth.worker.lifecycle.Launches;
import dev.berth.worker.lifecycle.Statuses;
import dev.berth.worker.temporal.TemporalLink;
import java.io.IOException;
import java.time.Duration;
import java.util.function.Consumer;

/** {@code /v1/containers}. */
public final class ContainerEndpoints {
  private static final Duration TEMPORAL_PATIENCE = Duration.ofSeconds(20);

  private static final Duration DISK_PATIENCE = Duration.ofSeconds(2);
  private static final Duration CLEAN_UP_PATIENCE = Duration.ofSeconds(5);

  private final Policy policy;
  private final Admissions admissions;
  private final Launches launches;
  private final Stopper stopper;
  private final Lookup lookup;
  private final Changes changes;
  private final Statuses statuses;
  private final TemporalLink temporal;
  private final ImageStep images;

  public ContainerEndpoints(
      Policy policy,
      Admissions admissions,
      Launches launches,
      Stopper stopper,
      Lookup lookup,
      Changes changes,
      Statuses statuses,
      TemporalLink temporal,
      ImageStep images) {
    this.images = images;
    this.policy = policy;
    this.admissions = admissions;
    this.launches = launches;
    this.stopper = stopper;
    this.lookup = lookup;
    this.changes = changes;
    this.statuses = statuses;
    this.temporal = temporal;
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
    // A disk that one job has filled has room again as soon as that job is cleaned up.
    boolean hasDisk = Poll.until(DISK_PATIENCE, () -> admissions.diskTrouble().isEmpty());
    if (hasDisk && !Poll.until(TEMPORAL_PATIENCE, temporal::isReachable)) {
      throw UNAVAILABLE.because(temporal.whyUnreachable());
    }
    String id = spec.id() == null ? Ids.random() : spec.id();
    Credentials credentials = ImageEndpoints.credentials(call);
    if (spec.image() != null) {
      Reference.parse(spec.image());
    }
    Admissions.Requester requester = new Admissions.Requester(user, call.peer().uid(), false, null);
    Consumer<Draft> prepare = call.flag("attach") ? LogKeeper::attach : draft -> {};
    launches.launch(
        images.admitWith(credentials, () -> admissions.admit(id, spec, requester, prepare)));
    Container container = call.await(changes, id, now -> now.state() != State.LAUNCHING);
    Outcome outcome = container.outcome();
    if (outcome != null && container.commandPid() == null) {
      // Whether the command could start is known once its end has been collected. And whoever hears
      // of a failure should find that it left nothing, unless something hangs.
      container = changes.await(id, Container::goneOrStuck, CLEAN_UP_PATIENCE).orElse(container);
      if (outcome.reason() == Outcome.Reason.LAUNCH_FAILED && container.startedAt() == null) {
        throw Kind.LAUNCH_FAILED.because(String.valueOf(outcome.message()));
      }
    }
    call.reply(statuses.of(container));
  }

  private void signal(Call call) throws IOException {
    int signal = Signals.parse(call.query("signal").orElse("TERM"));
    Container container = lookup.find(call.peer(), call.subject());
    if (container.state() != State.STOPPING || container.startedAt() == null) {
      Lookup.requireRunning(container);
    }
    stopper.signals().send(container, signal);
    call.reply(statuses.of(container));
  }

  private void awaitGone(Call call) throws IOException, InterruptedException {
    String id = lookup.find(call.peer(), call.subject()).id();
    call.reply(statuses.of(call.await(changes, id, container -> container.state() == State.GONE)));
  }

  private void destroy(Call call) throws IOException, InterruptedException {
    Span grace = call.query("grace").map(Span::parse).orElse(null);
    String id = lookup.find(call.peer(), call.subject()).id();
    if (call.flag("exact") && !id.equals(call.subject())) {
      throw NOT_FOUND.because("no container has the id " + quote(call.subject()));
    }
    stopper.fence(id, grace, Outcome.Reason.STOPPED.outcome());
    // The first signal need not wait for the workflow.
    stopper.press(id, Duration.ZERO);
    call.reply(statuses.of(call.await(changes, id, Container::goneOrStuck)));
  }
}
