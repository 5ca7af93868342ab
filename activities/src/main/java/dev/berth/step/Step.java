package dev.berth.step;

import dev.berth.ledger.Attempt;
import dev.berth.ledger.Job;
import dev.berth.ledger.Role;
import dev.berth.model.Spec;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.function.Predicate;

/**
 * One part of a container's isolation: something to set up at launch and to give back at destroy.
 *
 * <ul>
 *   <li>{@code apply} and {@code undo} can be repeated, and {@code undo} is safe after an {@code
 *       apply} that never ran or half ran.
 *   <li>A step finds its resources from the container's record, and writes to the ledger before an
 *       effect that its id alone would not lead back to.
 *   <li>An undo that cannot finish yet throws at once, and is tried again. It never waits for the
 *       job to die, and does not count on another step still being up.
 *   <li>Only a child in the container's {@link ProcessTree} touches a user's path.
 * </ul>
 */
public interface Step {
  String name();

  /** The steps that are applied before this one and undone after it. */
  List<String> needs();

  /** A claim finds most of its isolation in place, in its member. */
  default boolean serves(Role role) {
    return role != Role.CLAIM;
  }

  default boolean appliesTo(Spec spec) {
    return true;
  }

  /** Throws if the apply is bound to fail, so that a job does not wait in the queue for that. */
  default void check(Job job) throws IOException {}

  void apply(Attempt attempt) throws IOException, InterruptedException;

  void undo(Attempt attempt) throws IOException, InterruptedException;

  /**
   * Whether the apply does no more than add to the attempt's record. It then has no activity of its
   * own, and runs in that of the next step.
   */
  default boolean onlyNotes(Attempt attempt) {
    return false;
  }

  /** Whether the undo could find anything to do. If not, it has no activity and counts as done. */
  default boolean needsUndo(Attempt attempt) {
    return true;
  }

  /** Called at start-up for each live container, to end what the last worker left running. */
  default void recover(Attempt attempt) throws IOException, InterruptedException {}

  /** Whether anything of this step is on the machine for a container. */
  boolean holds(Attempt attempt) throws IOException;

  /** What this step holds on the machine for no live container. */
  default List<Leftover> leftovers(Predicate<String> isLive) throws IOException {
    return List.of();
  }

  /** How long one call may take before it is interrupted and counts as failed. */
  default Duration deadline() {
    return Duration.ofSeconds(30);
  }

  /** How often a failing undo is tried. Berth's own steps never give up. */
  default int undoAttempts() {
    return Integer.MAX_VALUE;
  }
}
