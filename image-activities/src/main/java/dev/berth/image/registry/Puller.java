package dev.berth.image.registry;

import static dev.berth.model.BerthException.Kind.UNAVAILABLE;
import static java.util.Objects.requireNonNull;

import dev.berth.image.format.Blueprint;
import dev.berth.image.format.Digests;
import dev.berth.image.format.Reference;
import dev.berth.image.format.Tasks;
import dev.berth.image.store.DiskLimit;
import dev.berth.image.store.Image;
import dev.berth.image.store.Installation;
import dev.berth.image.store.Layout;
import dev.berth.image.store.StoreSettings;
import dev.berth.linux.Directories;
import dev.berth.linux.Threads;
import dev.berth.model.BerthException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;

/**
 * Runs pulls. Each caller reads the manifest with their own credentials. Callers of one image then
 * take turns: the first fetches it and the others find it there, or go on from where it stopped. So
 * no caller depends on another's credentials or patience.
 */
public final class Puller implements AutoCloseable {
  private static final long REPORT_MILLIS = 100;

  private record Turn(Meter meter, CountDownLatch over) {}

  private final Layout layout;
  private final DiskLimit limit;
  private final StoreSettings settings;
  private final ExecutorService threads =
      Executors.newCachedThreadPool(Threads.named("image-pull"));
  private final Set<Repository> open = ConcurrentHashMap.newKeySet();

  /** By the directory that the pull downloads to. */
  private final Map<Path, Turn> turns = new ConcurrentHashMap<>();

  public Puller(Layout layout, DiskLimit limit, StoreSettings settings) {
    this.layout = layout;
    this.limit = limit;
    this.settings = settings;
  }

  /** The work is on another thread, so that the caller can leave whatever that is blocked in. */
  public Image pull(Reference reference, Requester requester, Consumer<Progress> listener)
      throws IOException, InterruptedException {
    AtomicReference<Meter> shown = new AtomicReference<>(new Meter());
    try (Repository repository = new Repository(reference, requester.credentials(), settings)) {
      Future<Image> work =
          threads.submit(() -> pullInTurn(repository, reference, requester.uid(), shown));
      open.add(repository);
      try {
        boolean done;
        do {
          done = Tasks.endsWithin(work, REPORT_MILLIS);
          listener.accept(requireNonNull(shown.get()).read());
        } while (!done);
        return Tasks.result(work);
      } finally {
        work.cancel(true);
        open.remove(repository);
      }
    }
  }

  /** Deletes what pulls left that nobody has gone on with since {@code cutoff}. */
  public void sweep(Instant cutoff) throws IOException {
    for (Path directory : Directories.list(layout.downloads())) {
      Turn turn = new Turn(new Meter(), new CountDownLatch(1));
      if (turns.putIfAbsent(directory, turn) == null) {
        try {
          if (directory.toFile().lastModified() <= cutoff.toEpochMilli()) {
            Directories.delete(directory);
          }
        } finally {
          end(directory, turn);
        }
      }
    }
  }

  private Image pullInTurn(
      Repository repository, Reference reference, long uid, AtomicReference<Meter> shown)
      throws IOException, InterruptedException {
    Blueprint blueprint = repository.resolve();
    Path directory =
        layout
            .downloads()
            .resolve(Digests.hex(Digests.of(reference.location() + "@" + blueprint.digest())));
    Turn turn = new Turn(new Meter(), new CountDownLatch(1));
    for (Turn other = turns.putIfAbsent(directory, turn);
        other != null;
        other = turns.putIfAbsent(directory, turn)) {
      shown.set(other.meter());
      other.over().await();
    }
    try (Installation installation =
        new Installation(layout, limit, blueprint, uid, Origin.of(reference), List.of())) {
      if (!installation.missingBlobs().isEmpty()) {
        shown.set(turn.meter());
      }
      Image image = install(installation, repository, reference, directory, turn.meter());
      limit.catalog().namePulled(uid, image);
      return image;
    } finally {
      end(directory, turn);
    }
  }

  private Image install(
      Installation installation,
      Repository repository,
      Reference reference,
      Path directory,
      Meter meter)
      throws IOException, InterruptedException {
    installation.checkRoom();
    boolean resumable = false;
    try (Downloads downloads =
        new Downloads(
            repository,
            installation.missingBlobs(),
            Files.createDirectories(directory),
            meter,
            limit.reserve())) {
      return installation.run(reference, downloads, meter.unpacked::addAndGet);
    } catch (IOException | InterruptedException | RuntimeException e) {
      resumable =
          e instanceof InterruptedException
              || Thread.currentThread().isInterrupted()
              || (e instanceof BerthException failure && failure.kind() == UNAVAILABLE);
      throw e;
    } finally {
      if (resumable) {
        installation.keepForResuming();
      } else {
        Directories.delete(directory);
      }
    }
  }

  private void end(Path directory, Turn turn) {
    turns.remove(directory);
    turn.over().countDown();
  }

  @Override
  public void close() {
    threads.shutdownNow();
    open.forEach(Repository::close);
    Tasks.awaitEnd(threads);
  }
}
