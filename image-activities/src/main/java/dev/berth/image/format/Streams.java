package dev.berth.image.format;

import static dev.berth.model.BerthException.Kind.INVALID;
import static dev.berth.model.Words.quote;

import com.github.luben.zstd.ZstdInputStreamNoFinalizer;
import dev.berth.model.BerthException;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.io.PushbackInputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.function.LongConsumer;
import java.util.zip.GZIPInputStream;

/** The wrappers that layers and archives are read through. */
public final class Streams {
  public static final int BUFFER_BYTES = 128 << 10;

  private static final int GZIP_MAGIC = 0x8b1f;
  private static final int ZSTD_MAGIC = 0xfd2fb528;
  private static final int ZSTD_SKIPPABLE_MAGIC = 0x184d2a50;

  private Streams() {}

  /** Tells gzip and zstd by their first bytes, since media types are often wrong or missing. */
  public static InputStream decompress(InputStream input) throws IOException {
    PushbackInputStream source =
        new PushbackInputStream(input, Integer.BYTES) {
          // Gzip is allowed to stop between two members if nothing is available just then.
          @Override
          public int available() {
            return 1;
          }
        };
    byte[] first = source.readNBytes(Integer.BYTES);
    source.unread(first);
    int magic =
        ByteBuffer.wrap(Arrays.copyOf(first, Integer.BYTES))
            .order(ByteOrder.LITTLE_ENDIAN)
            .getInt();
    InputStream content = source;
    try {
      if ((magic & 0xffff) == GZIP_MAGIC) {
        content = new GZIPInputStream(source, BUFFER_BYTES);
      } else if (magic == ZSTD_MAGIC || (magic & ~0xf) == ZSTD_SKIPPABLE_MAGIC) {
        content = new ZstdInputStreamNoFinalizer(source);
      }
    } catch (IOException e) {
      throw damaged(e);
    }
    return new Watched(content) {
      @Override
      public int read(byte[] buffer, int offset, int length) throws IOException {
        try {
          return super.read(buffer, offset, length);
        } catch (InterruptedIOException e) {
          throw e;
        } catch (IOException e) {
          throw damaged(e);
        }
      }
    };
  }

  /** Reports the size of each read. */
  public static InputStream counted(InputStream input, LongConsumer counter) {
    return new Watched(input) {
      @Override
      public int read(byte[] buffer, int offset, int length) throws IOException {
        int count = super.read(buffer, offset, length);
        if (count > 0) {
          counter.accept(count);
        }
        return count;
      }
    };
  }

  /** As {@link InputStream#transferTo}, whose own buffer is too small for gigabytes. */
  public static void copy(InputStream input, OutputStream output, byte[] buffer)
      throws IOException {
    for (int count = input.read(buffer); count >= 0; count = input.read(buffer)) {
      output.write(buffer, 0, count);
    }
  }

  public static void checkInterrupt() throws InterruptedIOException {
    if (Thread.currentThread().isInterrupted()) {
      throw new InterruptedIOException("interrupted");
    }
  }

  /** Reads to the end, reporting each read's size to a counter that may refuse more. */
  public static void drain(InputStream input, LongConsumer counter) throws IOException {
    counted(input, counter).transferTo(OutputStream.nullOutputStream());
  }

  private static BerthException damaged(IOException cause) {
    return INVALID.because(
        "the data is damaged or cut short: " + quote(String.valueOf(cause.getMessage())), cause);
  }

  /** Sends every read through one method, which stops once the thread is interrupted. */
  public static class Watched extends InputStream {
    private final InputStream input;

    public Watched(InputStream input) {
      this.input = input;
    }

    @Override
    public int read() throws IOException {
      byte[] one = new byte[1];
      return readNBytes(one, 0, 1) == 1 ? Byte.toUnsignedInt(one[0]) : -1;
    }

    @Override
    public int read(byte[] buffer, int offset, int length) throws IOException {
      checkInterrupt();
      return input.read(buffer, offset, length);
    }

    @Override
    public void close() throws IOException {
      input.close();
    }
  }
}
