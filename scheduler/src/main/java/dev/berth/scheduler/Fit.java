package dev.berth.scheduler;

import dev.berth.model.Resources;
import dev.berth.scheduler.Wait.Cause;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How a job would fit on one node, as the plan stands.
 *
 * @param obstacle null if it can be given room
 * @param asks what it would take there, which is no GPU if it joins others on one
 * @param joined the GPU that it would share with others
 * @param named the whole GPUs that would be set aside for it, if only certain ones suit it
 */
record Fit(
    Node node,
    @Nullable Cause obstacle,
    Resources asks,
    @Nullable SharedGpu joined,
    List<String> named) {
  boolean isPossible() {
    return obstacle == null;
  }

  Fit with(Cause other) {
    return new Fit(node, other, asks, joined, named);
  }

  /** The GPUs that it must be given; empty if any will do. */
  List<String> gpus() {
    return joined == null ? named : List.of(joined.name());
  }
}
