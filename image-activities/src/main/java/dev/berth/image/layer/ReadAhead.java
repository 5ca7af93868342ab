package dev.berth.image.layer;

import dev.berth.image.format.Streams;
import dev.berth.image.format.Tasks;
import dev.berth.linux.Threads;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** Reads a stream on another thread, so that one core decompresses while another writes files. */
public final class ReadAhead extends Streams.Watched {
  private static final int CHUNKS = 32;

  private final ExecutorService thread =
      Executors.newSingleThreadExecutor(Threads.named("image-decompress"));
  private final Deque<Future<ByteBuffer>> coming = new ArrayDeque<>();
  private final InputStream input;
  private ByteBuffer current = ByteBuffer.allocate(Streams.BUFFER_BYTES).limit(0);

  public ReadAhead(InputStream input) {
    super(input);
    this.input = input;
    for (int i = 0; i < CHUNKS; i++) {
      refill(new byte[Streams.BUFFER_BYTES]);
    }
  }

  @Override
  public int read(byte[] buffer, int offset, int length) throws IOException {
    if (!current.hasRemaining()) {
      refill(current.array());
      current = nextChunk();
    }
    if (!current.hasRemaining()) {
      return -1;
    }
    int count = Math.min(length, current.remaining());
    current.get(buffer, offset, count);
    return count;
  }

  private void refill(byte[] chunk) {
    coming.addLast(
        thread.submit(() -> ByteBuffer.wrap(chunk, 0, input.readNBytes(chunk, 0, chunk.length))));
  }

  private ByteBuffer nextChunk() throws IOException {
    try {
      Streams.checkInterrupt();
      return Tasks.result(coming.removeFirst());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException();
    }
  }

  @Override
  public void close() throws IOException {
    thread.shutdownNow();
    Tasks.awaitEnd(thread);
    super.close();
  }
}
