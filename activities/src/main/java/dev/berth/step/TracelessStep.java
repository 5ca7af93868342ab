package dev.berth.step;

import dev.berth.ledger.Attempt;

/** A step that has nothing of its own to give back: what it makes goes with another step's undo. */
public interface TracelessStep extends Step {
  @Override
  default void undo(Attempt attempt) {}

  @Override
  default boolean needsUndo(Attempt attempt) {
    return false;
  }

  @Override
  default boolean holds(Attempt attempt) {
    return false;
  }
}
