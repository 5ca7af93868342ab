package dev.berth.ledger;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * The mark that a container is being destroyed.
 *
 * @param killedAt when the first SIGKILL was sent, or the job was found to need none
 */
@JsonIgnoreProperties("signalled")
public record Fence(Instant at, Instant graceEndsAt, @Nullable Instant killedAt, boolean stuck) {

  public static Fence raised(Instant now, Duration grace) {
    return new Fence(now, now.plus(grace), null, false);
  }

  public Fence endingGraceBy(Instant end) {
    return end.isBefore(graceEndsAt) ? new Fence(at, end, killedAt, stuck) : this;
  }

  public Fence afterKill(Instant now) {
    return killedAt == null ? new Fence(at, graceEndsAt, now, stuck) : this;
  }

  public Fence gotStuck() {
    return new Fence(at, graceEndsAt, killedAt, true);
  }
}
