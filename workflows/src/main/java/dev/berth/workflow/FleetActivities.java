package dev.berth.workflow;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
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
   * @param job only the fields that decide when and where it runs
   * @param mayQueue whether the job may be left in the queue of a node that has no room
   * @param barred nodes that are out of the question
   */
  @JsonIgnoreProperties(ignoreUnknown = true)
  record Need(Spec job, int nodes, boolean mayQueue, Set<String> barred) {}

  /** What came of a need. */
  enum Fit {
    /** The nodes are to take it at once, or refuse. */
    NOW,
    /** The job has no other node, so it takes its turn in this one's queue. */
    ONLY,
    /** The job names a node that has no record. */
    UNKNOWN,
    /** It takes its turn in the {@link ClusterQueue}. */
    QUEUE,
    /** No nodes yet. Only histories from before the queue have this. */
    LATER
  }

  /**
   * The answer to a need.
   *
   * @param nodeTimeout how long a node may be silent before its jobs are given up
   * @param hasQueue false for a node that is alone on its Temporal
   * @param tasksAtOnce for an array, how many open tasks would keep the cluster busy
   */
  @JsonIgnoreProperties(ignoreUnknown = true)
  record Choice(
      Fit fit,
      List<String> nodes,
      @Nullable String firstAddress,
      Span nodeTimeout,
      boolean hasQueue,
      int tasksAtOnce) {}

  /** Fails if the need can never be met. */
  Choice choose(Need need);

  /** As {@link #choose}. Histories from the first release may still have this activity open. */
  Choice awaitRoom(Need need);

  /**
   * Those of the jobs that {@code id} comes after which have ended, and whether each succeeded.
   * Fails unless they are all {@code user}'s, for whom null is root.
   */
  Map<String, Boolean> findEnded(String id, Set<String> jobs, @Nullable String user);

  /** Leaves a Destroy on the node's queue, where it waits for as long as the node is away. */
  void requestDestroy(String node, DestroyRequest request);

  /** Whether an equal request has the id. Fails if a different one has. */
  @ActivityMethod(name = "IsClaimed") // As in the histories of earlier releases.
  boolean isTakenBy(String id, Job.Fingerprint fingerprint);

  /** Waits for the workflow that has claimed the id. */
  Ending awaitEnding(String id);
}
