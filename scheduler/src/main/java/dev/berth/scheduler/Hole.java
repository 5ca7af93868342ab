package dev.berth.scheduler;

import dev.berth.model.Resources;
import java.util.ArrayList;
import java.util.List;

/**
 * The room that a node has left, as {@link Demand} needs it to compare placements.
 *
 * @param room with the GPUs that are whole
 * @param gpuBytes the memory of the node's largest GPU; 0 if none can be shared
 * @param parts the memory that is left on each shared GPU
 */
record Hole(Resources room, long gpuBytes, List<Long> parts) {
  /** What is left once a job is in it. */
  Hole without(Fit fit, long shareBytes) {
    if (shareBytes == 0) {
      return new Hole(room.minus(fit.asks()), gpuBytes, parts);
    }
    List<Long> left = new ArrayList<>(parts);
    long before = fit.joined() == null ? gpuBytes : fit.joined().freeBytes();
    if (fit.joined() != null) {
      left.remove(Long.valueOf(before));
    }
    left.add(before - shareBytes);
    return new Hole(room.minus(fit.asks()), gpuBytes, left);
  }

  /** Whole GPUs and parts together. */
  double gpus() {
    long bytes = 0;
    for (long part : parts) {
      bytes += part;
    }
    return room.gpus() + (double) bytes / Math.max(1, gpuBytes);
  }
}
