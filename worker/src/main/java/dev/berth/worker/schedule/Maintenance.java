package dev.berth.worker.schedule;

import static dev.berth.model.BerthException.Kind.CONFLICT;
import static dev.berth.model.BerthException.Kind.INVALID;
import static java.util.Objects.requireNonNull;

import dev.berth.ledger.Drains;
import dev.berth.ledger.Ledger;
import dev.berth.model.Times;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** The drain of the whole node: now, or from a time that is still to come. */
public record Maintenance(Ledger ledger) {
  /** The key of a planned drain among the ledger's drains. Its value is "TIME REASON". */
  private static final String PLANNED = "node-from";

  public @Nullable String reason() {
    return ledger.drains().reasonFor(Drains.NODE);
  }

  public @Nullable Instant plannedAt() {
    String planned = ledger.drains().reasonFor(PLANNED);
    return planned == null ? null : Instant.parse(planned.split(" ", 2)[0]);
  }

  /** Drains the node now, or with null puts it back in service. Either replaces a planned drain. */
  public void set(@Nullable String reason) {
    synchronized (ledger) {
      ledger.drains().set(Drains.NODE, reason);
      ledger.drains().set(PLANNED, null);
    }
  }

  public void plan(Instant at, String reason) {
    if (!at.isAfter(ledger.now().time())) {
      throw INVALID.because("the time " + Times.local(at) + " has passed");
    } else if (reason() != null) {
      throw CONFLICT.because("the node is drained already; undrain it first");
    }
    ledger.drains().set(PLANNED, at + " " + reason);
  }

  void beginIfDue() {
    Instant at = plannedAt();
    if (at != null && !at.isAfter(ledger.now().time())) {
      set(requireNonNull(ledger.drains().reasonFor(PLANNED)).split(" ", 2)[1]);
    }
  }
}
