package dev.berth.image.registry;

import static dev.berth.model.BerthException.Kind.INVALID;

import dev.berth.image.format.Blob;
import dev.berth.image.format.Digests;
import dev.berth.image.format.Streams;
import dev.berth.image.store.DiskReserve;
import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.DigestInputStream;
import java.security.MessageDigest;
import java.util.function.LongConsumer;

/**
 * A blob on its way into a file, hashed as it arrives. The file's own failures are unchecked, so
 * that a full disk is not retried as if the network had failed.
 */
final class Download implements Closeable {
  private final Blob blob;
  private final RandomAccessFile file;
  private final DiskReserve reserve;
  private final LongConsumer progress;
  private final MessageDigest hash = Digests.start();
  private final byte[] buffer = new byte[Streams.BUFFER_BYTES];
  private long offset;
  private long furthest;
  private boolean inherited;

  Download(Blob blob, Path path, DiskReserve reserve, LongConsumer progress) throws IOException {
    this.blob = blob;
    this.reserve = reserve;
    this.progress = progress;
    if (Files.exists(path)) {
      try (InputStream earlier = Streams.counted(Files.newInputStream(path), this::advance)) {
        Streams.copy(new DigestInputStream(earlier, hash), OutputStream.nullOutputStream(), buffer);
      }
    }
    inherited = offset > 0;
    furthest = offset;
    reserve.makeRoom(0);
    file = new RandomAccessFile(path.toFile(), "rw");
    file.seek(offset);
  }

  long offset() {
    return offset;
  }

  /** Whether it has come further than ever since this was last asked. */
  boolean advanced() {
    boolean advanced = offset > furthest;
    furthest = Math.max(furthest, offset);
    return advanced;
  }

  /** True once all of the blob is there and verified, after which it must not be asked again. */
  boolean isComplete() {
    if (offset < blob.size()) {
      return false;
    }
    String digest = Digests.finish(hash);
    if (inherited && !digest.equals(blob.digest())) {
      restart(); // A power failure may have spoilt what the earlier pull left.
      return false;
    }
    Digests.verify("layer " + blob.digest(), blob.digest(), digest);
    return true;
  }

  /** Takes the rest of the blob if {@code partial}, and otherwise the whole. */
  void receive(InputStream body, boolean partial) throws IOException {
    // ext4 writes a file out at once if it has been truncated, and most are deleted within seconds.
    if (!partial && offset > 0) {
      restart();
    }
    while (offset < blob.size()) {
      int count = body.read(buffer, 0, (int) Math.min(buffer.length, blob.size() - offset));
      if (count < 0) {
        throw new EOFException(
            "layer " + blob.digest() + " ended after " + offset + " of " + blob.size() + " bytes");
      }
      reserve.makeRoom(count);
      try {
        file.write(buffer, 0, count);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
      hash.update(buffer, 0, count);
      advance(count);
    }
    if (body.read() >= 0) {
      throw INVALID.because("layer " + blob.digest() + " is longer than its manifest says");
    }
  }

  private void restart() {
    try {
      file.setLength(0);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    hash.reset();
    advance(-offset);
    inherited = false;
  }

  private void advance(long count) {
    offset += count;
    progress.accept(count);
  }

  @Override
  public void close() throws IOException {
    file.close();
  }
}
