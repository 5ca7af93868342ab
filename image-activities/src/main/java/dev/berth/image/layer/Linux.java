package dev.berth.image.layer;

import static dev.berth.model.BerthException.Kind.INVALID;
import static dev.berth.model.Words.quote;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.jna.Native;
import com.sun.jna.Platform;
import dev.berth.linux.Device;
import dev.berth.linux.Libc;
import java.io.IOException;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;

/**
 * The file calls that the JDK lacks. None but {@link #chmod} follows a link in a path's last name.
 *
 * <p>Names in images are bytes, which the JDK would put through the locale's character set. So the
 * paths here are <i>raw</i>: strings with one character for each byte.
 */
public final class Linux {
  static final int FIFO = 0010000;
  static final int CHARACTER_DEVICE = 0020000;
  static final int DIRECTORY = 0040000;
  static final int BLOCK_DEVICE = 0060000;
  static final int FILE = 0100000;
  static final int LINK = 0120000;

  private static final int TYPE_BITS = 0170000;

  private static final int STATX_BASIC_STATS = 0x7ff;
  private static final int SYNC_FILE_RANGE_WRITE = 2;
  private static final int EPERM = 1;

  private static final int E2BIG = 7;
  private static final int EINVAL = 22;
  private static final int ERANGE = 34;
  private static final int EOPNOTSUPP = 95;
  private static final int PATH_MAX = 4096;
  private static final int XATTR_MAX = 65536;

  private static final Pattern ASCII = Pattern.compile("\\p{ASCII}*");

  /** By number, because glibc exports mknod only from 2.33. */
  private static final long SYS_MKNODAT = Platform.isIntel() ? 259 : Platform.isPPC() ? 288 : 33;

  public record Status(
      int type, int permissions, int uid, int gid, Instant modified, boolean deviceZero) {}

  private Linux() {}

  public static String raw(String text) {
    return new String(text.getBytes(UTF_8), ISO_8859_1);
  }

  static String text(String raw) {
    return new String(raw.getBytes(ISO_8859_1), UTF_8);
  }

  /** A file URI is the one way to give the JDK a path as bytes. */
  static Path path(String raw) {
    if (ASCII.matcher(raw).matches()) {
      return Path.of(raw);
    }
    StringBuilder uri = new StringBuilder("file://");
    for (byte next : raw.getBytes(ISO_8859_1)) {
      if (next == '/' || (next >= 'a' && next <= 'z')) {
        uri.append((char) next);
      } else {
        HexFormat.of().toHexDigits(uri.append('%'), next);
      }
    }
    return Path.of(URI.create(uri.toString()));
  }

  public static Optional<Status> status(String path) throws IOException {
    byte[] result = new byte[256]; // struct statx, which is the same on every architecture
    int outcome =
        Libc.statx(Libc.AT_FDCWD, bytes(path), Libc.AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS, result);
    if (outcome < 0 && Native.getLastError() == Libc.ENOENT) {
      return Optional.empty();
    }
    check(outcome, "stat", path);
    ByteBuffer fields = ByteBuffer.wrap(result).order(ByteOrder.nativeOrder());
    int mode = fields.getChar(28);
    return Optional.of(
        new Status(
            mode & TYPE_BITS,
            mode & ~TYPE_BITS,
            fields.getInt(20),
            fields.getInt(24),
            Instant.ofEpochSecond(fields.getLong(112), fields.getInt(120)),
            fields.getLong(128) == 0));
  }

  static void makeDirectory(String path) throws IOException {
    check(Libc.mkdir(bytes(path), 0700), "create", path);
  }

  static void makeNode(String path, int type, long major, long minor) throws IOException {
    check(
        Libc.syscall(SYS_MKNODAT, Libc.AT_FDCWD, bytes(path), type, Device.number(major, minor)),
        "create",
        path);
  }

  static void makeHardLink(String path, String existing) throws IOException {
    check(Libc.link(bytes(existing), bytes(path)), "link", path);
  }

