package dev.berth.ledger;

import static java.util.Objects.requireNonNull;

import dev.berth.model.Resources;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The member that a job runs in. Only the job's record says so, which makes taking one a single
 * write.
 *
 * @param revision of its pool, as the claim was admitted to it
 * @param template what a member of its pool holds
 * @param hit whether the member was ready when it was taken
 * @param seat null until the member is ready
 * @param gpus the member's, which the claim shares
 */
public record Claim(
    String revision,
    Resources template,
    @Nullable String member,
    boolean hit,
    @Nullable Integer seat,
    List<String> gpus) {
  public static Claim on(String revision, Resources template) {
    return new Claim(revision, template, null, false, null, List.of());
  }

  public Claim taking(Attempt taken) {
    Claim bound =
        new Claim(
            revision,
            template,
            taken.id(),
            requireNonNull(taken.memberState()).ready(),
            null,
            List.of());
    return bound.hit ? bound.seatedIn(taken) : bound;
  }

  public Claim seatedIn(Attempt ready) {
    return new Claim(
        revision,
        template,
        member,
        hit,
        requireNonNull(ready.memberState()).seat(),
        ready.heldGpus());
  }
}
