package dev.berth.ledger;

import static dev.berth.model.BerthException.Kind.NOT_FOUND;
import static dev.berth.model.Words.quote;

import dev.berth.linux.Poll;
import dev.berth.model.BerthException;
import dev.berth.model.State;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The containers of one machine. Those that are not gone are also in memory, where reading takes no
 * lock. A change is made in one of three ways:
 *
 * <ul>
 *   <li>{@link #grant}, before a launch effect: refused if the container is fenced or the disk
 *       fails.
 *   <li>{@link #record}, for a destroy: it holds even if the disk fails, and is written again.
 *   <li>{@link #note}, for what a repeated step would find again: written with the next change.
 * </ul>
 */
public final class Ledger implements AutoCloseable {
  private static final Logger log = LoggerFactory.getLogger(Ledger.class);

  private record View(Predicate<Container> test, Map<String, Container> byId) {
    void track(Container container) {
      if (container.state() != State.GONE && test.test(container)) {
        byId.put(container.id(), container);
      } else {
        byId.remove(container.id());
      }
    }
  }

  private final LedgerFile file;
  private final List<View> views = new ArrayList<>();
  private final Map<String, Container> live = new ConcurrentHashMap<>();
  private final Map<String, Container> unwritten = new ConcurrentHashMap<>();
  private final Map<String, String> drains = new ConcurrentHashMap<>();
  private final List<BiConsumer<Container, Container>> listeners = new CopyOnWriteArrayList<>();
  private boolean drainsUnwritten;
  private volatile @Nullable String writeFailure;

  public Ledger(LedgerFile file) throws IOException {
    this.file = file;
    try {
      file.live().forEach(container -> live.put(container.id(), container));
      drains.putAll(file.drains());
    } catch (BerthException e) {
      throw file.abandon(e);
    }
  }

  /** The state directory, which holds the ledger's file. */
  public Path directory() {
    return file.directory;
  }

  public UnreadableRows unreadable() {
    return file.unreadable;
  }

  /**
   * The listener gets each container before and after a change, under the lock: it must be quick.
   */
  public void onChange(BiConsumer<Container, Container> listener) {
    listeners.add(listener);
  }

  public Collection<Container> live() {
    return Collections.unmodifiableCollection(live.values());
  }

  /** The live containers that pass a test, kept up to date, for those who would walk them often. */
  public synchronized Collection<Container> view(Predicate<Container> test) {
    View view = new View(test, new ConcurrentHashMap<>());
    live.values().forEach(view::track);
    views.add(view);
    return Collections.unmodifiableCollection(view.byId().values());
  }

  public boolean isLive(String id) {
    return live.containsKey(id);
  }

  public Optional<Container> findLive(String id) {
    return Optional.ofNullable(live.get(id));
  }

  public Optional<Container> find(String id) {
    Container container = live.get(id);
    if (container != null) {
      return Optional.of(container);
    }
    synchronized (this) {
      return Optional.ofNullable(live.getOrDefault(id, unwritten.get(id))).or(() -> file.find(id));
    }
  }

  public Container get(String id) {
    return find(id).orElseThrow(() -> NOT_FOUND.because("no such container: " + quote(id)));
  }

  /**
   * The gone containers that a filter selects, newest first. Each is parsed only if it is taken,
   * and outside the lock.
   */
  public Stream<Container> gone(LedgerFile.Filter filter) {
    List<UnreadableRows.Row> stored;
    List<Container> pending;
    synchronized (this) {
      stored = file.gone(filter);
      pending = unwritten.values().stream().filter(filter::selects).toList();
    }
    return Stream.concat(
        pending.stream(), stored.stream().flatMap(row -> file.unreadable.parse(row).stream()));
  }

  /** Runs several reads and changes with no other change between them. Nothing in it may hang. */
  public synchronized <T> T atomically(Supplier<T> work) {
    return work.get();
  }

  public synchronized boolean holdsAtomically(Poll.Condition condition) throws IOException {
    return condition.holds();
  }

  public synchronized Container add(Container container) {
    file.write(container);
    return publish(container, container);
  }

  /** Takes back a container that was rescued from elsewhere, even if the disk is full. */
  public synchronized void restore(Container container) {
    unwritten.put(container.id(), container);
    publish(container, container);
    flush();
  }

  /** Checks the fence and makes the change in one transaction. */
  public synchronized Container grant(String id, Consumer<Draft> change) {
    Container before = get(id);
    if (before.fence() != null) {
      throw new FencedException(id);
    }
    Container after = before.with(change);
    file.write(after);
    unwritten.remove(id);
    return publish(before, after);
  }

  public synchronized Container record(String id, Consumer<Draft> change) {
    return change(id, change, true);
  }

  public synchronized Container note(String id, Consumer<Draft> change) {
    return change(id, change, false);
  }

  /** Why each drained GPU, by UUID, is out of service. */
  public Map<String, String> drains() {
    return Collections.unmodifiableMap(drains);
  }

  /** Sets a drain's reason, or lifts it with null. */
  public synchronized void setDrain(String key, @Nullable String reason) {
    drains.compute(key, (unused, old) -> reason);
    drainsUnwritten = true;
    flush();
  }

  /** Earlier reasons stay, so that the drain lasts until each of them is dealt with. */
  public synchronized void addDrainReason(String key, String reason) {
    String earlier = drains.get(key);
    if (earlier == null || !earlier.contains(reason)) {
      setDrain(key, earlier == null ? reason : earlier + "; " + reason);
    }
  }

  public synchronized void removeDrainReason(String key, String reason) {
    List<String> others =
        Arrays.stream(drains.getOrDefault(key, reason).split("; "))
            .filter(one -> !one.equals(reason))
            .toList();
    setDrain(key, others.isEmpty() ? null : String.join("; ", others));
  }

  /** Writes what has only been noted, or could not be written before. */
  public synchronized void flush() {
    if (drainsUnwritten) {
      tryWriting(
          () -> {
            file.writeDrains(drains);
            drainsUnwritten = false;
          });
    }
    List.copyOf(unwritten.values()).forEach(this::writeOrKeep);
  }

  /** Why the last write failed, if it did. */
  public Optional<String> writeFailure() {
    return Optional.ofNullable(writeFailure);
  }

  public synchronized List<String> expired(Instant before, int mostRecords, long mostLogBytes) {
    return file.expired(before, mostRecords, mostLogBytes);
  }

  public synchronized void forget(List<String> ids) {
    file.forget(ids);
  }

  @Override
  public synchronized void close() {
    flush();
    file.close();
  }

  private Container change(String id, Consumer<Draft> change, boolean writeNow) {
    Container before = get(id);
    Container after = before.state() == State.GONE ? before : before.with(change);
    if (after.equals(before)) {
      return before;
    }
    unwritten.put(id, after);
    if (writeNow) {
      writeOrKeep(after);
    }
    return publish(before, after);
  }

  private void writeOrKeep(Container container) {
    tryWriting(
        () -> {
          file.write(container);
          unwritten.remove(container.id());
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

  private Container publish(Container before, Container after) {
    if (after.state() == State.GONE) {
      live.remove(after.id());
    } else {
      live.put(after.id(), after);
    }
    views.forEach(view -> view.track(after));
    listeners.forEach(listener -> listener.accept(before, after));
    return after;
  }
}
