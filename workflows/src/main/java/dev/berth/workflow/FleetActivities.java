package dev.berth.workflow;

import dev.berth.model.DestroyRequest;
import dev.berth.model.Ending;
import dev.berth.model.Span;
import dev.berth.model.Spec;
import io.temporal.activity.ActivityInterface;
import io.temporal.activity.ActivityMethod;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What the workflows ask of whichever node is at hand. Every method can be repeated. */
@ActivityInterface
public interface FleetActivities {
  /**
   * A request for nodes.
   *
   * @param job only the fields that decide where it fits
   * @param mayQueue whether the job may be left in the queue of a node that has no room
   * @param barred nodes that are out of the question
   * @param pauses nodes that were full after all, and how long to leave each alone
   */
  record Need(
      Spec job, int nodes, boolean mayQueue, Set<String> barred, Map<String, Span> pauses) {}

  /** What came of a need. */
  enum Fit {
    /** The nodes have room, by their records. */
    NOW,
    /** The job has no other node, so it takes its turn in this one's queue. */
    ONLY,
    /** The job names a node that has no record. */
    UNKNOWN,
    /** No nodes yet. */
    LATER
  }

  /**
   * The answer to a need.
   *
   * @param nodeTimeout how long a node may be silent before its jobs are given up
   */
  record Choice(Fit fit, List<String> nodes, @Nullable String firstAddress, Span nodeTimeout) {}

  /** Fails if the need can never be met. */
  Choice choose(Need need);

  /** As {@link #choose}, but it waits until there are nodes. */
  Choice awaitRoom(Need need);

  /** Leaves a Destroy on the node's queue, where it waits for as long as the node is away. */
  void requestDestroy(String node, DestroyRequest request);

  /** Whether an equal request has the id. Fails if a different one has. */
  @ActivityMethod(name = "IsClaimed") // As in the histories of earlier releases.
  boolean isTakenBy(String id, Job.Fingerprint fingerprint);

  /** Waits for the workflow that has claimed the id. */
  Ending awaitEnding(String id);
}
