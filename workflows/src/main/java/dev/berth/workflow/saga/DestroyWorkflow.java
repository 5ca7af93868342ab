package dev.berth.workflow.saga;

import static dev.berth.model.BerthException.Kind.INVALID;
import static dev.berth.model.BerthException.Kind.NOT_FOUND;

import dev.berth.model.DestroyRequest;
import dev.berth.model.Outcome;
import dev.berth.model.State;
import dev.berth.model.Status;
import dev.berth.workflow.Destroy;
import dev.berth.workflow.NodeActivities;
import dev.berth.workflow.NodeActivities.KillProgress;
import dev.berth.workflow.NodeActivities.Plan;
import dev.berth.workflow.Payloads;
import io.temporal.workflow.ContinueAsNewOptions;
import io.temporal.workflow.Workflow;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Fence, kill, then undo every step in reverse. The kill can only delay the undos, until its
 * timeout; no undo can stop another; and it ends only when the node finds nothing left.
 */
public final class DestroyWorkflow implements Destroy {
  private final NodeActivities node = Calls.quick();
  private final Retries retries = new Retries();
  private final OperatorPage page = new OperatorPage();
  private final List<DestroyRequest> requests = new ArrayList<>();
  private boolean woken;

  @Override
  public Status destroy(@Nullable DestroyRequest request) {
    if (request == null || request.id() == null) {
      throw Payloads.failure(INVALID.because("Destroy takes {\"id\": ...} as its input"));
    }
    return Calls.uncancellable(() -> {
      Status status = destroyUntilGone(request);
      // This one ended an attempt. A request that joined late means the job, which may have
      // another.
      return request.token() == null || requests.isEmpty()
          ? status
          : destroyUntilGone(withIdOf(request, requests.remove(0)));
    });
  }

  private Status destroyUntilGone(DestroyRequest request) {
    Plan plan = node.fence(request, Outcome.Reason.STOPPED.outcome());
    if (plan.equals(Plan.OF_ANOTHER_JOB)) {
      throw Payloads.failure(
          NOT_FOUND.because("the job that was meant no longer has the id " + request.id()));
    }
    Saga saga = new Saga(plan);

    while (true) {
      KillProgress kill = kill(request, plan.id());
      if (!kill.empty() && kill.millisLeft() > 0) {
        Workflow.await(Duration.ofMillis(kill.millisLeft()), () -> woken);
        continue;
      }
      Status status = saga.compensate();
      page.show(status, kill.rounds());
      if (status.state() == State.GONE) {
        retries.cancel();
        return status;
      }
      retries.keepUndoing(plan.id(), status);
      Workflow.await(OperatorPage.freshFor(status), () -> woken || retries.anUndoSucceeded());
      if (Workflow.getInfo().isContinueAsNewSuggested()) {
        retries.cancel();
        Calls.continueAsNew(ContinueAsNewOptions.newBuilder(), request);
      }
    }
  }

  private static DestroyRequest withIdOf(DestroyRequest first, DestroyRequest joined) {
    return new DestroyRequest(first.id(), joined.grace(), joined.token());
  }

  private KillProgress kill(DestroyRequest request, String id) {
    woken = false;
    while (!requests.isEmpty()) {
      node.fence(withIdOf(request, requests.remove(0)), Outcome.Reason.STOPPED.outcome());
    }
    KillProgress kill = node.kill(id);
    if (!kill.empty() && !kill.inGrace()) {
      retries.keepKilling(id);
    }
    return kill;
  }

  @Override
  public void join(@Nullable DestroyRequest request) {
    if (request != null) {
      requests.add(request);
    }
    wake();
  }

  @Override
  public void wake() {
    woken = true;
  }
}
