package dev.berth.activity;

import dev.berth.ledger.Attempt;

/** A node's Launch and Destroy workflows, as Temporal has them. */
public interface Sagas {
  boolean isReachable();

  /** Returns false if the attempt has one that is open. */
  boolean startLaunch(Attempt attempt);

  /** Starts the attempt's own Destroy, or wakes it if it is open. Returns its workflow id. */
  String startDestroy(Attempt attempt, String token);

  /** Returns false if the workflow is not open. */
  boolean wake(String workflowId);

  /** Whether a workflow is open and able to go on. One that is wedged is terminated. */
  boolean isAlive(String workflowId, String runId);

  /** Whether Temporal has no record of a run, as after its database was replaced. */
  boolean isForgotten(String workflowId, String runId);
}
