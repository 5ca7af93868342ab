package dev.berth.worker.pool;

import static dev.berth.model.BerthException.Kind.CONFLICT;
import static dev.berth.model.BerthException.Kind.INVALID;
import static java.util.Objects.requireNonNull;

import dev.berth.gpu.Allocator;
import dev.berth.ledger.Admission;
import dev.berth.ledger.Claim;
import dev.berth.ledger.Container;
import dev.berth.ledger.Members;
import dev.berth.ledger.Role;
import dev.berth.ledger.Warmth;
import dev.berth.model.Ids;
import dev.berth.model.PoolRules;
import dev.berth.model.Resources;
import dev.berth.model.Spec;
import dev.berth.worker.Machine;
import dev.berth.worker.lifecycle.Admissions;
import java.time.Instant;
import java.util.Comparator;
import java.util.Optional;

/** Who may claim a pool, and which member a claim gets. */
public final class Claims implements Allocator.Hosts {
  /** A user's own member goes before an unused one, which another user could have. */
  private static final Comparator<Container> BEST_FIRST =
      Comparator.comparing((Container member) -> !requireNonNull(member.warmth()).ready())
          .thenComparing(member -> !requireNonNull(member.warmth()).keptForOneUser())
          .thenComparing(Members.WARMEST_FIRST);

  private final Machine machine;

  public Claims(Machine machine) {
    this.machine = machine;
  }

  /** A new claim's record. It runs as its caller, or as the pool's user if the pool is private. */
  public Container enter(Admission asked, Admissions.Requester requester) {
    Spec spec = asked.spec();
    int caller = requester.launcher() != null && !requester.underPolicy() ? 0 : requester.owner();
    Definition pool = machine.pools.get(requireNonNull(spec.pool()), caller);
    PoolRules.checkClaim(spec, pool.pool());
    boolean asCaller = pool.pool().shared() || asked.user().uid() == pool.user().uid();
    Resources template = machine.allocator.asked(pool.pool().template());
    if (!asCaller && spec.user() != null) {
      throw INVALID.because(PoolRules.cannotDiffer("user", pool.pool()));
    } else if (spec.gpus() != null && machine.allocator.asked(spec).gpus() < template.gpus()) {
      throw INVALID.because(
          "gpus cannot be fewer than the "
              + template.gpus()
              + " that a member of "
              + pool.name()
              + " holds");
    }
    return Container.admitted(
            asCaller ? asked : asked.runningAs(pool.user()),
            machine.steps.namesFor(spec, Role.CLAIM),
            requester.launcher())
        .with(draft -> draft.claim = Claim.on(pool.revision(), template));
  }

  @Override
  public Optional<Container> find(Container claim) {
    Definition pool = poolOf(claim);
    int user = claim.admission().user().uid();
    return machine
        .members
        .idle()
        .filter(member -> pool.includes(member) && isSound(member))
        .filter(member -> requireNonNull(member.warmth()).mayServe(user))
        .min(BEST_FIRST);
  }

  @Override
  public Container admit(Container claim) {
    return admitMember(poolOf(claim));
  }

  Container admitMember(Definition pool) {
    Spec template = pool.pool().template();
    Admission admission =
        new Admission(
            Ids.random(),
            template,
            pool.revision(),
            pool.user(),
            pool.owner(),
            false,
            Instant.now());
    return machine.admissions.admitMember(
        Container.admitted(admission, machine.steps.namesFor(template, Role.MEMBER), null)
            .with(draft -> draft.warmth = Warmth.cold(pool.membership())));
  }

  /** Whether it has its share, with no GPU that has been drained since. */
  boolean isSound(Container member) {
    return member.grant() != null && machine.gpus.inServiceOf(member) == member.heldGpus().size();
  }

  private Definition poolOf(Container claim) {
    String name = requireNonNull(claim.spec().pool());
    return machine
        .pools
        .find(name)
        .filter(pool -> pool.revision().equals(requireNonNull(claim.claim()).revision()))
        .orElseThrow(
            () ->
                CONFLICT.because(
                    "the pool " + name + " was changed or removed while the claim waited"));
  }
}
