package dev.berth.ledger;

import org.jspecify.annotations.Nullable;

/**
 * How a member stands between claims. Each claim has a seat of its own: a cgroup, and a process in
 * it that waits to become the claim's command.
 *
 * @param seat the number of the present seat
 * @param seatPid its first process; null until the member is ready
 * @param user the uid that it has served, and the only one that it will serve again
 */
public record MemberState(
    Membership membership, int seat, @Nullable Integer seatPid, int uses, @Nullable Integer user) {
  public static MemberState cold(Membership membership) {
    return new MemberState(membership, 1, null, 0, null);
  }

  public MemberState seated(int pid) {
    return new MemberState(membership, seat, pid, uses, user);
  }

  /** After a claim that never started its command. */
  public MemberState vacated() {
    return new MemberState(membership, seat + 1, null, uses, user);
  }

  public MemberState usedBy(int uid) {
    return new MemberState(membership, seat + 1, null, uses + 1, uid);
  }

  public boolean ready() {
    return seatPid != null;
  }

  /** Whether it belongs to a shared pool but has served a user, and so can serve no other. */
  public boolean keptForOneUser() {
    return membership.shared() && user != null;
  }

  public boolean mayServe(int uid) {
    return user == null || user == uid;
  }

  /** Whether it may serve again after its next, or present, claim. */
  public boolean outlastsAClaim() {
    return uses + 1 < membership.mostUses();
  }
}
