package dev.berth.gpu;

import dev.berth.ledger.Ledger;
import dev.berth.model.BerthException;
import java.io.IOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Lets go of each whole GPU that is drained and empty, so that it can be reset or sliced, and
 * discovers it again before it returns to service.
 */
final class Attachments {
  private static final Logger log = LoggerFactory.getLogger(Attachments.class);
  private static final String RETURNING = "it is being discovered again";

  private final GpuInventory inventory;
  private final Maintenance driver;
  private final Ledger ledger;

  /** By whole GPU, why it is not in service even if it has no drain. */
  private final Map<String, String> away = new ConcurrentHashMap<>();

  /** What repairs need, whatever the drains say: true for attached, and false for let go. */
  private final Map<String, Boolean> pinned = new HashMap<>();

  private Set<String> detached = Set.of();

  Attachments(GpuInventory inventory, Maintenance driver, Ledger ledger) {
    this.inventory = inventory;
    this.driver = driver;
    this.ledger = ledger;
  }

  @Nullable String whyAway(String parent) {
    return away.get(parent);
  }

  /** Brings the driver in line with the drains. */
  synchronized void followDrains() {
    Set<String> unneeded = detachUnneeded();
    for (String parent : List.copyOf(away.keySet())) {
      if (!unneeded.contains(parent) && !pinned.containsKey(parent)) {
        try {
          inventory.rediscover(driver, parent);
          away.remove(parent);
        } catch (IOException failure) {
          String why = BerthException.describe(failure);
          if (!why.equals(away.put(parent, why))) {
            log.warn("{} cannot return to service: {}", parent, why);
          }
        }
      }
    }
  }

  /** Keeps a GPU attached, or let go, until {@link #unpin}. */
  synchronized void pin(String parent, boolean attached) {
    pinned.put(parent, attached);
    var _ = detachUnneeded();
  }

  synchronized void unpin(String parent) {
    pinned.remove(parent);
  }

  private Set<String> detachUnneeded() {
    // Under the ledger's lock, so that no GPU is granted between the decision and the mark.
    Set<String> unneeded =
        ledger.atomically(() -> {
          Set<String> parents =
              new HashSet<>(driver.keepsGpusOpen() ? inventory.drainedAndEmpty() : Set.of());
          pinned.forEach((parent, attached) -> {
            if (attached) {
              parents.remove(parent);
            } else {
              parents.add(parent);
            }
          });
          parents.forEach(parent -> away.put(parent, RETURNING));
          return parents;
        });
    if (!unneeded.equals(detached)) {
      driver.letGo(unneeded);
      detached = unneeded;
    }
    return unneeded;
  }
}
