package dev.berth.worker.guard;

import dev.berth.cgroup.Cgroups;
import dev.berth.ledger.Attempt;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.Members;
import dev.berth.process.Stopper;
import dev.berth.sandbox.Sandboxes;
import dev.berth.worker.lifecycle.Chores;
import java.io.IOException;
import java.util.Optional;

/** The node's guards of memory, task ids and disk. */
public final class Guards {
  private final MemoryGuard memory;
  private final TaskGuard tasks;
  private final DiskGuard disk;

  /** Sets the limits that the kernel keeps, which hold whether or not a worker runs. */
  public Guards(
      Ledger ledger, Members members, Cgroups cgroups, Sandboxes sandboxes, Stopper stopper)
      throws IOException {
    cgroups
        .allJobs()
        .enforce(
            ledger.live().stream()
                .map(Attempt::allocation)
                .mapToLong(allocation -> allocation.reserved().memoryBytes())
                .sum());
    memory = new MemoryGuard(ledger, members, cgroups, stopper);
    tasks = new TaskGuard(ledger, cgroups, stopper);
    disk = new DiskGuard(ledger, cgroups, sandboxes, stopper);
  }

  public void start(Chores chores) {
    chores.paced("memory-guard", memory::look);
    chores.paced("task-guard", tasks::look);
    chores.paced("disk-guard", disk::look);
  }

  public boolean diskWasShortSince(long nanos) {
    return disk.wasShortSince(nanos);
  }

  /** What a new job would lack. Memory is not among them: a job that reserves it gets it. */
  public Optional<String> shortage() {
    if (disk.isExhausted()) {
      return Optional.of("room on the node's disk");
    }
    return tasks.isExhausted() ? Optional.of("the node to have task ids again") : Optional.empty();
  }
}
