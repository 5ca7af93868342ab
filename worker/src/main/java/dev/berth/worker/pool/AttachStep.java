package dev.berth.worker.pool;

import static dev.berth.model.BerthException.Kind.LAUNCH_FAILED;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.cgroup.Cgroups;
import dev.berth.ledger.Attempt;
import dev.berth.ledger.Claim;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.MemberState;
import dev.berth.ledger.Members;
import dev.berth.ledger.Role;
import dev.berth.ledger.StepKey;
import dev.berth.linux.Proc;
import dev.berth.model.BerthException;
import dev.berth.model.Outcome;
import dev.berth.model.Outcome.Reason;
import dev.berth.model.PoolRules;
import dev.berth.model.Signals;
import dev.berth.model.Span;
import dev.berth.model.Spec;
import dev.berth.model.State;
import dev.berth.process.Stopper;
import dev.berth.sandbox.LimitsFile;
import dev.berth.sandbox.Sandboxes;
import dev.berth.step.ProcessTree.Part;
import dev.berth.step.Step;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Attaches a claim to its member, once that is ready, and gives the member the claim's limits. The
 * undo detaches: the member is cleaned for the next claim, or else destroyed.
 */
public final class AttachStep implements Step {
  /**
   * A claim has this while its member's limits are being changed. If it ends meanwhile, the change
   * may still land or be half made, so the member does not serve again.
   */
  public static final StepKey<Boolean> RESIZING = new StepKey<>("resizing", Boolean.class);

  private static final Logger log = LoggerFactory.getLogger(AttachStep.class);
  private static final Duration MEMBER_ENDING = Duration.ofSeconds(10);

  private final Ledger ledger;
  private final Members members;
  private final Cgroups cgroups;
  private final Stopper stopper;
  private final Sandboxes sandboxes;
  private final Scrubber scrubber;

  public AttachStep(
      Ledger ledger,
      Members members,
      Cgroups cgroups,
      Stopper stopper,
      Sandboxes sandboxes,
      Scrubber scrubber) {
    this.ledger = ledger;
    this.members = members;
    this.cgroups = cgroups;
    this.stopper = stopper;
    this.sandboxes = sandboxes;
    this.scrubber = scrubber;
  }

  /** What a member's end means for its claim. */
  static Outcome followingMember(Attempt claim, Attempt member) {
    Outcome end = requireNonNull(member.outcome());
    String why = "its warm member " + member.id() + " ended: " + end.summary();
    return (claim.startedAt() == null
            ? Reason.LAUNCH_FAILED
            : end.reason() == Reason.STOPPED || end.reason() == Reason.OUT_OF_MEMORY
                ? end.reason()
                : Reason.LOST)
        .outcome(why);
  }

  @Override
  public String name() {
    return "attach";
  }

  @Override
  public List<String> needs() {
    return List.of("allocation");
  }

  @Override
  public boolean serves(Role role) {
    return role == Role.CLAIM;
  }

  @Override
  public void apply(Attempt attempt) throws IOException, InterruptedException {
    Attempt member = awaitReady(attempt);
    Spec spec = PoolRules.complete(attempt.spec(), member.spec());
    ledger.commit(
        attempt.id(),
        now -> {
          if (ledger.get(member.id()).fence() != null) {
            throw LAUNCH_FAILED.because("its warm member " + member.id() + " has just ended");
          }
          return now.withSpec(spec)
              .withClaim(requireNonNull(now.claim()).seatedIn(member))
              .with(RESIZING, differ(member.spec(), spec) ? true : null);
        });
    try {
      resize(member, member.spec(), spec);
    } finally {
      ledger.note(attempt.id(), now -> now.with(RESIZING, null));
    }
  }

