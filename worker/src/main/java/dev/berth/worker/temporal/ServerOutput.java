package dev.berth.worker.temporal;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.file.StandardOpenOption.APPEND;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.Set;
import org.slf4j.LoggerFactory;

/** What one server prints. It comes through a pipe, so that a full disk cannot hide it. */
final class ServerOutput {
  private static final int LARGEST_LOG = 8 << 20;

  private final InputStream pipe;
  private final Path log;
  private String unfinished = "";
  private String lastLine = "";
  private long logged;

  ServerOutput(Process server, Path log) {
    this.pipe = server.getInputStream();
    this.log = log;
  }

  /** Copies what is new to the log, and returns the complaints in it. It never blocks. */
  Set<Complaint> read() throws IOException {
    byte[] bytes = pipe.readNBytes(pipe.available());
    Set<Complaint> complaints = EnumSet.noneOf(Complaint.class);
    if (bytes.length == 0) {
      return complaints;
    }
    save(bytes);
    String text = unfinished + new String(bytes, ISO_8859_1);
    int end = text.lastIndexOf('\n') + 1;
    unfinished = text.substring(end);
    for (String line : text.substring(0, end).split("\n", -1)) {
      Complaint.in(line).ifPresent(complaints::add);
      lastLine = line.isBlank() ? lastLine : line;
    }
    return complaints;
  }

  String lastLine() {
    return lastLine;
  }

  private void save(byte[] bytes) {
    try {
      if (logged == 0 || logged > LARGEST_LOG) {
        Files.write(log, bytes);
        logged = bytes.length;
      } else {
        Files.write(log, bytes, APPEND);
        logged += bytes.length;
      }
    } catch (IOException e) {
      LoggerFactory.getLogger(ServerOutput.class).debug("cannot write {}", log, e);
    }
  }
}
