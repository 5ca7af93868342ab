package dev.berth.process;

import static java.util.Objects.requireNonNull;

import dev.berth.ledger.Attempt;
import dev.berth.ledger.Claim;
import dev.berth.linux.Directories;
import dev.berth.step.Leftover;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * What crun and conmon keep in memory for each container, where a full disk cannot lose it: crun's
 * state, and the exit status. conmon also writes that beside the logs, which outlasts a claim's
 * member.
 */
public record RuntimeFiles(Path root) {
  static final String EXIT = "exit";

  public static RuntimeFiles named(String node) {
    return new RuntimeFiles(Path.of("/run", node));
  }

  /** Once the node has no containers. */
  public void removeAll() throws IOException {
    Directories.delete(root);
  }

  /** The directory of a job, or of a member and its seats. */
  Path of(String id) {
    return root.resolve(id);
  }

  Path ofSeat(String member, int seat) {
    return of(member).resolve("seat-" + seat);
  }

  /** conmon writes it after the last of the job's output. */
  Optional<Integer> exitCode(Attempt attempt, Path logs) throws IOException {
    Claim claim = attempt.claim();
    Path directory =
        claim == null
            ? of(attempt.id())
            : ofSeat(requireNonNull(claim.member()), requireNonNull(claim.seat()));
    for (Path file : List.of(directory.resolve(EXIT), logs.resolve(Crun.ID))) {
      String text = Files.exists(file) ? readIfThere(file) : "";
      if (text.matches("\\d{1,3}")) {
        return Optional.of(Integer.valueOf(text));
      }
    }
    return Optional.empty();
  }

  List<Leftover> leftovers(Predicate<String> isLive) throws IOException {
    return Directories.list(root).stream()
        .filter(entry -> !isLive.test(entry.getFileName().toString()) && Files.exists(entry))
        .map(entry -> new Leftover("directory " + entry, () -> Directories.delete(entry)))
        .toList();
  }

  private static String readIfThere(Path file) throws IOException {
    try {
      return Files.readString(file).strip();
    } catch (NoSuchFileException removed) {
      return "";
    }
  }
}
