package dev.berth.ledger;

import dev.berth.linux.Identity;
import dev.berth.model.Spec;
import java.time.Instant;
import java.util.List;

/**
 * What was asked for, and by whom.
 *
 * @param spec as it now stands: completed from its image, or resized
 * @param specDigest tells a repeated request from a conflict, after the environment is erased too;
 *     empty for a tombstone
 * @param owner the uid that asked, whose images and credentials it uses
 * @param underPolicy whether it came through a site's Temporal
 */
public record Admission(
    String id,
    Spec spec,
    String specDigest,
    Identity user,
    int owner,
    boolean underPolicy,
    Instant at) {

  /** Stands in for a container whose destroy arrived before any launch. */
  public static Admission tombstone(String id) {
    Identity root = new Identity(0, 0, List.of(), Identity.USUAL_UMASK, "root", "/");
    return new Admission(id, Spec.reference(id), "", root, 0, false, Instant.now());
  }

  public Admission runningAs(Identity other) {
    return new Admission(id, spec, specDigest, other, owner, underPolicy, at);
  }

  Admission withSpec(Spec changed) {
    return new Admission(id, changed, specDigest, user, owner, underPolicy, at);
  }
}
