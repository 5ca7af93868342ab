package dev.berth.ledger;

/** What a container is, which decides the steps that it needs. */
public enum Role {
  JOB,
  /** A warm pool's container, launched from its template. */
  MEMBER,
  /** A job that runs inside a member. */
  CLAIM;

  static Role of(boolean isMember, boolean isClaim) {
    return isMember ? MEMBER : isClaim ? CLAIM : JOB;
  }
}
