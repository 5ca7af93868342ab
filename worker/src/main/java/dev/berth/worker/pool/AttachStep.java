package dev.berth.worker.pool;

import static dev.berth.model.BerthException.Kind.LAUNCH_FAILED;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.ledger.Claim;
import dev.berth.ledger.Container;
import dev.berth.ledger.Role;
import dev.berth.ledger.Warmth;
import dev.berth.linux.Proc;
import dev.berth.model.BerthException;
import dev.berth.model.Outcome;
import dev.berth.model.Outcome.Reason;
import dev.berth.model.PoolRules;
import dev.berth.model.Signals;
import dev.berth.model.Span;
import dev.berth.model.Spec;
import dev.berth.model.State;
import dev.berth.sandbox.LimitsFile;
import dev.berth.step.ProcessTree.Part;
import dev.berth.step.Step;
import dev.berth.worker.Machine;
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
   * A claim has this note while its member's limits are being changed. If it ends meanwhile, the
   * change may still land or be half made, so the member does not serve again.
   */
  public static final String RESIZING = "resizing";

  private static final Logger log = LoggerFactory.getLogger(AttachStep.class);
  private static final Duration MEMBER_ENDING = Duration.ofSeconds(10);

  private final Machine machine;
  private final Scrubber scrubber;

  public AttachStep(Machine machine) {
    this.machine = machine;
    scrubber = new Scrubber(machine);
  }

  /** What a member's end means for its claim. */
  static Outcome followingMember(Container claim, Container member) {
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
  public void apply(Container container) throws IOException, InterruptedException {
    Container member = awaitReady(container);
    Spec spec = PoolRules.complete(container.spec(), member.spec());
    machine.ledger.grant(
        container.id(),
        draft -> {
          if (machine.ledger.get(member.id()).fence() != null) {
            throw LAUNCH_FAILED.because("its warm member " + member.id() + " has just ended");
          }
          draft.spec = spec;
          draft.claim = requireNonNull(draft.claim).seatedIn(member);
          if (differ(member.spec(), spec)) {
            draft.notes.put(RESIZING, name());
          }
        });
    try {
      resize(member, member.spec(), spec);
    } finally {
      machine.ledger.note(container.id(), draft -> draft.notes.remove(RESIZING));
    }
  }

  @Override
  public void undo(Container container) throws IOException, InterruptedException {
    // A member that the claim never sat in is as it was.
    if (!holds(container)) {
      return;
    }
    Container member = machine.members.hostOf(container);
    boolean ended = machine.cgroups.of(container.id()).isEmpty(Part.JOB);
    if (member.fence() == null && ended && returnToPool(container, member)) {
      return;
    }
    if (member.fence() == null && !Proc.isExiting(requireNonNull(member.initPid()))) {
      machine.stopper.fence(
          member.id(),
          requireNonNullElse(member.spec().grace(), Span.ZERO),
          Reason.EVICTED.outcome("it has served " + container.id()));
    }
    Container last =
        machine
            .changes
            .await(
                member.id(),
                Container::goneOrStuck,
                ended && isVacant(container) ? MEMBER_ENDING : Duration.ZERO)
            .orElse(member);
    if (last.state() != State.GONE) {
      throw new IOException("its warm member " + member.id() + " is not gone yet");
    }
    explainKill(container.id(), last);
  }

  @Override
  public boolean holds(Container container) {
    Claim claim = container.claim();
    return claim != null
        && claim.seat() != null
        && machine
            .members
            .findLive(requireNonNull(claim.member()))
            .map(Container::warmth)
            .filter(warmth -> Objects.equals(claim.seat(), warmth.seat()))
            .isPresent();
  }

  /** The member's pull and its readiness have deadlines of their own. */
  @Override
  public Duration deadline() {
    return Duration.ofDays(1);
  }

  private Container awaitReady(Container claim) throws IOException, InterruptedException {
    Predicate<Container> settled =
        now -> now.fence() != null || requireNonNull(now.warmth()).ready();
    Container member = machine.members.hostOf(claim);
    if (!settled.test(member)) {
      String waiting =
          "waits for "
              + member.id()
              + ", since the pool "
              + claim.spec().pool()
              + " has no ready member";
      machine.ledger.note(claim.id(), draft -> draft.notes.put(Container.PROGRESS, waiting));
      try {
        member = machine.changes.await(member.id(), settled, deadline()).orElseThrow();
      } finally {
        machine.ledger.note(claim.id(), draft -> draft.notes.remove(Container.PROGRESS));
      }
    }
    if (member.fence() != null) {
      // Its exit status is known only when it has been collected.
      Container last =
          machine
              .changes
              .await(member.id(), Container::goneOrStuck, Duration.ofSeconds(2))
              .orElse(member);
      throw new IOException(String.valueOf(followingMember(claim, last).message()));
    }
    return member;
  }

  /** Whether the member may serve again, and is now as it was before the claim. */
  private boolean returnToPool(Container claim, Container member) throws InterruptedException {
    Warmth warmth = requireNonNull(member.warmth());
    boolean ran = claim.startedAt() != null;
    if ((ran && !warmth.outlastsAClaim())
        || requireNonNull(claim.fence()).stuck()
        || claim.notes().containsKey(RESIZING)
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
    return machine
            .ledger
            .record(
                member.id(),
                draft -> {
                  if (draft.fence == null) {
                    draft.warmth =
                        ran ? warmth.usedBy(claim.admission().user().uid()) : warmth.vacated();
                  }
                })
            .fence()
        == null;
  }

  private boolean isVacant(Container claim) {
    return claim.step(SeatStep.NAME).undone();
  }

  /** A member's end kills its claim, which would otherwise seem to have exited by itself. */
  private void explainKill(String id, Container member) {
    machine.ledger.note(
        id,
        draft -> {
          if (new Outcome(Reason.EXITED, 128 + Signals.KILL, null).equals(draft.outcome)
              && requireNonNull(member.outcome()).reason() != Reason.EVICTED) {
            draft.outcome = followingMember(draft.before, member).withExitCode(128 + Signals.KILL);
          }
        });
  }

  private static boolean differ(Spec from, Spec to) {
    return !Objects.equals(from.cpus(), to.cpus()) || !Objects.equals(from.memory(), to.memory());
  }

  private void resize(Container member, Spec from, Spec to)
      throws IOException, InterruptedException {
    if (differ(from, to)) {
      machine.cgroups.of(member.id()).limits().change(from, to);
      LimitsFile.write(machine.sandboxes.of(member.id()), to);
    }
  }
}
