package dev.berth.gpu;

import static java.util.Objects.requireNonNull;

import dev.berth.ledger.Claim;
import dev.berth.ledger.Container;
import dev.berth.ledger.Ledger;
import dev.berth.model.Resources;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The queue. Users take turns, and a turn never changes once it is given. A job that does not fit
 * yet still sets aside what it needs, so later jobs can use only the rest and never starve it. The
 * ledger's lock guards it.
 */
final class Line {
  private static final Comparator<Container> IN_TURN =
      Comparator.comparingLong(Line::turn)
          .thenComparing(container -> container.admission().at())
          .thenComparing(Container::id);

  /**
   * What there is to share out.
   *
   * @param inService the GPUs that are neither drained nor in quarantine
   * @param allGpus how many a job gets that asks for all
   * @param closed what every job waits for, while none may start
   */
  record Supply(
      Resources free, Resources capacity, int inService, int allGpus, @Nullable String closed) {}

  /**
   * Where a job stands.
   *
   * @param number how many jobs wait, up to and including this one
   * @param left the room for later jobs
   */
  record Place(
      String id, boolean isReady, int number, Resources asked, Resources left, Supply supply) {
    static Place front(Supply supply) {
      return new Place("", true, 0, Resources.NONE, supply.free, supply);
    }

    Place followedBy(Container container) {
      Resources asks = askedBy(container, supply.allGpus);
      boolean fits = asks.fitsIn(left) && supply.closed == null;
      // One that needs more than is in service may wait for weeks, so it holds no one up.
      Resources rest =
          asks.fitsIn(supply.capacity.withGpus(supply.inService)) ? left.minus(asks) : left;
      return new Place(container.id(), fits, fits ? number : number + 1, asks, rest, supply);
    }

    String why() {
      String reason;
      if (supply.closed != null) {
        reason = supply.closed;
      } else if (!asked.fitsIn(supply.capacity)) {
        reason = asked.shortage(supply.capacity, "on this node");
      } else {
        reason =
            asked.fitsIn(supply.free)
                ? "waits for earlier jobs"
                : asked.shortage(supply.free, "free");
      }
      return reason + "; number " + number + " in the queue";
    }
  }

  private final List<Container> waiting;

  /** The places of the first so many. They are kept, so that a new job need not walk the line. */
  private final List<Place> places = new ArrayList<>();

  Line(Ledger ledger) {
    waiting = new ArrayList<>(ledger.live().stream().filter(Line::waits).sorted(IN_TURN).toList());
    ledger.onChange(
        (before, after) -> {
          int index = waits(before) ? Collections.binarySearch(waiting, before, IN_TURN) : -1;
          if (index >= 0) {
            waiting.remove(index);
            forgetFrom(index);
          }
          if (waits(after)) {
            index = countAhead(after);
            waiting.add(index, after);
            forgetFrom(index);
          }
        });
  }

  /** A claim's includes its member's. */
  static Resources askedBy(Container container, int allGpus) {
    Claim claim = container.claim();
    Resources asked = Resources.askedBy(container.spec(), allGpus);
    return claim == null ? asked : asked.atLeast(claim.template());
  }

  static boolean waits(Container container) {
    return container.queueTurn() != null && container.grant() == null;
  }

  boolean isEmpty() {
    return waiting.isEmpty();
  }

  /** Those whose turn has come. */
  List<String> ready(Supply supply) {
    int count = waiting.size() - lastOf(waiting.size(), supply).number();
    return places.stream().filter(Place::isReady).limit(count).map(Place::id).toList();
  }

  /** A job's place, or the one that it would get. */
  Place placeOf(Container container, Supply supply) {
    Container queued =
        container.queueTurn() != null
            ? container
            : container.with(draft -> draft.queueTurn = nextTurn(container));
    return lastOf(countAhead(queued), supply).followedBy(queued);
  }

  /** The round after the user's last queued job, or else the round being served. */
  long nextTurn(Container container) {
    for (int i = waiting.size() - 1; i >= 0; i--) {
      if (waiting.get(i).admission().user().uid() == container.admission().user().uid()) {
        return turn(waiting.get(i)) + 1;
      }
    }
    return waiting.isEmpty() ? 0 : turn(waiting.get(0));
  }

  /** The place of the last of the first so many. */
  private Place lastOf(int count, Supply supply) {
    if (!places.isEmpty() && !places.get(0).supply().equals(supply)) {
      forgetFrom(0);
    }
    int known = Math.min(count, places.size());
    Place last = known == 0 ? Place.front(supply) : places.get(known - 1);
    for (Container next : waiting.subList(known, count)) {
      last = last.followedBy(next);
      places.add(last);
    }
    return last;
  }

  private void forgetFrom(int index) {
    places.subList(Math.min(index, places.size()), places.size()).clear();
  }

  private int countAhead(Container container) {
    int index = Collections.binarySearch(waiting, container, IN_TURN);
    return index >= 0 ? index : -index - 1;
  }

  private static long turn(Container container) {
    return requireNonNull(container.queueTurn());
  }
}
