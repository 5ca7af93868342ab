package dev.berth.cgroup;

import static java.util.Objects.requireNonNull;

import dev.berth.ledger.Attempt;
import dev.berth.ledger.Claim;
import dev.berth.ledger.Role;

/**
 * Where a container's cgroups are, under the root of each hierarchy. A claim's job is inside its
 * member's, so that one limit holds both, and a member is never empty while its claim lives.
 *
 * @param limited has the limits
 * @param job has all that counts as the job
 * @param entered is where the job's processes are, and has the device rules
 */
record Layout(String limited, String job, String entered, String supervisor) {
  private static final String SEAT = "/seat-";

  static Layout ofJob(String id) {
    String job = directory(id) + "/job";
    return new Layout(job, job, job, directory(id) + "/supervisor");
  }

  /** A v2 cgroup with children that count their own use cannot hold processes. */
  static Layout ofMember(String id) {
    Layout plain = ofJob(id);
    return new Layout(plain.job, plain.job, plain.job + "/warm", plain.supervisor);
  }

  static Layout ofSeat(String member, int number) {
    String limited = ofJob(member).job;
    String seat = limited + SEAT + number;
    return new Layout(limited, seat, seat, seatSupervisors(member) + SEAT + number);
  }

  static Layout of(Attempt attempt) {
    Claim claim = attempt.claim();
    if (claim != null && claim.seat() != null) {
      return ofSeat(requireNonNull(claim.member()), claim.seat());
    }
    return attempt.role() == Role.MEMBER ? ofMember(attempt.id()) : ofJob(attempt.id());
  }

  static String seatSupervisors(String member) {
    return directory(member) + "/seats";
  }

  static String directory(String id) {
    return Hierarchy.CONTAINER_PREFIX + id;
  }

  boolean isMember() {
    return !job.equals(entered);
  }

  boolean isSeat() {
    return !job.equals(limited);
  }
}
