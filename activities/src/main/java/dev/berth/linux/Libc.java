package dev.berth.linux;

import com.sun.jna.LastErrorException;
import com.sun.jna.Native;
import com.sun.jna.Platform;
import java.io.IOException;

/** The C library. A call either throws {@link LastErrorException}, or returns -1 and sets errno. */
public final class Libc {
  public static final int ENOENT = 2;
  public static final int ESRCH = 3;
  public static final int EBUSY = 16;

  public static final int O_RDONLY = 0;
  public static final int O_RDWR = 2;
  public static final int O_EXCL = 0x80;
  public static final int O_CLOEXEC = 0x80000;

  public static final int AT_FDCWD = -100;
  public static final int AT_SYMLINK_NOFOLLOW = 0x100;
  public static final int POLLIN = 0x1;
  public static final int POLLHUP = 0x10;

  static {
    // By name: with the options of the command line, JNA takes another class for its caller.
    Native.register(Libc.class, Platform.C_LIBRARY_NAME);
  }

  private Libc() {}

  public static native int open(String path, int flags) throws LastErrorException;

  public static native int close(int descriptor);

  public static native int chdir(String path) throws LastErrorException;

  public static native int mknod(String path, int mode, long device) throws LastErrorException;

  public static native int renameat2(
      int fromDirectory, String from, int toDirectory, String to, int flags)
      throws LastErrorException;

  public static native int ioctl(int descriptor, long request, long argument)
      throws LastErrorException;

  public static native int ioctl(int descriptor, long request, byte[] argument)
      throws LastErrorException;

  public static native long read(int descriptor, byte[] buffer, long count);

  public static native long write(int descriptor, byte[] buffer, long count);

  public static native int eventfd(int initial, int flags) throws LastErrorException;

  /** Each pollfd is two ints: the descriptor, then events below revents. */
  public static native int poll(int[] descriptors, long count, int timeoutMillis);

  public static native int socket(int domain, int type, int protocol) throws LastErrorException;

  public static native int getsockopt(int socket, int level, int name, int[] value, int[] length)
      throws LastErrorException;

  public static native int getrlimit(int resource, long[] softAndHard);

  public static native int setrlimit(int resource, long[] softAndHard);

  public static native int unshare(int flags) throws LastErrorException;

  public static native int setns(int namespace, int type) throws LastErrorException;

  public static native int mount(String source, String target, String type, long flags, String data)
      throws LastErrorException;

  /** For open_tree. */
  public static native long syscall(long number, long directory, String path, long flags)
      throws LastErrorException;

  /** For move_mount. */
  public static native long syscall(
      long number, long fromDirectory, String from, long toDirectory, String to, long flags)
      throws LastErrorException;

  /** For mount_setattr. */
  public static native long syscall(
      long number, long directory, String path, long flags, long[] attributes, long size);

  public static native int umask(int mask);

  public static native int geteuid();

  public static native int fallocate(int descriptor, int mode, long offset, long length);

  public static native int fsync(int descriptor);

  public static native int syncfs(int descriptor);

  public static native int sync_file_range(int descriptor, long offset, long length, int flags);

  public static native String strerror(int number);

  // These take each name as bytes that end in NUL, since a file's name need not be text.

  public static native int statx(int directory, byte[] path, int flags, int mask, byte[] result);

  public static native int open(byte[] path, int flags);

  public static native int mkdir(byte[] path, int mode);

  public static native int link(byte[] existing, byte[] path);

  public static native int symlink(byte[] target, byte[] path);

  public static native long readlink(byte[] path, byte[] result, long size);

  public static native long syscall(
      long number, long directory, byte[] path, long mode, long device);

  public static native int lchown(byte[] path, int uid, int gid);

  public static native int chmod(byte[] path, int mode);

  public static native int utimensat(int directory, byte[] path, long[] times, int flags);

  public static native int lsetxattr(byte[] path, byte[] name, byte[] value, long size, int flags);

  public static native long lgetxattr(byte[] path, byte[] name, byte[] result, long size);

  public static native long llistxattr(byte[] path, byte[] result, long size);

  public static native int statvfs(String path, long[] fields) throws LastErrorException;

  public static native long syscall(long number, long first, long second, long third, long fourth)
      throws LastErrorException;

  /** The errno that a failure stands for, as text for a person. */
  public static IOException failure(String what, LastErrorException cause) {
    return new IOException(
        what + ": " + String.valueOf(cause.getMessage()).replaceFirst("^\\[\\d+] ", ""), cause);
  }
}
