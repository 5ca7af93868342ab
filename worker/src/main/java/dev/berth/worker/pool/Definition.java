package dev.berth.worker.pool;

import static java.util.Objects.requireNonNull;

import dev.berth.ledger.Attempt;
import dev.berth.ledger.Membership;
import dev.berth.linux.Identity;
import dev.berth.model.Pool;

/**
 * A pool as the node stores it.
 *
 * @param user whom its members run as
 * @param owner the uid that may change it, beside root
 * @param configured whether it comes from the node's configuration
 */
public record Definition(Pool pool, Identity user, int owner, boolean configured, String revision) {
  public String name() {
    return pool.name();
  }

  public boolean isOpenTo(int uid) {
    return pool.shared() || uid == 0 || uid == owner || uid == user.uid();
  }

  Membership membership() {
    return new Membership(name(), revision, pool.shared(), pool.mostUses());
  }

  boolean includes(Attempt member) {
    return revision.equals(requireNonNull(member.memberState()).membership().revision());
  }
}
