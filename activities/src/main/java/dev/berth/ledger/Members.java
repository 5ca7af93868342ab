package dev.berth.ledger;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;

import dev.berth.model.State;
import java.util.Collection;
import java.util.Comparator;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** The live members of warm pools, and the claims that have them. */
public final class Members {
  /**
   * Those that are ready, then those that any user may claim, then those that have had longest to
   * get so.
   */
  public static final Comparator<Container> WARMEST_FIRST =
      comparing((Container member) -> !requireNonNull(member.warmth()).ready())
          .thenComparing(member -> requireNonNull(member.warmth()).keptForOneUser())
          .thenComparing(member -> member.admission().at());

  private final Ledger ledger;
  private final Collection<Container> members;
  private final Map<String, Container> claimsByMember = new ConcurrentHashMap<>();

  public Members(Ledger ledger) {
    this.ledger = ledger;
    members = ledger.view(container -> container.role() == Role.MEMBER);
    ledger.live().forEach(this::track);
    ledger.onChange((before, after) -> track(after));
  }

  public Collection<Container> all() {
    return members;
  }

  public Optional<Container> claimOn(String member) {
    return Optional.ofNullable(claimsByMember.get(member));
  }

  public boolean isClaimed(Container member) {
    return claimsByMember.containsKey(member.id());
  }

  /** Those that no claim has and that are not being destroyed. */
  public Stream<Container> idle() {
    return all().stream().filter(member -> member.fence() == null && !isClaimed(member));
  }

  /** The container whose namespaces a container runs in: a claim's member, or else itself. */
  public Container hostOf(Container container) {
    Claim claim = container.claim();
    return claim == null || claim.member() == null ? container : ledger.get(claim.member());
  }

  /** A claim's member or a member's claim, while it is not gone. */
  public Optional<Container> partnerOf(Container container) {
    Claim claim = container.claim();
    return claim == null || claim.member() == null
        ? claimOn(container.id())
        : findLive(claim.member());
  }

  public Optional<Container> findLive(String id) {
    return ledger.findLive(id);
  }

  private void track(Container container) {
    boolean gone = container.state() == State.GONE;
    Claim claim = container.claim();
    if (claim != null && claim.member() != null) {
      claimsByMember.compute(claim.member(), (id, old) -> gone ? null : container);
    }
  }
}
