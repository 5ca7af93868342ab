package dev.berth.worker.temporal;

import static dev.berth.model.BerthException.Kind.UNAVAILABLE;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.berth.gpu.Repairs;
import dev.berth.linux.Threads;
import dev.berth.model.BerthException;
import dev.berth.model.RepairRequest;
import dev.berth.workflow.Names;
import dev.berth.workflow.Payloads;
import dev.berth.workflow.RepairActivities;
import io.temporal.activity.Activity;
import io.temporal.client.WorkflowExecutionAlreadyStarted;
import io.temporal.client.WorkflowOptions;
import io.temporal.common.SearchAttributes;
import io.temporal.failure.ApplicationErrorCategory;
import io.temporal.failure.ApplicationFailure;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;

/** Starts this node's Repair workflows, and runs their activities. */
public final class RepairWorker implements RepairActivities {
  private static final Duration HEARTBEAT = Duration.ofSeconds(1);

  /** A step that returns nothing. */
  private interface Action {
    void run(String gpu) throws IOException, InterruptedException;
  }

  private final Repairs repairs;
  private final TemporalLink temporal;
  private final String node;
  private final ExecutorService threads = Threads.onDemand("repair");

  public RepairWorker(Repairs repairs, TemporalLink temporal, String node) {
    this.repairs = repairs;
    this.temporal = temporal;
    this.node = node;
  }

  /** Gives each open repair a workflow, if it has none yet or has lost it. */
  public synchronized void startWorkflows() {
    if (!temporal.isReachable()) {
      return;
    }
    for (String gpu : repairs.open()) {
      try {
        temporal
            .client()
            .newUntypedWorkflowStub(
                "Repair",
                WorkflowOptions.newBuilder()
                    .setWorkflowId(Names.repair(node, gpu))
                    .setTaskQueue(Names.taskQueue(node))
                    .setWorkflowTaskTimeout(Duration.ofSeconds(5))
                    .setStaticSummary("Repair `%s` on `%s`".formatted(gpu, node))
                    .setTypedSearchAttributes(
                        SearchAttributes.newBuilder().set(Names.NODE, node).build())
                    .build())
            .start(new RepairRequest(gpu));
      } catch (WorkflowExecutionAlreadyStarted running) {
        // This repair already has its workflow.
      }
    }
  }

  @Override
  public String drainGpu(String gpu) {
    return beating(() -> repairs.drain(gpu));
  }

  @Override
  public void waitUntilEmpty(String gpu) {
    Optional<String> user = beating(() -> repairs.user(gpu));
    if (user.isPresent()) {
      throw ApplicationFailure.newBuilder()
          .setMessage(user.get())
          .setType("in-use")
          .setCategory(ApplicationErrorCategory.BENIGN)
          .build();
    }
  }

  @Override
  public void letGoOfDriver(String gpu) {
    run(repairs::letGo, gpu);
  }

  @Override
  public void resetGpu(String gpu) {
    run(repairs::reset, gpu);
  }

  @Override
  public void checkGpu(String gpu) {
    run(repairs::check, gpu);
  }

  @Override
  public void returnToService(String gpu) {
    run(repairs::returnToService, gpu);
  }

  @Override
  public void leaveDrained(String gpu, String why) {
    run(same -> repairs.leaveDrained(same, why), gpu);
  }

  private void run(Action action, String gpu) {
    String _ =
        beating(() -> {
          action.run(gpu);
          return gpu;
        });
  }

  /** A cancellation leaves the work running, since half a reset is worse than a whole one. */
  private <T> T beating(Callable<T> work) {
    Future<T> result = threads.submit(work);
    while (true) {
      try {
        return result.get(HEARTBEAT.toMillis(), MILLISECONDS);
      } catch (TimeoutException running) {
        Activity.getExecutionContext().heartbeat(null);
      } catch (ExecutionException failed) {
        Throwable cause = requireNonNull(failed.getCause());
        throw Payloads.failure(
            cause instanceof BerthException typed
                ? typed
                : UNAVAILABLE.because(BerthException.describe(cause), failed));
      } catch (InterruptedException stopping) {
        Thread.currentThread().interrupt();
        throw Activity.wrap(stopping);
      }
    }
  }
}
