package dev.berth.process;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNullElse;

import com.sun.jna.LastErrorException;
import dev.berth.linux.Libc;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.jspecify.annotations.Nullable;

/**
 * One job's log: {@code output}, and the older {@code output.1}, {@code output.2} and so on, which
 * conmon renames at each rotation.
 *
 * <p>conmon drops the oldest of eight files. Where a reader must miss nothing, it is told to keep
 * far more, and {@link LogKeeper} empties them once they have been read.
 */
record LogFiles(Path directory) {
  /** How many files the log limit is divided into. */
  static final int WITHIN_LIMIT = 8;

  static final int TIME_LENGTH = "2000-01-01T00:00:00.000000000+00:00".length();

  private static final int WITH_UNREAD_OUTPUT = 1000;
  private static final String TERMINAL_MARK = "terminal";
  private static final String KEEPS_UNREAD_MARK = "keeps-unread";
  private static final int FALLOC_FL_KEEP_SIZE = 1;

  void create(boolean terminal, boolean keepsUnreadOutput) throws IOException {
    Files.createDirectories(directory);
    if (terminal) {
      Files.write(directory.resolve(TERMINAL_MARK), new byte[0]);
    }
    if (keepsUnreadOutput) {
      Files.write(directory.resolve(KEEPS_UNREAD_MARK), new byte[0]);
    }
  }

  Path file(int age) {
    return directory.resolve(age == 0 ? "output" : "output." + age);
  }

  /** Whether the job had a terminal, where all output counts as stdout. */
  boolean isOfTerminal() {
    return Files.exists(directory.resolve(TERMINAL_MARK));
  }

  int mostFiles() {
    return directory.resolve(KEEPS_UNREAD_MARK).toFile().exists()
        ? WITH_UNREAD_OUTPUT
        : WITHIN_LIMIT;
  }

  /**
   * Whether there may be a file of this age or an older one. A rotation leaves a hole for a moment.
   */
  boolean reaches(int age) {
    return age < WITHIN_LIMIT
        || file(age).toFile().exists()
        || age <= requireNonNullElse(directory.toFile().list(), new String[0]).length;
  }

  /** A file is known by its first record's time. This is empty for a file with no record. */
  static String nameOf(FileChannel file) throws IOException {
    String time = head(file, TIME_LENGTH);
    return time.length() < TIME_LENGTH ? "" : time.replaceAll("\\D", "");
  }

  static String head(FileChannel file, int length) throws IOException {
    ByteBuffer head = ByteBuffer.allocate(length);
    return new String(head.array(), 0, Math.max(0, file.read(head, 0)), ISO_8859_1);
  }

  /**
   * Empties the files beyond the log limit that are older than the one being read, and returns how
   * many are unread. They are emptied and not deleted, since a name may mean a newer file by then.
   *
   * @param beingRead the name of the reader's file; empty if it has not begun; null if there is
   *     none
   */
  int trim(@Nullable String beingRead) throws IOException {
    int unread = 0;
    boolean passed = beingRead == null;
    for (int age = passed ? WITHIN_LIMIT : 0; reaches(age); age++) {
      if (file(age).toFile().length() == 0) {
        continue;
      }
      try (FileChannel file =
          FileChannel.open(file(age), StandardOpenOption.READ, StandardOpenOption.WRITE)) {
        String name = nameOf(file);
        if (!passed) {
          passed = !name.isEmpty() && name.equals(beingRead);
          unread++;
        } else if (age >= WITHIN_LIMIT && (beingRead == null || name.compareTo(beingRead) < 0)) {
          file.truncate(0);
        }
      } catch (NoSuchFileException rotating) {
        // The file is one older by now, and comes next.
      }
    }
    return unread;
  }

  long length() {
    return file(0).toFile().length();
  }

  /** Takes disk for the next bytes of output, which then cannot meet a full disk. */
  boolean reserve(long from, long bytes) {
    try {
      int file = Libc.open(file(0).toString(), Libc.O_RDWR | Libc.O_CLOEXEC);
      int result = Libc.fallocate(file, FALLOC_FL_KEEP_SIZE, from, bytes);
      Libc.close(file);
      return result == 0;
    } catch (LastErrorException rotating) {
      return false;
    }
  }

  /** Gives back what was reserved and not used. conmon must have ended. */
  void release() throws IOException {
    if (Files.exists(file(0))) {
      try (RandomAccessFile file = new RandomAccessFile(file(0).toFile(), "rw")) {
        file.setLength(file.length());
      }
    }
  }
}
