package dev.berth.image.registry;

import dev.berth.model.Size;

/**
 * How far a pull is, in compressed bytes of the layers it needs. All zero until those are known.
 */
public record Progress(long totalBytes, long downloadedBytes, long unpackedBytes) {
  /** One line for people. */
  public String summary() {
    return totalBytes == 0
        ? "asking the registry"
        : "%d%% of %s downloaded, %d%% unpacked"
            .formatted(
                100 * downloadedBytes / totalBytes,
                new Size(totalBytes).rounded(),
                100 * unpackedBytes / totalBytes);
  }
}
