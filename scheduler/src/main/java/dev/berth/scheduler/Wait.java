package dev.berth.scheduler;

import static java.util.Objects.requireNonNull;

import dev.berth.model.Resources;
import dev.berth.model.Words;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * Why a job does not start now.
 *
 * @param place its number in the queue, from 1
 * @param room what its request fell short of
 * @param detail the reason in words, where the scheduler was given one
 * @param startsBy the latest that it will start, where that is known
 * @param nodes set in a cluster's plan, where the rest is about the nearest node that falls short
 */
public record Wait(
    Cause cause,
    int place,
    Resources asks,
    Resources room,
    @Nullable String detail,
    @Nullable Instant startsBy,
    @Nullable Nodes nodes) {
  /**
   * How many nodes a job needs of a cluster.
   *
   * @param found how many do not have its {@link Cause} or a worse one
   */
  public record Nodes(int wanted, int found) {}

  /** What the job waits for. */
  public enum Cause {
    /** Something of its own, such as its image. */
    BLOCKED,
    /** No job may start. */
    CLOSED,
    /** It asks for more than the node has. */
    TOO_LARGE,
    /** It might not end before the node is drained. */
    MAINTENANCE,
    /** Its user holds as many GPUs as they may. */
    USER_LIMIT,
    NO_ROOM,
    /** Enough GPUs are free, but not those that it needs. */
    OTHER_GPUS,
    /** There is room, but it is reserved for a job that is ahead. */
    EARLIER_JOBS,
    /** Its room is coming, from jobs that have been preempted. */
    PREEMPTION,
    /** Its room is coming in a moment, from warm members. */
    EVICTION,
    /** It may run on fewer nodes than it needs. */
    TOO_FEW_NODES,
    /** It would fit, but only keeps room for a job of the cluster's. */
    PLACEHOLDER
  }

  static Wait of(Cause cause, Resources asks) {
    return of(cause, asks, asks, null);
  }

  /** One that has no place yet. */
  static Wait of(Cause cause, Resources asks, Resources room, @Nullable String detail) {
    return new Wait(cause, 0, asks, room, detail, null, null);
  }

  Wait at(int number) {
    return new Wait(cause, number, asks, room, detail, startsBy, nodes);
  }

  Wait until(@Nullable Instant start) {
    return new Wait(cause, place, asks, room, detail, start, nodes);
  }

  Wait among(int wanted, int found) {
    return new Wait(cause, place, asks, room, detail, startsBy, new Nodes(wanted, found));
  }

  /** For sorting a queue: its place, but a job that waits for something of its own comes last. */
  public int rank() {
    return cause == Cause.BLOCKED ? Integer.MAX_VALUE : place;
  }

  /** Whether it has been given room that others are leaving. */
  public boolean hasRoomComing() {
    return cause == Cause.PREEMPTION || cause == Cause.EVICTION;
  }

  /** Follows "it", as in "it needs 2 GPUs (1 free)". */
  public String reason() {
    return switch (cause) {
      case BLOCKED, CLOSED -> requireNonNull(detail);
      case TOO_LARGE -> shortage("on this node", "on the closest node", "large enough");
      case NO_ROOM -> shortage("free", "free on the closest node", "with room");
      case TOO_FEW_NODES ->
          requireNonNull(nodes).found == 0
              ? "waits for a node that it may run on"
              : nodeShortage(nodes, "that it may run on");
      case PLACEHOLDER -> "waits for the cluster to start it";
      case OTHER_GPUS -> "needs other GPUs than those that are free";
      case EARLIER_JOBS -> "waits for earlier jobs";
      case MAINTENANCE -> "has no time limit that ends before the node's maintenance";
      case USER_LIMIT -> "would take its user past their limit of " + detail;
      case PREEMPTION, EVICTION -> "waits for the work that it has displaced to end";
    };
  }

  private String shortage(String onANode, String inACluster, String forAGang) {
    if (nodes == null) {
      return asks.shortage(room, onANode);
    }
    return nodes.wanted == 1 ? asks.shortage(room, inACluster) : nodeShortage(nodes, forAGang);
  }

  private static String nodeShortage(Nodes nodes, String label) {
    return "needs %s (%d %s)".formatted(Words.count(nodes.wanted, "node"), nodes.found, label);
  }
}
