package dev.berth.linux;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berth.model.Words;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.HashMap;
import java.util.Map;

/** Reads {@code /proc}, where any process may vanish between two calls. */
public final class Proc {
  private Proc() {}

  /** Empty if the process is gone. Names there are bytes, so decoding never fails. */
  public static String read(int pid, String file) {
    try {
      return new String(Files.readAllBytes(Path.of("/proc/" + pid + "/" + file)), UTF_8);
    } catch (IOException vanished) {
      return "";
    }
  }

  /** The "Key: value" lines of a file such as {@code status}. */
  public static Map<String, String> fields(int pid, String file) {
    Map<String, String> fields = new HashMap<>();
    for (String line : read(pid, file).split("\n", -1)) {
      int colon = line.indexOf(':');
      if (colon > 0) {
        fields.put(line.substring(0, colon), line.substring(colon + 1).strip());
      }
    }
    return fields;
  }

  /** Whether a process has given up its memory, as it does on its way out. */
  public static boolean isExiting(int pid) {
    return read(pid, "statm").startsWith("0 ");
  }

  /** As in "pid 42 (python, uid 1000)". */
  public static String describe(int pid) {
    Map<String, String> status = fields(pid, "status");
    String uid = status.getOrDefault("Uid", "").replaceFirst("\\s.*", "");
    return "pid "
        + pid
        + (status.isEmpty()
            ? ""
            : " (" + Words.printable(status.getOrDefault("Name", "")) + ", uid " + uid + ")");
  }

  public static String bootId() throws IOException {
    return Files.readString(Path.of("/proc/sys/kernel/random/boot_id")).strip();
  }

  public static int ownPid() {
    return (int) ProcessHandle.current().pid();
  }

  /** Where a link such as {@code exe} or {@code fd/0} leads. This never waits on a file system. */
  public static String link(int pid, String name) {
    try {
      return Files.readSymbolicLink(Path.of("/proc/" + pid + "/" + name)).toString();
    } catch (IOException vanished) {
      return "";
    }
  }

  /** A number in {@code /proc/sys/kernel}. */
  public static long kernelSetting(String name) {
    // In one read: these files give nothing from any offset but 0.
    try (InputStream file = Files.newInputStream(Path.of("/proc/sys/kernel", name))) {
      return Long.parseLong(new String(file.readNBytes(32), UTF_8).strip());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Sets how soon the kernel kills a process for memory. Returns false if it is not allowed to. */
  public static boolean adjustOomScore(int pid, int adjustment) {
    try {
      Files.writeString(
          Path.of("/proc/" + pid + "/oom_score_adj"),
          Integer.toString(adjustment),
          StandardOpenOption.WRITE);
      return true;
    } catch (IOException refusedOrGone) {
      return false;
    }
  }
}
