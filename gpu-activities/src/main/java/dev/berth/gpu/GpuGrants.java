package dev.berth.gpu;

import dev.berth.ledger.Attempt;
import dev.berth.ledger.Ledger;
import dev.berth.model.GpuStatus.Availability;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;

/**
 * Has the driver confirm the GPUs that an attempt is about to get, asking about each side by side.
 */
record GpuGrants(
    GpuInventory inventory, GpuHolders holders, Ledger ledger, ExecutorService threads) {
  /**
   * Whether the driver agrees that the GPUs which are being granted have no other user. One that it
   * is slow about is passed over, if another is free.
   */
  boolean confirm(Attempt attempt, Duration patience) throws InterruptedException {
    Map<Gpu, CompletableFuture<Boolean>> answers = new LinkedHashMap<>();
    inventory
        .heldBy(attempt)
        .forEach(
            gpu -> answers.put(gpu, CompletableFuture.supplyAsync(() -> confirm(gpu), threads)));
    long deadline = System.nanoTime() + patience.toNanos();
    boolean all = true;
    for (Map.Entry<Gpu, CompletableFuture<Boolean>> answer : answers.entrySet()) {
      try {
        all &= answer.getValue().get(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
      } catch (TimeoutException | ExecutionException late) {
        // Several may be slow for one cause, and each needs another to take its place.
        long slow = answers.values().stream().filter(one -> !one.isDone()).count();
        boolean canPassOver =
            takesAny(attempt) && inventory.in(Availability.FREE).size() >= Math.max(1, slow);
        all &=
            canPassOver
                ? inventory.recordAnswer(
                    answer.getKey(), GpuDriver.Answer.withhold("the driver is slow to answer"))
                : answer.getValue().join();
      }
    }
    return all;
  }

  /** Exchanges an attempt's doubted GPUs for free ones. Returns false if there are too few. */
  boolean replaceDoubted(String id) {
    return ledger.atomically(() -> {
      Attempt attempt = ledger.get(id);
      List<Gpu> usable =
          Stream.concat(
                  inventory.heldBy(attempt).stream().filter(inventory::isSound),
                  inventory.in(Availability.FREE).stream())
              .toList();
      int count = attempt.heldGpus().size();
      if (!takesAny(attempt) || inventory.mostTogether(usable) < count) {
        return false;
      }
      List<String> chosen = inventory.choose(usable, count);
      ledger.commit(id, now -> now.withAllocation(held -> held.withGpus(chosen)));
      return true;
    });
  }

  /** A share, or a job that named its GPUs, goes back to the scheduler instead. */
  private static boolean takesAny(Attempt attempt) {
    return attempt.allocation().gpuPart() == null && attempt.spec().gpuDevices().isEmpty();
  }

  /** Once one share has been confirmed, the driver would only show that share's own processes. */
  boolean confirm(Gpu gpu) {
    BooleanSupplier isShared =
        () ->
            holders.of(gpu.uuid()).stream()
                .anyMatch(holder ->
                    holder.allocation().gpuPart() != null
                        && (holder.startedAt() != null
                            || holder.step(AllocationStep.NAME).applied()));
    synchronized (inventory.lockFor(gpu.uuid())) {
      if (isShared.getAsBoolean()) {
        return true;
      }
      GpuDriver.Answer answer = inventory.driver().askToGrant(gpu);
      return isShared.getAsBoolean() || inventory.recordAnswer(gpu, answer);
    }
  }
}
