package dev.berth.process;

import static dev.berth.model.Words.quote;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.berth.ledger.Attempt;
import dev.berth.ledger.Job;
import dev.berth.linux.Child;
import dev.berth.linux.Identity;
import dev.berth.model.OutputPaths;
import dev.berth.model.Spec;
import dev.berth.model.Words;
import dev.berth.process.LogKeeper.Audience;
import dev.berth.step.ProcessTree;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Copies an attempt's output from its log to one of its user's files, a batch at a time.
 *
 * <p>A batch is first put in a spool file, whose first line is the log's cursor after it. A child
 * appends the rest to the user's file, and cuts the spool back to that line. The child outlives the
 * worker, so the next worker finds each batch either written or still to write.
 */
final class OutputFile {
  private static final int MOST_BATCH_BYTES = 8 << 20;

  /** Run as the user. $1 is the file, $2 the umask, and $3 is set to empty the file first. */
  private static final String WRITE =
      """
      umask "$2" && mkdir -p -- "${1%/*}/" || exit
      if [ -e "$1" ] && [ ! -f "$1" ] && [ "$1" != /dev/null ]; then echo "it is not a plain file"; exit 1; fi
      [ -z "$3" ] || : >"$1"
      exec cat >>"$1"
      """;

  /** Run as root. $1 is the spool, and the rest is the command that writes. */
  private static final String DELIVER =
      """
      spool=$1; shift
      { read -r cursor && "$@"; } <"$spool" && truncate -s $((${#cursor} + 1)) "$spool"
      """;

  private final Job job;
  private final Attempt attempt;
  private final Audience audience;
  private final String path;
  private final Path spool;
  private final ProcessTree tree;
  private LogKeeper.@Nullable Reader place;

  OutputFile(Job job, Attempt attempt, Audience audience, Path spools, ProcessTree tree) {
    this.job = job;
    this.attempt = attempt;
    this.audience = audience;
    this.tree = tree;
    path = OutputPaths.expand(pattern(), job.id(), job.terms().anyTask());
    spool = spools.resolve(Words.of(audience));
  }

  /** The files that a job asks for. With no file of its own, stderr goes with stdout. */
  static Map<Audience, String> patternsOf(Spec spec) {
    Map<Audience, String> patterns = new EnumMap<>(Audience.class);
    if (spec.output() != null) {
      patterns.put(Audience.OUTPUT_FILE, spec.output());
    }
    if (spec.errorOutput() != null && !spec.errorOutput().equals(spec.output())) {
      patterns.put(Audience.ERROR_FILE, spec.errorOutput());
    }
    return patterns;
  }

  /** Makes the file. What an earlier attempt or another task wrote there is kept. */
  void create() throws IOException, InterruptedException {
    boolean keep =
        Boolean.TRUE.equals(job.spec().appendOutput())
            || job.attempts().stream().anyMatch(earlier -> earlier.startedAt() != null)
            || job.terms().lostAttempts() > 0
            || (job.terms().anyTask() != null && !OutputPaths.differsByTask(pattern()));
    Files.writeString(spool, JobLog.Cursor.START + "\n");
    Optional<String> failure = deliver(!keep);
    if (failure.isPresent()) {
      throw new IOException(failure.get());
    }
  }

  /** Copies all that the log has now. Returns why the file has ended short, if it just has. */
  Optional<String> catchUp(Path logs, LogKeeper keeper) throws IOException, InterruptedException {
    while (Files.exists(spool)) {
      String line;
      try (FileChannel file = FileChannel.open(spool)) {
        line = LogFiles.head(file, 80).lines().findFirst().orElse("");
      }
      Optional<String> failure =
          line.isEmpty()
              ? Optional.of(quote(path) + " may lack the last output")
              : Files.size(spool) > line.length() + 1 ? deliver(false) : Optional.empty();
      if (failure.isPresent()) {
        close();
        return failure;
      }
      LogReader.Cursor from = JobLog.Cursor.parse(line).position();
      if (place == null) {
        place = keeper.read(job, attempt.number(), audience, from);
      }
      place.stored(from);
      Batch batch = new Batch();
      if (!fill(batch, logs, from)) {
        break;
      } else if (batch.hasGap) {
        close();
        return Optional.of(quote(path) + " ends where output was dropped at the log-limit");
      }
    }
    return Optional.empty();
  }

  /** Nothing more is copied after this, by any worker. */
  void close() throws IOException {
    Files.deleteIfExists(spool);
    if (place != null) {
      place.finished();
      place.close();
      place = null;
    }
  }

  /** Puts the next batch in the spool, and returns false if there is none. */
  private boolean fill(Batch batch, Path logs, LogReader.Cursor from) throws IOException {
    try (LogReader log = new LogReader(logs, from)) {
      while (batch.bytes.size() < MOST_BATCH_BYTES && log.next(batch)) {
        // The reader hands over a little at a time.
      }
      if (log.cursor().equals(from)) {
        return false;
      }
      Path draft = spool.resolveSibling("draft");
      try (OutputStream file = Files.newOutputStream(draft)) {
        file.write((new JobLog.Cursor(1, log.cursor()) + "\n").getBytes(UTF_8));
        batch.bytes.writeTo(file);
      }
      Files.move(draft, spool, StandardCopyOption.ATOMIC_MOVE);
      return true;
    }
  }

  private Optional<String> deliver(boolean emptyFirst) throws IOException, InterruptedException {
    Identity user = attempt.admission().user();
    List<String> command = new ArrayList<>(List.of("sh", "-c", DELIVER, "sh", spool.toString()));
    command.addAll(user.become());
    command.addAll(
        List.of(
            "sh",
            "-c",
            WRITE,
            "sh",
            path,
            Integer.toOctalString(user.umask()),
            emptyFirst ? "yes" : ""));
    Child.Result result = tree.runHelper(command, Map.of());
    String cause = result.output().strip().replaceFirst("(?s).*: ", "");
    return result.status() == 0
        ? Optional.empty()
        : Optional.of("cannot write " + quote(path) + ": " + Words.printable(cause));
  }

  private String pattern() {
    return requireNonNull(patternsOf(job.spec()).get(audience));
  }

  private final class Batch implements LogReader.Sink {
    final ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    final boolean takesStderr =
        audience == Audience.ERROR_FILE || patternsOf(job.spec()).size() == 1;
    boolean hasGap;

    @Override
    public void write(boolean stderr, byte[] content, int offset, int length) {
      if (stderr ? takesStderr : audience == Audience.OUTPUT_FILE) {
        bytes.write(content, offset, length);
      }
    }

    @Override
    public void gap() {
      hasGap = true;
    }
  }
}
