package dev.berth.worker.temporal;

import static dev.berth.model.Words.quote;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.berth.linux.Threads;
import dev.berth.model.BerthException;
import dev.berth.model.Words;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.EnumSet;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps the embedded server running. It restarts one that exits or freezes, and replaces a damaged
 * database: the ledger is enough to start again whatever workflow is needed.
 */
final class ServerKeeper implements Closeable {
  private static final Logger log = LoggerFactory.getLogger(ServerKeeper.class);

  /** Waits are counted in ticks, so a pause of the whole machine is not held against the server. */
  private static final Duration TICK = Duration.ofMillis(100);

  private static final Duration HEALTHY_RUN = Duration.ofSeconds(5);

  /** Silent and using no CPU. A server that is only slow uses some. */
  private static final Duration FROZEN = Duration.ofSeconds(20);

  /** Silent, however busy. */
  private static final Duration HUNG = Duration.ofMinutes(5);

  /** After a complaint that was not confirmed, the next server has this long to work. */
  private static final Duration RESPITE = Duration.ofSeconds(30);

  private final ServerCommand command;
  private final PrivateNetwork network;
  private final Path directory;
  private final TemporalDatabase database;
  private final Thread thread = Threads.named("temporal-keeper").newThread(this::keepRunning);
  private final AtomicInteger newDatabases = new AtomicInteger();
  private @Nullable Process server;
  private boolean closed;
  private Duration respite = Duration.ZERO;
  private volatile boolean silent;
  private volatile boolean schemaIsNew;
  private volatile @Nullable String trouble;

  ServerKeeper(Path program, Path directory, PrivateNetwork network) {
    this.command = new ServerCommand(program, directory);
    this.network = network;
    this.directory = directory;
    database = new TemporalDatabase(directory.resolve("temporal.db"));
  }

  void start() {
    thread.start();
  }

  void noteAnswer(boolean answered) {
    silent = !answered;
    if (answered) {
      trouble = null;
      if (schemaIsNew) {
        schemaIsNew = false;
        database.dropSpareIndexes();
      }
    }
  }

  Optional<String> trouble() {
    return Optional.ofNullable(trouble);
  }

  int newDatabases() {
    return newDatabases.get();
  }

  @Override
  public synchronized void close() {
    closed = true;
    thread.interrupt();
    if (server != null) {
      // All that it has acknowledged is in its database, and it is slow to stop politely.
      server.destroyForcibly().onExit().join();
    }
  }

  private void keepRunning() {
    try {
      for (int failures = 0; ; failures++) {
        long started = System.nanoTime();
        try {
          runOnce();
        } catch (IOException | RuntimeException e) {
          trouble = BerthException.describe(e);
        }
        failures = System.nanoTime() - started > HEALTHY_RUN.toNanos() ? 0 : failures;
        Thread.sleep(Math.min(2000, 100L * failures));
      }
    } catch (InterruptedException e) {
      log.debug("the embedded Temporal server is no longer kept running");
    }
  }

  private void runOnce() throws IOException, InterruptedException {
    replaceFor(database.checkQuickly());
    schemaIsNew = !Files.exists(database.file());
    if (schemaIsNew) {
      newDatabases.incrementAndGet();
    } else {
      database.dropSpareIndexes();
    }
    Set<Complaint> complaints = EnumSet.noneOf(Complaint.class);
    Process process = launch(command.serving(database.file()));
    try {
      String why = watch(process, complaints);
      requireOpen();
      trouble = why;
      log.warn("restarting the embedded Temporal server: {}", why);
    } finally {
      kill(process);
    }
    respite = Duration.ZERO;
    if (!complaints.isEmpty()) {
      Optional<String> damage = confirm(complaints);
      respite = damage.isEmpty() ? RESPITE : Duration.ZERO;
      replaceFor(damage);
    }
  }

