package dev.berth.linux;

import com.sun.jna.LastErrorException;
import com.sun.jna.Native;
import dev.berth.model.Spec;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;

/** A file descriptor. A thread can stop waiting for that of a pipe or a terminal. */
public final class Descriptor implements Closeable {
  private static final int O_WRONLY = 1;
  private static final int O_NOCTTY = 0x100;
  private static final int O_NONBLOCK = 0x800;
  private static final int POLLOUT = 0x4;
  private static final int EAGAIN = 11;
  private static final long TIOCSWINSZ = 0x5414;
  private static final long TIOCGPTN = 0x80045430L;
  private static final long TIOCSPTLCK = 0x40045431L;
  private static final int LOOK_UP_MILLIS = 100;

  /** What Linux writes to a pipe or a terminal without blocking, once poll has said that it may. */
  private static final int SAFE_WRITE = 256;

  private final int number;
  private boolean closed;

  Descriptor(int number) {
    this.number = number;
  }

  static Descriptor reading(Path file) throws IOException {
    try {
      return new Descriptor(Libc.open(file.toString(), Libc.O_RDONLY | Libc.O_CLOEXEC));
    } catch (LastErrorException e) {
      throw Libc.failure("cannot open " + file, e);
    }
  }

  int number() {
    return number;
  }

  /** Where another of root's processes can open it. */
  public String path() {
    return "/proc/" + Proc.ownPid() + "/fd/" + number;
  }

  /** The writing end of a named pipe, or nothing if no one has it open for reading. */
  public static Optional<Descriptor> toPipe(Path pipe) {
    try {
      return Optional.of(
          new Descriptor(Libc.open(pipe.toString(), O_WRONLY | O_NONBLOCK | Libc.O_CLOEXEC)));
    } catch (LastErrorException noReader) {
      return Optional.empty();
    }
  }

  /** The master side of a new terminal. */
  public static Descriptor newTerminal() throws IOException {
    try {
      Descriptor master =
          new Descriptor(
              Libc.open("/dev/ptmx", Libc.O_RDWR | O_NOCTTY | O_NONBLOCK | Libc.O_CLOEXEC));
      Libc.ioctl(master.number, TIOCSPTLCK, new byte[4]);
      return master;
    } catch (LastErrorException e) {
      throw Libc.failure("cannot open a terminal", e);
    }
  }

  /** The path of a terminal's other side. */
  public synchronized String terminalPath() {
    ByteBuffer index = ByteBuffer.allocate(4).order(ByteOrder.nativeOrder());
    Libc.ioctl(number, TIOCGPTN, index.array());
    return "/dev/pts/" + index.getInt();
  }

  public synchronized void resizeTerminal(Spec.Terminal size) {
    ByteBuffer window = ByteBuffer.allocate(8).order(ByteOrder.nativeOrder());
    if (!closed) {
      Libc.ioctl(
          number,
          TIOCSWINSZ,
          window.putShort((short) size.rows()).putShort((short) size.columns()).array());
    }
  }

  /** Writes all, for as long as {@code stillWanted}. Returns false if the other side has gone. */
  public boolean write(byte[] bytes, boolean mayBlock, BooleanSupplier stillWanted) {
    for (int done = 0; done < bytes.length; ) {
      int events = await(POLLOUT);
      byte[] rest =
          Arrays.copyOfRange(
              bytes, done, Math.min(bytes.length, done + (mayBlock ? SAFE_WRITE : 65_536)));
      long written = events == 0 ? 0 : transfer(() -> Libc.write(number, rest, rest.length));
      if (written < 0
          || (events & Libc.POLLHUP) != 0
          || (written == 0 && !stillWanted.getAsBoolean())) {
        return false;
      }
      done += (int) written;
    }
    return true;
  }

  /**
   * Blocks until there is something to read, and ends when the other side or this one is closed.
   */
  public InputStream asInputStream() {
    return new InputStream() {
      @Override
      public int read() {
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
      }

      @Override
      public int read(byte[] buffer, int offset, int length) {
        byte[] chunk = new byte[length];
        long count = 0;
        while (count == 0 && length > 0) {
          count = await(Libc.POLLIN) == 0 ? 0 : transfer(() -> Libc.read(number, chunk, length));
        }
        System.arraycopy(chunk, 0, buffer, offset, (int) Math.max(0, count));
        return (int) count;
      }
    };
  }

  @Override
  public synchronized void close() {
    if (!closed) {
      closed = true;
      Libc.close(number);
    }
  }

  private int await(int event) {
    int[] descriptor = {number, event};
    Libc.poll(descriptor, 1, LOOK_UP_MILLIS);
    synchronized (this) {
      return closed ? Libc.POLLHUP : descriptor[1] >> 16;
    }
  }

  /** Under the lock, since a closed descriptor's number soon means something else. */
  private synchronized long transfer(LongSupplier call) {
    long count = closed ? -1 : call.getAsLong();
    return count < 0 && !closed && Native.getLastError() == EAGAIN ? 0 : count;
  }
}
