package dev.berth.ledger;

import static dev.berth.model.BerthException.Kind.NOT_FOUND;
import static dev.berth.model.Words.quote;
import static java.util.Comparator.comparingLong;

import dev.berth.linux.Poll;
import dev.berth.model.BerthException;
import dev.berth.model.State;
import dev.berth.model.TaskId;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The jobs of one machine. Those that are not gone are also in memory, where reading takes no lock.
 * {@link Lifecycle} changes states. A step changes the rest of its attempt, in one of three ways:
 *
 * <ul>
 *   <li>{@link #commit}, before a launch effect: refused if the attempt is fenced or the disk
 *       fails.
 *   <li>{@link #record}, for a destroy: it holds even if the disk fails, and is written again.
 *   <li>{@link #note}, for what a repeated step would find again: written with the next change.
 * </ul>
 */
public final class Ledger implements AutoCloseable {

  private static final Logger log = LoggerFactory.getLogger(Ledger.class);

  /** Hears of each change under the ledger's lock, and so must be quick. */
  public interface Observer {
    /** {@code before} is null for a new job. */
    void changed(@Nullable Job before, Job after);
  }

  private record Age(long serial, String id) {}

  private final LedgerFile file;
  private final NodeClock clock;
  private final Lifecycle lifecycle = new Lifecycle(this);
  private final ArrayRows arrays = new ArrayRows(this);
  private final Waiters waiters = new Waiters();
  private final List<Index<?, ?>> indexes = new ArrayList<>();
  private final Map<String, Job> live = new ConcurrentHashMap<>();
  private final Map<String, Job> unwritten = new ConcurrentHashMap<>();
  private final PastJobs past;
  private final Drains drains;
  private final Collection<Attempt> active;
  private Observer observer = (before, after) -> {};
  private long lastSerial;

  private volatile @Nullable String writeFailure;

  public Ledger(LedgerFile file, NodeClock clock) throws IOException {
    this.file = file;
    this.clock = clock;
    past = new PastJobs(this, file, unwritten.values());
    try {
      file.live().forEach(job -> live.put(job.id(), job));
      drains = new Drains(this, file.drains());
    } catch (BerthException e) {
      throw file.abandon(e);
    }
    lastSerial = live.values().stream().mapToLong(Job::serial).max().orElse(0);
    active = view(attempt -> true);
    // Rows of format 1 have their variables in them.
    live.values().stream()
        .filter(job -> !job.spec().env().isEmpty())
        .forEach(job -> unwritten.put(job.id(), job));
    flush();
  }

  public Lifecycle lifecycle() {
    return lifecycle;
  }

  public ArrayRows arrays() {
    return arrays;
  }

  public PastJobs past() {
    return past;
  }

  public Moment now() {
    return clock.now();
  }

  /** The state directory, which holds the ledger's file. */
  public Path directory() {
    return file.directory;
  }

  public UnreadableRows unreadable() {
    return file.unreadable;
  }

  public synchronized void setObserver(Observer only) {
    observer = only;
  }

  /** The jobs that are not gone. */
  public Collection<Job> jobs() {
    return Collections.unmodifiableCollection(live.values());
  }

  /** The attempts that are not gone. */
  public Collection<Attempt> live() {
    return active;
  }

  /** The live jobs that pass a test, oldest first and kept up to date. */
  public Collection<Job> jobView(Predicate<Job> test) {
    Map<Age, Job> sorted =
        new ConcurrentSkipListMap<>(comparingLong(Age::serial).thenComparing(Age::id));
    return keep(new Index<>(
            sorted,
            job -> test.test(job) ? List.of(new Age(job.serial(), job.id())) : List.of(),
            job -> job))
        .values();
  }

  /** The live attempts that pass a test, kept up to date. */
  public Collection<Attempt> view(Predicate<Attempt> test) {
    return index(attempt -> test.test(attempt) ? List.of(attempt.id()) : List.of()).values();
  }

  /** The live attempts by keys of which no two have the same, kept up to date. */
  public Map<String, Attempt> index(Function<Attempt, List<String>> keys) {
    return keep(
        new Index<>(
            new ConcurrentHashMap<>(),
            job -> job.active().map(keys).orElse(List.of()),
            job -> job.active().orElseThrow()));
  }

  /** Whether an id is that of a live attempt, or of the one that a job waits for. */
  public boolean isLive(String id) {
    return findLiveJob(AttemptIds.jobOf(id)).filter(job -> job.attemptId().equals(id)).isPresent();
  }

  public Optional<Job> findLiveJob(String id) {
    return Optional.ofNullable(live.get(id));
  }

  /** Also finds a task that has not begun, as it would be. */
  public Optional<Job> findJob(String id) {
    return findLiveJob(id)
        .or(() -> atomically(() -> findStored(id).or(() -> arrays.findUnbegun(id))));
  }

  synchronized Optional<Job> findStored(String id) {
    return Optional.ofNullable(live.getOrDefault(id, unwritten.get(id))).or(() -> past.find(id));
  }

  public Job job(String id) {
    return findJob(id).orElseThrow(() -> noSuch(id));
  }

  public Optional<Attempt> findLive(String id) {
    return findLiveJob(AttemptIds.jobOf(id))
        .flatMap(Job::active)
        .filter(attempt -> attempt.id().equals(id));
  }

  public Optional<Attempt> find(String id) {
    return findJob(AttemptIds.jobOf(id)).flatMap(job -> job.attempt(id));
  }

  public Attempt get(String id) {
    return find(id).orElseThrow(() -> noSuch(id));
  }

  /** The job once it meets the condition, or empty if it does not in time. */
  public Optional<Job> awaitJob(String id, Predicate<Job> condition, Duration patience)
      throws InterruptedException {
    return waiters.await(id, () -> job(id), condition, patience);
  }

  public Optional<Attempt> await(String id, Predicate<Attempt> condition, Duration patience)
      throws InterruptedException {
    return awaitJob(
            AttemptIds.jobOf(id), job -> job.attempt(id).filter(condition).isPresent(), patience)
        .flatMap(job -> job.attempt(id));
  }

  /** Runs several reads and changes with no other change between them. Nothing in it may hang. */
  public synchronized <T> T atomically(Supplier<T> work) {
    return work.get();
  }

  public synchronized boolean holdsAtomically(Poll.Condition condition) throws IOException {
    return condition.holds();
  }

  /** Checks the fence and makes the change in one transaction. */
  public synchronized Attempt commit(String id, UnaryOperator<Attempt> change) {
    if (get(id).fence() != null) {
      throw new FencedException(id);
    }
    return put(job(AttemptIds.jobOf(id)).withLatest(change)).latest().orElseThrow();
  }

  public synchronized Attempt record(String id, UnaryOperator<Attempt> change) {
    return change(id, change, true);
  }

  public synchronized Attempt note(String id, UnaryOperator<Attempt> change) {
    return change(id, change, false);
  }

  public void noteCallers(String id, UnaryOperator<Callers> change) {
    noteJob(id, job -> job.with(change.apply(job.callers())));
  }

  public Drains drains() {
    return drains;
  }

  /** Writes what has only been noted, or could not be written before. */
  public synchronized void flush() {
    if (drains.isUnwritten()) {
      tryWriting(() -> drains.writeTo(file));
    }
    if (!unwritten.isEmpty()) {
      writeOrKeep(List.copyOf(unwritten.values()));
    }
  }

  /** Why the last write failed, if it did. */
  public Optional<String> writeFailure() {
    return Optional.ofNullable(writeFailure);
  }

  @Override
  public synchronized void close() {
    flush();
    file.close();
  }

  /** Grows with the clock too, so that a job never has the serial of an earlier one with its id. */
  synchronized long nextSerial() {
    lastSerial = Math.max(lastSerial + 1, ChronoUnit.MICROS.between(Instant.EPOCH, now().time()));
    return lastSerial;
  }

  /** A task has its array's. They last as long as the job's record, so that it can be run again. */
  public synchronized Map<String, String> variables(Job job) {
    TaskId task = job.terms().task();
    return job.variableBytes() == 0 || !job.spec().env().isEmpty()
        ? job.spec().env()
        : file.variables(task == null ? job.id() : task.array());
  }

  /** Stores a job, or throws and changes nothing. */
  synchronized Job put(Job job) {
    List<Job> changed = arrays.withArrayOf(job);
    file.write(changed);
    changed.forEach(written -> unwritten.remove(written.id()));
    return publish(changed.stream().map(Job::withoutVariables).toList());
  }

  /** Stores a job, and keeps it in memory even if the disk is full. */
  synchronized void restore(Job job) {
    store(job, false);
    flush();
  }

  synchronized Job recordJob(String id, UnaryOperator<Job> change) {
    return changeJob(id, change, true);
  }

  /** Makes one change to a job and, if it is an array, to its open tasks, in one transaction. */
  synchronized Job recordAll(String id, UnaryOperator<Job> change) {
    List<Job> tasks = arrays.openTasks(job(id));
    Job changed = changeJob(id, change, tasks.isEmpty());
    if (tasks.isEmpty()) {
      return changed;
    }
    tasks.forEach(task -> noteJob(task.id(), change));
    flush();
    return job(id);
  }

  synchronized Job noteJob(String id, UnaryOperator<Job> change) {
    return changeJob(id, change, false);
  }

  private Attempt change(String id, UnaryOperator<Attempt> change, boolean writeNow) {
    Attempt before = get(id);
    return before.state() == State.GONE
        ? before
        : changeJob(before.jobId(), job -> job.withLatest(change), writeNow).latest().orElseThrow();
  }

  private Job changeJob(String id, UnaryOperator<Job> change, boolean writeNow) {
    Job before = job(id);
    Job after = before.state() == State.GONE ? before : change.apply(before);
    return after.equals(before) ? before : store(after, writeNow);
  }

  private Job store(Job job, boolean writeNow) {
    List<Job> changed = arrays.withArrayOf(job);
    changed.forEach(one -> unwritten.put(one.id(), one));
    if (writeNow) {
      writeOrKeep(changed);
    }
    return publish(changed);
  }

  private void writeOrKeep(List<Job> jobs) {
    tryWriting(() -> {
      file.write(jobs);
      jobs.forEach(job -> unwritten.remove(job.id()));
    });
  }

  private void tryWriting(Runnable write) {
    try {
      write.run();
      writeFailure = null;
    } catch (BerthException e) {
      if (writeFailure == null) {
        log.error("{}; destroys go on from memory", e.getMessage());
      }
      writeFailure = e.getMessage();
    }
  }

  private synchronized <K, V> Map<K, V> keep(Index<K, V> index) {
    live.values().forEach(job -> index.track(null, job));
    indexes.add(index);
    return Collections.unmodifiableMap(index.map());
  }

  /** Returns the first. */
  private Job publish(List<Job> changed) {
    for (Job after : changed) {
      Job before =
          after.state() == State.GONE ? live.remove(after.id()) : live.put(after.id(), after);
      if (after.state() == State.GONE) {
        past.add(after);
      }
      indexes.forEach(index -> index.track(before, after));
      observer.changed(before, after);
      waiters.announce(after);
    }
    return changed.getFirst();
  }

  private static BerthException noSuch(String id) {
    return NOT_FOUND.because("no such container: " + quote(id));
  }
}
