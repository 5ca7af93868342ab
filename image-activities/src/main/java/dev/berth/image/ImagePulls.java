package dev.berth.image;

import static dev.berth.model.BerthException.Kind.NOT_FOUND;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.berth.image.registry.Credentials;
import dev.berth.image.registry.Requester;
import dev.berth.image.store.Image;
import dev.berth.ledger.Job;
import dev.berth.ledger.JobState;
import dev.berth.ledger.Ledger;
import dev.berth.linux.Threads;
import dev.berth.model.BerthException;
import dev.berth.model.State;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Gets jobs their images before they are scheduled, so that no GPU sits idle behind a pull. Jobs
 * that want the same image share one pull. Each then has a lease, which its attempt takes over.
 */
public final class ImagePulls implements AutoCloseable {
  /** An image, and with whose rights it is pulled. */
  record Source(String reference, long owner, @Nullable Credentials credentials) {}

  private final ImageStore store;
  private final Ledger ledger;
  private final Collection<Job> waiting;
  private final ExecutorService threads = Threads.onDemand("pull");
  private final Map<Source, Future<?>> pulls = new HashMap<>();
  private final Map<Source, String> progress = new ConcurrentHashMap<>();
  private final Map<String, Credentials> credentials = new ConcurrentHashMap<>();
  private final Queue<String> unneededLeases = new ConcurrentLinkedQueue<>();

  public ImagePulls(ImageStore store, Ledger ledger) {
    this.store = store;
    this.ledger = ledger;
    waiting = ledger.jobView(job -> job.phase() instanceof JobState.Pulling);
  }

  /** Keeps a caller's credentials, in memory only, until its job is gone. */
  public void offer(Job job, Credentials given) {
    if (job.spec().image() != null && job.state() != State.GONE) {
      credentials.put(job.id(), given);
    }
  }

  /** Whether a job waits for an image that the store has already. */
  public boolean isNeedless(Job job) {
    if (!(job.phase() instanceof JobState.Pulling)) {
      return false;
    }
    Source source = sourceOf(job);
    return store.find(source.reference, source.owner).isPresent();
  }

  /** For a job that has just gone. It may have a lease that no attempt took over. */
  public void forget(Job job) {
    credentials.remove(job.id());
    if (job.spec().image() != null && job.current().isEmpty()) {
      unneededLeases.add(job.attemptId());
    }
  }

  /** How far a job's pull is, as in "pulls ubuntu: 40%". */
  public Optional<String> progressOf(Job job) {
    return job.phase() instanceof JobState.Pulling
        ? Optional.ofNullable(progress.get(sourceOf(job)))
        : Optional.empty();
  }

  /** Starts the pulls that jobs wait for, and ends the others. Only one thread calls it. */
  public void reconcile() {
    for (String id = unneededLeases.poll(); id != null; id = unneededLeases.poll()) {
      String unneeded = id;
      threads.execute(() -> store.release(unneeded));
    }
    Set<Source> wanted = waiting.stream().map(this::sourceOf).collect(toSet());
    pulls
        .entrySet()
        .removeIf(pull ->
            pull.getValue().isDone()
                || (!wanted.contains(pull.getKey()) && pull.getValue().cancel(true)));
    wanted.forEach(
        source -> pulls.computeIfAbsent(source, _ -> threads.submit(() -> serve(source))));
  }

  @Override
  public void close() {
    threads.shutdownNow();
  }

  Source sourceOf(Job job) {
    return new Source(
        requireNonNull(job.spec().image()),
        Integer.toUnsignedLong(job.admission().owner()),
        credentials.get(job.id()));
  }

  Image lease(String attemptId, Source source, Consumer<String> listener)
      throws InterruptedException {
    Optional<Image> stored = store.find(source.reference, source.owner);
    try {
      if (stored.isPresent()) {
        return store.lease(attemptId, stored.get());
      }
    } catch (BerthException collectedMeanwhile) {
      if (collectedMeanwhile.kind() != NOT_FOUND) {
        throw collectedMeanwhile;
      }
    }
    return store.lease(
        attemptId,
        store.pull(
            source.reference,
            new Requester(source.owner, source.credentials),
            now -> listener.accept("pulls " + source.reference + ": " + now.summary())));
  }

  /** The first job's lease pulls the image, and the others find it stored. */
  private void serve(Source source) {
    try {
      for (Job job : waiting) {
        if (sourceOf(job).equals(source)) {
          prepare(job, source);
        }
      }
    } catch (InterruptedException noLongerWanted) {
      Thread.currentThread().interrupt();
    } catch (RuntimeException e) {

      ledger.atomically(() ->
          Thread.currentThread().isInterrupted()
              ? List.of()
              : waiting.stream()
                  .filter(job -> sourceOf(job).equals(source))
                  .map(job -> ledger.lifecycle().fail(job.id(), BerthException.describe(e)))
                  .toList());
    } finally {
      progress.remove(source);
    }
  }

  private void prepare(Job job, Source source) throws InterruptedException {
    String id = job.attemptId();
    if (store.leaseOf(id).isEmpty()) {
      lease(id, source, line -> progress.put(source, line));
    }
    if (ledger.isLive(id)) {
      ledger.lifecycle().pulled(job.id());
    } else {
      unneededLeases.add(id);
    }
  }
}