  static void makeLink(String path, String target) throws IOException {
    check(Libc.symlink(bytes(target), bytes(path)), "create", path);
  }

  static String readLink(String path) throws IOException {
    byte[] target = new byte[PATH_MAX];
    return new String(
        target, 0, check(Libc.readlink(bytes(path), target, PATH_MAX), "read", path), ISO_8859_1);
  }

  static void chown(String path, int uid, int gid) throws IOException {
    check(Libc.lchown(bytes(path), uid, gid), "set the owner of", path);
  }

  static void chmod(String path, int permissions) throws IOException {
    check(Libc.chmod(bytes(path), permissions), "set the mode of", path);
  }

  static void setModified(String path, Instant time) throws IOException {
    long[] times = {time.getEpochSecond(), time.getNano(), time.getEpochSecond(), time.getNano()};
    check(
        Libc.utimensat(Libc.AT_FDCWD, bytes(path), times, Libc.AT_SYMLINK_NOFOLLOW),
        "set the time of",
        path);
  }

  /** Returns false if this kind of file or file system cannot hold such an attribute. */
  static boolean setAttribute(String path, String name, String value) throws IOException {
    int outcome =
        Libc.lsetxattr(bytes(path), bytes(name), value.getBytes(ISO_8859_1), value.length(), 0);
    if (outcome < 0 && List.of(EOPNOTSUPP, EPERM).contains(Native.getLastError())) {
      return false;
    }
    if (outcome < 0 && List.of(E2BIG, EINVAL, ERANGE).contains(Native.getLastError())) {
      throw INVALID.because("the extended attribute " + quote(text(name)) + " is not valid");
    }
    check(outcome, "set an extended attribute of", path);
    return true;
  }

  static boolean hasAttribute(String path, String name) {
    return Libc.lgetxattr(bytes(path), bytes(name), new byte[1], 0) >= 0;
  }

  static Map<String, String> attributes(String path) throws IOException {
    byte[] buffer = new byte[XATTR_MAX];
    int length = check(Libc.llistxattr(bytes(path), buffer, XATTR_MAX), "read", path);
    Map<String, String> attributes = new HashMap<>();
    for (String name : new String(buffer, 0, length, ISO_8859_1).split("\0", -1)) {
      if (!name.isEmpty()) {
        int size = check(Libc.lgetxattr(bytes(path), bytes(name), buffer, XATTR_MAX), "read", path);
        attributes.put(name, new String(buffer, 0, size, ISO_8859_1));
      }
    }
    return attributes;
  }

  /** Unlike a FileChannel's, this sync is not abandoned when the thread is interrupted. */
  public static void sync(Path file) throws IOException {
    flush(raw(file.toString()), Libc::fsync);
  }

  public static void syncFileSystem(Path member) throws IOException {
    flush(raw(member.toString()), Libc::syncfs);
  }

  /** Has the kernel begin to write a file to the disk, and does not wait for that. */
  static void startSync(String path) throws IOException {
    flush(path, file -> Libc.sync_file_range(file, 0, 0, SYNC_FILE_RANGE_WRITE));
  }

  private static void flush(String path, UnaryOperator<Integer> call) throws IOException {
    int descriptor = check(Libc.open(bytes(path), Libc.O_CLOEXEC), "open", path);
    try {
      check(call.apply(descriptor), "sync", path);
    } finally {
      Libc.close(descriptor);
    }
  }

  /** A raw path as C wants it. */
  private static byte[] bytes(String raw) {
    return (raw + "\0").getBytes(ISO_8859_1);
  }

  private static int check(long outcome, String action, String path) throws IOException {
    if (outcome < 0) {
      int error = Native.getLastError();
      throw new IOException(
          "cannot " + action + " " + quote(text(path)) + ": " + Libc.strerror(error));
    }
    return (int) outcome;
  }
}
