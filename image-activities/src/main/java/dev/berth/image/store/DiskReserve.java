package dev.berth.image.store;

import static dev.berth.model.BerthException.Kind.NO_CAPACITY;

import dev.berth.image.format.Failures;
import dev.berth.linux.Directories;
import dev.berth.linux.Disk;
import dev.berth.model.BerthException;
import dev.berth.model.Size;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;

/**
 * Keeps the store out of the node's disk reserve. Jobs and other pulls write to the same disk, so
 * it is measured before every write. Its failures are unchecked, so that a download does not retry
 * them as if the network had failed.
 */
public final class DiskReserve {
  /** For records, and for what other threads write between a measurement and its write. */
  private static final Disk.Space LARGEST_MARGIN = new Disk.Space(16 << 20, 64);

  private final Layout layout;
  private final Catalog catalog;
  private final Failures.Action dropAbandonedDownloads;

  public DiskReserve(Layout layout, Catalog catalog, Failures.Action dropAbandonedDownloads) {
    this.layout = layout;
    this.catalog = catalog;
    this.dropAbandonedDownloads = dropAbandonedDownloads;
  }

  /** Makes room for a small write, if need be by collecting, or throws. */
  public void makeRoom(long bytes) {
    try {
      if (!fits(bytes)) {
        collectFor(bytes);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Refuses what no collection could make room for, before any image is deleted in vain. */
  public void checkCouldFit(long bytes) throws IOException {
    long missing = bytes - room().bytes();
    if (missing > 0 && missing > catalog.usedBytes() - catalog.heldBytes() + downloadedBytes()) {
      throw exceeded();
    }
  }

  /** What the layers could grow to on this disk, beside all else that is on it now. */
  long capacity() throws IOException {
    return catalog.usedBytes() + Math.max(0, room().bytes());
  }

  /** One thread at a time, or each would delete an image for the same shortage. */
  private synchronized void collectFor(long bytes) throws IOException {
    dropAbandonedDownloads.run();
    while (!fits(bytes)) {
      catalog.sweep(layer -> true);
      if (!fits(bytes) && !catalog.evict()) {
        throw exceeded();
      }
    }
  }

  private boolean fits(long bytes) throws IOException {
    Disk.Space room = room();
    return room.bytes() >= bytes && room.files() > 0;
  }

  private Disk.Space room() throws IOException {
    Disk disk = Disk.of(layout.root());
    return new Disk.Space(
        disk.spare().bytes() - Math.min(disk.reserve().bytes() / 8, LARGEST_MARGIN.bytes()),
        disk.total().files() == 0
            ? Long.MAX_VALUE
            : disk.spare().files() - Math.min(disk.reserve().files() / 8, LARGEST_MARGIN.files()));
  }

  private long downloadedBytes() throws IOException {
    long bytes = 0;
    for (Path pull : Directories.list(layout.downloads())) {
      // The pull may end at any moment, and java.io takes a missing file for an empty one.
      File[] blobs = pull.toFile().listFiles();
      for (File blob : blobs == null ? new File[0] : blobs) {
        bytes += blob.length();
      }
    }
    return bytes;
  }

  private BerthException exceeded() throws IOException {
    Disk.Space reserve = Disk.of(layout.root()).reserve();
    return NO_CAPACITY.because(
        "the disk of "
            + layout.root()
            + " is too full for it: the node keeps "
            + (room().files() > 0
                ? new Size(reserve.bytes()).rounded()
                : "room for " + reserve.files() + " files")
            + " free there");
  }
}
