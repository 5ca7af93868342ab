package dev.berth.ledger;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;

import java.util.Collection;
import java.util.Comparator;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The live members of warm pools, and the claims that have them. */
public final class Members {
  /**
   * Those that are ready, then those that any user may claim, then those that have had longest to
   * get so.
   */
  public static final Comparator<Attempt> WARMEST_FIRST =
      comparing((Attempt member) -> !requireNonNull(member.memberState()).ready())
          .thenComparing(member -> requireNonNull(member.memberState()).keptForOneUser())
          .thenComparing(member -> member.admission().at());

  private final Ledger ledger;
  private final Collection<Attempt> members;
  private final Map<String, Attempt> claimsByMember;

  public Members(Ledger ledger) {
    this.ledger = ledger;
    members = ledger.view(attempt -> attempt.role() == Role.MEMBER);
    claimsByMember =
        ledger.index(
            attempt -> Optional.ofNullable(attempt.claim()).map(Claim::member).stream().toList());
  }

  public Collection<Attempt> all() {
    return members;
  }

  public Optional<Attempt> claimOn(String member) {
    return Optional.ofNullable(claimsByMember.get(member));
  }

  public boolean isClaimed(Attempt member) {
    return claimsByMember.containsKey(member.id());
  }

  /** Those that no claim has and that are not being destroyed. */
  public Stream<Attempt> idle() {
    return all().stream().filter(member -> member.fence() == null && !isClaimed(member));
  }

  /** The container whose namespaces a container runs in: a claim's member, or else itself. */
  public Attempt hostOf(Attempt attempt) {
    Claim claim = attempt.claim();
    return claim == null || claim.member() == null ? attempt : ledger.get(claim.member());
  }

  /** A claim's member or a member's claim, while it is not gone. */
  public Optional<Attempt> partnerOf(Attempt attempt) {
    Claim claim = attempt.claim();
    return claim == null || claim.member() == null
        ? claimOn(attempt.id())
        : findLive(claim.member());
  }

  public Optional<Attempt> findLive(String id) {
    return ledger.findLive(id);
  }
}