  @Override
  public void undo(Attempt attempt) throws IOException, InterruptedException {
    // A member that the claim never sat in is as it was.
    if (!holds(attempt)) {
      return;
    }
    Attempt member = members.hostOf(attempt);
    boolean ended = cgroups.of(attempt.id()).isEmpty(Part.JOB);
    if (member.fence() == null && ended && returnToPool(attempt, member)) {
      return;
    }
    if (member.fence() == null && !Proc.isExiting(requireNonNull(member.initPid()))) {
      stopper.fence(
          member.id(),
          requireNonNullElse(member.spec().grace(), Span.ZERO),
          Reason.EVICTED.outcome("it has served " + attempt.id()));
    }
    Attempt last =
        ledger
            .await(
                member.id(),
                Attempt::goneOrStuck,
                ended && isVacant(attempt) ? MEMBER_ENDING : Duration.ZERO)
            .orElse(member);
    if (last.state() != State.GONE) {
      throw new IOException("its warm member " + member.id() + " is not gone yet");
    }
    explainKill(attempt, last);
  }

  @Override
  public boolean holds(Attempt attempt) {
    Claim claim = attempt.claim();
    return claim != null
        && claim.seat() != null
        && members
            .findLive(requireNonNull(claim.member()))
            .map(Attempt::memberState)
            .filter(memberState -> Objects.equals(claim.seat(), memberState.seat()))
            .isPresent();
  }

  /** The member's pull and its readiness have deadlines of their own. */
  @Override
  public Duration deadline() {
    return Duration.ofDays(1);
  }

  private Attempt awaitReady(Attempt claim) throws IOException, InterruptedException {
    Predicate<Attempt> settled =
        now -> now.fence() != null || requireNonNull(now.memberState()).ready();
    Attempt member = members.hostOf(claim);
    if (!settled.test(member)) {
      String waiting =
          "waits for "
              + member.id()
              + ", since the pool "
              + claim.spec().pool()
              + " has no ready member";
      ledger.note(claim.id(), now -> now.with(Attempt.PROGRESS, waiting));
      try {
        member = ledger.await(member.id(), settled, deadline()).orElseThrow();
      } finally {
        ledger.note(claim.id(), now -> now.with(Attempt.PROGRESS, null));
      }
    }
    if (member.fence() != null) {
      // Its exit status is known only when it has been collected.
      Attempt last =
          ledger.await(member.id(), Attempt::goneOrStuck, Duration.ofSeconds(2)).orElse(member);
      throw new IOException(String.valueOf(followingMember(claim, last).message()));
    }
    return member;
  }

  /** Whether the member may serve again, and is now as it was before the claim. */
  private boolean returnToPool(Attempt claim, Attempt member) throws InterruptedException {
    MemberState memberState = requireNonNull(member.memberState());
    boolean ran = claim.startedAt() != null;
    if ((ran && !memberState.outlastsAClaim())
        || claim.state() == State.STUCK
        || claim.has(RESIZING)
        || !isVacant(claim)) {
      return false;
    }
    try {
      if (ran) {
        scrubber.scrub(claim, member);
      }
      resize(member, claim.spec(), member.spec());
    } catch (IOException | BerthException e) {
      log.info("{} will not serve again: {}", member.id(), BerthException.describe(e));
      return false;
    }
    return ledger
            .record(
                member.id(),
                now ->
                    now.fence() != null
                        ? now
                        : now.withMemberState(
                            ran
                                ? memberState.usedBy(claim.admission().user().uid())
                                : memberState.vacated()))
            .fence()
        == null;
  }

  private boolean isVacant(Attempt claim) {
    return claim.step(SeatStep.NAME).undone();
  }

  /** A member's end kills its claim, which would otherwise seem to have exited by itself. */
  private void explainKill(Attempt claim, Attempt member) {
    Outcome killed = new Outcome(Reason.EXITED, 128 + Signals.KILL, null);
    if (requireNonNull(member.outcome()).reason() != Reason.EVICTED) {
      ledger
          .lifecycle()
          .reviseOutcome(
              claim.id(),
              outcome ->
                  outcome.equals(killed)
                      ? followingMember(claim, member).withExitCode(killed.exitCode())
                      : outcome);
    }
  }

  private static boolean differ(Spec from, Spec to) {
    return !Objects.equals(from.cpus(), to.cpus()) || !Objects.equals(from.memory(), to.memory());
  }

  private void resize(Attempt member, Spec from, Spec to) throws IOException, InterruptedException {
    if (differ(from, to)) {
      cgroups.of(member.id()).limits().change(from, to);
      LimitsFile.write(sandboxes.of(member.id()), to);
    }
  }
}
