package dev.berth.workflow.saga;

import static java.util.Objects.requireNonNullElse;

import dev.berth.model.Status;
import dev.berth.model.StepStatus;
import dev.berth.model.StepStatus.Phase;
import dev.berth.workflow.NodeActivities;
import dev.berth.workflow.NodeActivities.Plan;
import dev.berth.workflow.NodeActivities.StepResult;
import dev.berth.workflow.NodeActivities.Verdict;
import io.temporal.workflow.CancellationScope;
import java.util.List;

/**
 * Runs a container's steps forwards or backwards. Temporal's own Saga stops at the first failed
 * compensation or drops the failure; this one goes on, and the node records each outcome.
 */
final class Saga {
  private final NodeActivities node = Calls.quick();
  private final String id;
  private final List<String> steps;
  private List<String> toUndo;

  Saga(Plan plan) {
    id = plan.id();
    steps = plan.steps();
    // A local activity's result reaches history late, so history cannot say what ran: undo all.
    toUndo = requireNonNullElse(plan.undos(), steps);
  }

  /** Applies the steps in order, up to the first that is not done. */
  StepResult apply() {
    for (String step : steps) {
      CancellationScope.throwCanceled();
      StepResult result = run(step, Phase.APPLY);
      if (result.verdict() != Verdict.DONE) {
        return result;
      }
    }
    return new StepResult(Verdict.DONE, null);
  }

  /** Tries each unfinished undo once, last step first, whatever comes of the others. */
  Status compensate() {
    for (int i = toUndo.size() - 1; i >= 0; i--) {
      run(toUndo.get(i), Phase.UNDO);
    }
    Status status = node.finish(id);
    toUndo = unfinished(status);
    return status;
  }

  static List<String> unfinished(Status status) {
    return status.steps().stream().filter(step -> !step.undone()).map(StepStatus::name).toList();
  }

  /** Fast when healthy, visible when not: a slow call is awaited by a regular activity. */
  private StepResult run(String step, Phase phase) {
    StepResult result = Calls.runStep(id, step, phase);
    return result.verdict() == Verdict.RUNNING ? Calls.awaitStep(id, step, phase) : result;
  }
}
