package dev.berth.image.store;

import dev.berth.image.ImageStore;
import dev.berth.image.format.ImageConfig;
import java.util.List;

/**
 * An image in the store.
 *
 * @param name its full reference
 * @param digest of the manifest or index that the name led to; of the configuration, for a {@code
 *     docker save} archive that has neither
 * @param size unpacked bytes, shared layers included
 * @param lowerDirectories topmost first, relative to {@link ImageStore#layerDirectory}
 */
public record Image(
    String name, String digest, long size, ImageConfig config, List<String> lowerDirectories) {
  public Image {
    lowerDirectories = List.copyOf(lowerDirectories);
  }
}
