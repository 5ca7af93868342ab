package dev.berth.worker.lifecycle;

import static dev.berth.model.BerthException.Kind.NO_CAPACITY;
import static java.util.Objects.requireNonNull;

import dev.berth.ledger.Container;
import dev.berth.ledger.Ledger;
import dev.berth.model.Size;
import dev.berth.model.Spec;
import dev.berth.model.State;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Bounds how many containers the node has, and how much of the worker's heap their specs take. A
 * user may have no more than would be left for the others. The ledger's lock guards it.
 */
final class Quotas {
  private static final int MOST_CONTAINERS = 20_000;
  private static final int BYTES_OF_A_STRING = 64;

  private record Load(long containers, long bytes) {
    static final Load NONE = new Load(0, 0);

    Load plus(Load other, int sign) {
      return new Load(containers + sign * other.containers, bytes + sign * other.bytes);
    }
  }

  private final long mostBytes = Runtime.getRuntime().maxMemory() / 3;
  private final Map<String, Load> byContainer = new HashMap<>();
  private final Map<Integer, Load> byUser = new HashMap<>();
  private Load total = Load.NONE;

  Quotas(Ledger ledger) {
    ledger.live().forEach(this::track);
    ledger.onChange((before, after) -> track(after));
  }

  void check(Container container) {
    Load added = loadOf(container);
    Load all = total.plus(added, 1);
    // Root may fill the node.
    Load own =
        container.owner() == 0
            ? Load.NONE
            : byUser.getOrDefault(container.owner(), Load.NONE).plus(added, 1);
    if (all.containers > MOST_CONTAINERS) {
      throw NO_CAPACITY.because("the node has its limit of " + MOST_CONTAINERS + " containers");
    } else if (own.containers > MOST_CONTAINERS - all.containers) {
      throw NO_CAPACITY.because(
          "this user has "
              + (own.containers - 1)
              + " containers; the node's other places are kept for other users");
    } else if (own.bytes > mostBytes - all.bytes) {
      throw NO_CAPACITY.because(
          "the commands and variables of the jobs on this node take "
              + new Size(total.bytes).rounded()
              + " of the worker's memory; wait for some to end, or pass fewer variables");
    }
  }

  private void track(Container container) {
    boolean gone = container.state() == State.GONE;
    if (gone == byContainer.containsKey(container.id())) {
      Load load = gone ? requireNonNull(byContainer.remove(container.id())) : loadOf(container);
      if (!gone) {
        byContainer.put(container.id(), load);
      }
      int sign = gone ? -1 : 1;
      total = total.plus(load, sign);
      byUser.put(
          container.owner(), byUser.getOrDefault(container.owner(), Load.NONE).plus(load, sign));
    }
  }

  private static Load loadOf(Container container) {
    Spec spec = container.spec();
    return new Load(
        1,
        Stream.of(
                spec.command(),
                spec.env().keySet(),
                spec.env().values(),
                spec.secrets().keySet(),
                spec.secrets().values(),
                spec.labels().keySet(),
                spec.labels().values())
            .flatMap(Collection::stream)
            .mapToLong(text -> BYTES_OF_A_STRING + text.length())
            .sum());
  }
}