  /** Returns when the server has to be started again, and says why. */
  private String watch(Process process, Set<Complaint> complaints)
      throws IOException, InterruptedException {
    ServerOutput output = new ServerOutput(process, directory.resolve("server.log"));
    Duration age = Duration.ZERO;
    Duration silence = Duration.ZERO;
    Duration stillness = Duration.ZERO;
    Optional<Duration> cpu = Optional.empty();
    while (!process.waitFor(TICK.toMillis(), MILLISECONDS)) {
      complaints.addAll(output.read());
      age = age.plus(TICK);
      Optional<Duration> cpuBefore = cpu;
      cpu = silent ? process.info().totalCpuDuration() : Optional.empty();
      silence = silent ? silence.plus(TICK) : Duration.ZERO;
      stillness = cpu.isPresent() && cpu.equals(cpuBefore) ? stillness.plus(TICK) : Duration.ZERO;
      if (!complaints.isEmpty() && age.compareTo(respite) > 0) {
        return "it reports a fault in its database";
      } else if (stillness.compareTo(FROZEN) > 0) {
        return "it is frozen";
      } else if (silence.compareTo(HUNG) > 0) {
        return "it has stopped answering";
      }
    }
    requireOpen();
    complaints.addAll(output.read());
    int status = process.exitValue();
    return "it exited with " + status + (status > 128 ? "" : ": " + quote(output.lastLine()));
  }

  /** A line of the log can quote a user's text, so the database itself has to bear it out. */
  private Optional<String> confirm(Set<Complaint> complaints)
      throws IOException, InterruptedException {
    if (complaints.contains(Complaint.BAD_RECORD)) {
      return Optional.of("the server cannot read one of its records");
    }
    Optional<String> damage =
        complaints.contains(Complaint.MALFORMED) ? database.checkFully() : Optional.empty();
    return damage.isEmpty() && complaints.contains(Complaint.OTHER_SCHEMA)
        ? compareWithNewDatabase()
        : damage;
  }

  /** The schema has no version, so the program is asked to make the one that it expects. */
  private Optional<String> compareWithNewDatabase() throws IOException, InterruptedException {
    TemporalDatabase model = new TemporalDatabase(directory.resolve("model.db"));
    model.delete();
    Process process = launch(command.makingSchema(model.file()));
    try {
      // A model that is left unfinished has fewer columns, and so cannot condemn a good database.
      for (long tick = 0;
          tick < HUNG.dividedBy(TICK) && !listens(ServerCommand.SPARE_PORT);
          tick++) {
        if (process.waitFor(TICK.toMillis(), MILLISECONDS)) {
          break;
        }
      }
      kill(process);
      return database.compareWith(model);
    } finally {
      kill(process);
      model.delete();
    }
  }

  private boolean listens(int port) {
    try {
      network.connect(port).close();
      return true;
    } catch (IOException e) {
      return false;
    }
  }

  private synchronized void replaceFor(Optional<String> damage)
      throws IOException, InterruptedException {
    requireOpen();
    if (damage.isPresent()) {
      trouble = "its database is damaged (" + Words.printable(damage.get()) + ")";
      Path aside = database.setAside();
      log.error("the embedded Temporal starts anew: {}, and is set aside as {}", trouble, aside);
    }
  }

  private synchronized Process launch(ProcessBuilder builder)
      throws IOException, InterruptedException {
    requireOpen();
    Files.createDirectories(directory);
    try {
      server = network.start(builder);
      return server;
    } catch (IOException e) {
      // With no task id left for the thread that waits for it, Java starts a child and loses it.
      ProcessHandle.current()
          .children()
          .filter(command::matches)
          .forEach(ProcessHandle::destroyForcibly);
      throw e;
    }
  }

  private synchronized void requireOpen() throws InterruptedException {
    if (closed) {
      throw new InterruptedException();
    }
  }

  /** It waits as long as it takes, since two servers must never have the database open. */
  private static void kill(Process process) throws InterruptedException {
    process.destroyForcibly().waitFor();
  }
}
