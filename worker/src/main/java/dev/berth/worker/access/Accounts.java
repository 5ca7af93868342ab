package dev.berth.worker.access;

import static dev.berth.model.BerthException.Kind.INVALID;
import static dev.berth.model.BerthException.Kind.UNAVAILABLE;
import static dev.berth.model.Words.quote;

import dev.berth.linux.Child;
import dev.berth.linux.Identity;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The machine's users and groups. A child process looks them up, since a directory service can
 * hang.
 */
public final class Accounts {
  private static final Duration FRESH_FOR = Duration.ofMinutes(1);
  private static final Duration MISSING_FOR = Duration.ofSeconds(1);
  private static final int MOST_REMEMBERED = 4096;
  private static final int NOT_FOUND = 2;
  private static final int TIMED_OUT = 124;
  private static final Pattern NAME = Pattern.compile("[\\p{L}\\p{N}_][^\\s:\\p{Cntrl}]{0,255}");

  private record Answer(Instant at, String text) {}

  private final Map<List<String>, Answer> answers = new ConcurrentHashMap<>();

  /** The caller, with the very groups and umask that it has now. */
  public Identity of(Peer peer) throws IOException, InterruptedException {
    String uid = Integer.toUnsignedString(peer.uid());
    List<String> entry = entry("passwd", uid);
    return new Identity(
        peer.uid(),
        peer.gid(),
        peer.groups(),
        peer.umask(),
        entry.isEmpty() ? uid : entry.get(0),
        entry.isEmpty() ? "/" : entry.get(5));
  }

  /** Takes USER or USER:GROUP, each a name or a number. A number needs no account. */
  public Identity resolve(String text) throws IOException, InterruptedException {
    String[] parts = text.split(":", 2);
    List<String> entry = entry("passwd", parts[0]);
    int uid = entry.isEmpty() ? uid(parts[0]) : Integer.parseUnsignedInt(entry.get(2));
    int gid = entry.isEmpty() ? uid : Integer.parseUnsignedInt(entry.get(3));
    List<Integer> groups = List.of();
    if (parts.length > 1) {
      gid = group(parts[1]).orElseThrow(() -> INVALID.because("no such group: " + quote(parts[1])));
    } else if (!entry.isEmpty()) {
      groups =
          Arrays.stream(ask("id", "-G", "--", entry.get(0)).split(" "))
              .filter(id -> id.matches("\\d+"))
              .map(Integer::parseUnsignedInt)
              .toList();
    }
    return new Identity(
        uid,
        gid,
        groups,
        Identity.USUAL_UMASK,
        entry.isEmpty() ? parts[0] : entry.get(0),
        entry.isEmpty() ? "/" : entry.get(5));
  }

  /**
   * The user's account, if the machine's own database has it in the group. A group that a job
   * merely asks for does not count.
   */
  Optional<Identity> memberOf(String group, Identity user)
      throws IOException, InterruptedException {
    if (entry("passwd", user.name()).isEmpty()) {
      return Optional.empty();
    }
    Identity account = resolve(user.name());
    return group(group)
        .filter(gid -> account.gid() == gid || account.groups().contains(gid))
        .map(_ -> account);
  }

  public Optional<Integer> group(String nameOrNumber) throws IOException, InterruptedException {
    if (isId(nameOrNumber)) {
      return Optional.of(Integer.parseUnsignedInt(nameOrNumber));
    }
    List<String> entry = entry("group", nameOrNumber);
    return entry.isEmpty() ? Optional.empty() : Optional.of(Integer.parseUnsignedInt(entry.get(2)));
  }

  private List<String> entry(String database, String key) throws IOException, InterruptedException {
    // getent would wrap a larger number around to someone else's.
    boolean askable = NAME.matcher(key).matches() && !key.matches("\\d{10,}");
    String line = askable || isId(key) ? ask("getent", database, key) : "";
    return line.isEmpty() ? List.of() : List.of(line.split(":", -1));
  }

  private String ask(String... command) throws IOException, InterruptedException {
    List<String> question = Stream.concat(Stream.of("timeout", "5"), Stream.of(command)).toList();
    Answer known = answers.get(question);
    if (known != null
        && known
            .at()
            .plus(known.text().isEmpty() ? MISSING_FOR : FRESH_FOR)
            .isAfter(Instant.now())) {
      return known.text();
    }
    Child.Result result = Child.run(question);
    if (result.status() == TIMED_OUT) {
      throw UNAVAILABLE.because("the machine's user database does not answer");
    } else if (result.status() != 0
        && !(result.status() == NOT_FOUND && command[1].equals("group"))) {
      // Of the failures, only a missing group is cached, since every request from a non-member
      // looks it up.
      return "";
    }
    if (answers.size() >= MOST_REMEMBERED) {
      answers.clear();
    }
    answers.put(question, new Answer(Instant.now(), result.output().strip()));
    return result.output().strip();
  }

  /** Refuses 2^32 - 1, which the kernel takes as "leave unchanged": the job would stay root. */
  private static boolean isId(String text) {
    return text.matches("\\d{1,10}") && Long.parseLong(text) < 0xffffffffL;
  }

  private static int uid(String text) {
    if (!isId(text)) {
      throw INVALID.because("no such user: " + quote(text));
    }
    return Integer.parseUnsignedInt(text);
  }
}
