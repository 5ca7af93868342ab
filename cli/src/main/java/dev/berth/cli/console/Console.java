package dev.berth.cli.console;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berth.model.Words;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;

/** The process's two output streams, as bytes and unbuffered. Berth's own words go to stderr. */
public final class Console {
  public static final OutputStream OUT = new FileOutputStream(FileDescriptor.out);
  public static final OutputStream ERR = new FileOutputStream(FileDescriptor.err);

  private Console() {}

  public static void print(String text) {
    write(OUT, text.isEmpty() ? "" : text + "\n");
  }

  public static void say(String message) {
    write(ERR, "berth: " + Words.printable(message) + "\n");
  }

  public static boolean isTerminal(int descriptor) {
    try {
      return Files.readSymbolicLink(Path.of("/proc/self/fd/" + descriptor))
          .toString()
          .matches("/dev/(pts/|tty|console).*");
    } catch (IOException closed) {
      return false;
    }
  }

  static void write(OutputStream stream, String text) {
    try {
      stream.write(text.getBytes(UTF_8));
    } catch (IOException readerHasGone) {
      // As with head(1): whoever closed the stream wants no more of it.
    }
  }
}
