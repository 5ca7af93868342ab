package dev.berth.scheduler;

import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Which nodes a job may run on, and how many it needs.
 *
 * @param nodes more than 1 for a gang: all or nothing, on distinct nodes, with the request's {@code
 *     asks} on each
 * @param among the only nodes that will do; null if any
 * @param allGpus it wants every GPU in service on whichever node it gets, whatever {@code asks}
 *     says
 * @param reserved nodes that the last plan reserved for it, kept unless another is clearly sooner,
 *     so that reservations do not flap
 * @param full nodes that have just refused it, whatever their inventories say. It may reserve them.
 */
public record Where(
    int nodes,
    @Nullable Set<String> among,
    boolean allGpus,
    Set<String> reserved,
    Set<String> full) {
  public static final Where ANY = new Where(1, null, false, Set.of(), Set.of());

  public Where {
    if (nodes < 1) {
      throw new IllegalArgumentException("a job needs at least 1 node, not " + nodes);
    }
  }

  boolean allows(String node) {
    return among == null || among.contains(node);
  }
}
