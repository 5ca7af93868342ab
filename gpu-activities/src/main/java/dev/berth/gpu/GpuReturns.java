package dev.berth.gpu;

import static java.util.Objects.requireNonNull;

import dev.berth.ledger.Attempt;
import dev.berth.ledger.GpuLoans;
import dev.berth.ledger.Ledger;
import dev.berth.linux.Poll;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;

/**
 * Gets GPUs back from containers that are being destroyed, asking the driver about each side by
 * side.
 */
record GpuReturns(
    GpuInventory inventory,
    GpuHolders holders,
    GpuMeter meter,
    Ledger ledger,
    ExecutorService threads) {
  /** A hook that has just passed its deadline takes a moment to be killed. */
  private static final Duration HOOK_ENDING = Duration.ofMillis(100);

  /**
   * Takes back a container's GPUs. While anything of the job lives, one that it may be using is
   * withheld in its name, and this throws. It also throws while a hook has them.
   */
  void takeBack(Attempt attempt, boolean jobIsEmpty) throws IOException, InterruptedException {
    if (attempt.heldGpus().isEmpty()) {
      return;
    }
    String id = attempt.id();
    if (!Poll.until(HOOK_ENDING, () -> whyLent(id).isEmpty())) {
      throw new IOException(whyLent(id).orElse("a hook had the GPUs"));
    }
    List<CompletableFuture<Optional<String>>> answers =
        attempt.heldGpus().stream()
            .map(uuid ->
                CompletableFuture.supplyAsync(() -> takeBack(id, uuid, jobIsEmpty), threads))
            .toList();
    List<String> withheld = answers.stream().flatMap(answer -> answer.join().stream()).toList();
    if (!withheld.isEmpty()) {
      throw new IOException(String.join("; ", withheld));
    }
  }

  /** Returns why the GPU is withheld, if it is. */
  private Optional<String> takeBack(String id, String uuid, boolean jobIsEmpty) {
    Gpu gpu = inventory.find(List.of(uuid)).stream().findFirst().orElse(null);
    synchronized (inventory.lockFor(uuid)) {
      // Another undo may have returned it meanwhile, and another job may have it by now.
      if (!ledger.get(id).heldGpus().contains(uuid)) {
        return Optional.empty();
      }
      boolean listed = gpu != null && gpu.defect() == null;
      // While other shares remain, the driver's word on the whole GPU is about them.
      boolean isLast = holders.beside(uuid, id).isEmpty();
      boolean hasLeft =
          !isLast && (jobIsEmpty || (listed && meter.showsOnlyOthers(requireNonNull(gpu), id)));
      if (!hasLeft) {
        GpuDriver.Answer answer =
            gpu == null || !listed
                ? GpuDriver.Answer.withhold("the driver no longer lists it")
                : jobIsEmpty ? inventory.driver().askToGrant(gpu) : inventory.driver().ask(gpu);
        if (!jobIsEmpty && answer.use() != GpuDriver.Use.IDLE) {
          ledger.record(
              id, now -> now.withAllocation(held -> held.withholding(uuid, answer.detail())));
          return Optional.of(uuid + " is quarantined: " + answer.detail());
        }
        if (gpu != null) {
          inventory.recordAnswer(gpu, answer);
        }
      }
      return ledger.atomically(() -> {
        // A hook's retry may have begun while the driver was being asked.
        Optional<String> lent = whyLent(id);
        if (lent.isEmpty()) {
          ledger.record(id, now -> now.withAllocation(held -> held.returning(uuid, ledger.now())));
        }
        return lent;
      });
    }
  }

  private Optional<String> whyLent(String id) {
    return GpuLoans.borrower(ledger.get(id)).map(hook -> "hook " + hook + " still has the GPUs");
  }
}
