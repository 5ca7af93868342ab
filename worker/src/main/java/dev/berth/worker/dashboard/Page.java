package dev.berth.worker.dashboard;

import dev.berth.model.Survey;
import java.time.Duration;
import java.util.List;

/** What one address shows. {@code page.jte} chooses its template. */
public interface Page {
  String title();

  /** The parts of the cluster that it does not cover. */
  default List<Survey.Missing> missing() {
    return List.of();
  }

  /** How often it is read again. */
  default Duration pause() {
    return Duration.ofSeconds(2);
  }

  /**
   * Refreshes less often where that costs more: on a cluster, and for a list too long to show
   * whole.
   */
  static Duration pauseFor(Survey<?> list, int mostRows) {
    return Duration.ofSeconds(list.items().size() > mostRows ? 10 : list.cluster() ? 5 : 2);
  }
}
