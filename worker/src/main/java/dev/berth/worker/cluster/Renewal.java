package dev.berth.worker.cluster;

import dev.berth.model.BerthException;
import dev.berth.worker.config.Home;
import dev.berth.worker.config.RootFiles;
import java.io.IOException;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps this node's certificate fresh. Open connections go on, and new ones show the new one. */
public final class Renewal {
  private static final Logger log = LoggerFactory.getLogger(Renewal.class);
  private static final Duration SHORTEST_PAUSE = Duration.ofSeconds(1);
  private static final Duration LONGEST_PAUSE = Duration.ofMinutes(1);

  private final Home home;
  private final FirstNode first;
  private final InstantSource clock;
  private volatile @Nullable String trouble;

  public Renewal(Home home, FirstNode first, InstantSource clock) {
    this.home = home;
    this.first = first;
    this.clock = clock;
  }

  /** Returns how long to pause before the next look. */
  public Duration renewIfDue() throws IOException {
    Credentials own = Credentials.of(home);
    if (!clock.instant().isBefore(own.renewAt())) {
      try {
        own = replace(own, first.renew());
        trouble = null;
        log.info("renewed this node's certificate, until {}", own.expiresAt());
      } catch (BerthException e) {
        trouble = e.getMessage();
      }
    }
    long pause = Duration.between(own.renewAt(), own.expiresAt()).dividedBy(10).toMillis();
    return Duration.ofMillis(
        Math.clamp(pause, SHORTEST_PAUSE.toMillis(), LONGEST_PAUSE.toMillis()));
  }

  /** Why a renewal that is due has not happened. */
  public Optional<String> trouble() {
    return Optional.ofNullable(trouble);
  }

  /** Saves the new certificate, unless the node has joined again meanwhile and has another key. */
  private Credentials replace(Credentials old, String certificate) throws IOException {
    Credentials renewed = new Credentials(old.key(), certificate, old.authority());
    if (Credentials.of(home).equals(old)) {
      RootFiles.write(Credentials.file(home), renewed);
    }
    return renewed;
  }
}
