package dev.berth.image.store;

import static dev.berth.model.BerthException.Kind.INVALID;

import java.time.Duration;
import java.util.Set;

/**
 * What an operator can set.
 *
 * @param diskLimit bytes of unpacked layers to keep at most
 * @param plainHttpRegistries {@code HOST[:PORT]} of those reached without TLS, besides loopback
 * @param stallTimeout how long a registry may stay silent before the request is retried
 * @param firstRetryDelay doubles with each failure in a row
 */
public record StoreSettings(
    long diskLimit,
    Set<String> plainHttpRegistries,
    Duration stallTimeout,
    Duration firstRetryDelay) {
  public StoreSettings {
    if (diskLimit <= 0 || stallTimeout.toMillis() <= 0) {
      throw INVALID.because("the image store's disk limit and stall timeout must be positive");
    }
    plainHttpRegistries = Set.copyOf(plainHttpRegistries);
  }

  public static StoreSettings withDiskLimit(long bytes) {
    return new StoreSettings(bytes, Set.of(), Duration.ofSeconds(30), Duration.ofMillis(500));
  }
}
