package dev.berth.linux;

import com.sun.jna.LastErrorException;
import dev.berth.model.Size;
import java.io.IOException;
import java.nio.file.Path;

/**
 * The size of a file system and what is free of it, as an ordinary user sees them. The node keeps a
 * reserve of both bytes and files for its logs, its ledger and Temporal.
 *
 * @param total has no files where the file system sets no limit on them
 */
public record Disk(Space total, Space free) {
  private static final long LARGEST_RESERVE_BYTES = Size.mebibytes(1024).bytes();
  private static final long LARGEST_RESERVE_FILES = 20_000;

  /** An amount of disk. */
  public record Space(long bytes, long files) {
    public static final Space NONE = new Space(0, 0);
  }

  /** Only for Berth's own directories, since this hangs on a dead mount. */
  public static Disk of(Path directory) throws IOException {
    // struct statvfs: bsize, frsize, blocks, bfree, bavail, files, ffree, favail, and more.
    long[] fields = new long[16];
    try {
      Libc.statvfs(directory.toString(), fields);
    } catch (LastErrorException e) {
      throw Libc.failure("cannot measure the disk of " + directory, e);
    }
    return new Disk(
        new Space(fields[1] * fields[2], fields[5]), new Space(fields[1] * fields[4], fields[7]));
  }

  /** What neither jobs nor images may take: a quarter of a small disk, and 1 GiB of a large one. */
  public Space reserve() {
    return new Space(
        Math.min(total.bytes / 4, LARGEST_RESERVE_BYTES),
        Math.min(total.files / 4, LARGEST_RESERVE_FILES));
  }

  /** What is free above the reserve. It is negative once the reserve has been eaten into. */
  public Space spare() {
    return new Space(free.bytes - reserve().bytes, free.files - reserve().files);
  }

  public boolean isShort() {
    return spare().bytes < 0 || spare().files < 0;
  }
}
