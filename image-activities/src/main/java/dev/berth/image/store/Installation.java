package dev.berth.image.store;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.berth.image.format.Blob;
import dev.berth.image.format.Blueprint;
import dev.berth.image.format.Reference;
import dev.berth.image.format.Tasks;
import dev.berth.image.layer.LayerWriter;
import dev.berth.image.layer.Linux;
import dev.berth.image.layer.MergedView;
import dev.berth.image.registry.Origin;
import dev.berth.linux.Threads;
import dev.berth.model.BerthException;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.LongConsumer;

/**
 * Puts one image's layers in the store for one user, and keeps them there while it is open.
 *
 * <p>Naming a layer's digest proves nothing, since anyone can write it in a manifest. A stored
 * layer is reused only if the user already has it, or is pulling from a repository that was seen to
 * serve it. Otherwise the user must supply its content, which is verified but not stored again.
 */
public final class Installation implements Closeable {
  private static final int AT_ONCE = 4;

  /** Gives the file that holds a blob, once it is there and verified. */
  public interface Supply {
    Path await(Blob blob) throws IOException, InterruptedException;

    /** Says that the blob's file is no longer needed. */
    void finish(Blob blob) throws IOException;
  }

  private final Layout layout;
  private final Catalog catalog;
  private final DiskLimit limit;
  private final Blueprint blueprint;
  private final long uid;
  private final Optional<String> location;
  private final List<String> ids;
  private final List<Blueprint.Layer> missing;
  private boolean resumable;

  /**
   * Pins the image's layers.
   *
   * @param location the {@link Origin} of a pull, and empty for an archive
   * @param supplied the images that the same archive has already given
   */
  public Installation(
      Layout layout,
      DiskLimit limit,
      Blueprint blueprint,
      long uid,
      Optional<String> location,
      List<Image> supplied) {
    this.layout = layout;
    this.catalog = limit.catalog();
    this.limit = limit;
    this.blueprint = blueprint;
    this.uid = uid;
    this.location = location;
    this.ids = blueprint.layers().stream().map(Blueprint.Layer::id).toList();
    catalog.pin(ids);
    Set<String> owned = new HashSet<>();
    catalog.usableBy(uid).forEach(image -> owned.addAll(image.lowerDirectories()));
    supplied.forEach(image -> owned.addAll(image.lowerDirectories()));
    this.missing =
        blueprint.layers().stream()
            .filter(layer -> !owned.contains(layer.id()) && !servedBefore(layer))
            .toList();
  }

  /** The blobs that {@link #run} will ask for, in order. */
  public List<Blob> missingBlobs() {
    return missing.stream().map(Blueprint.Layer::blob).toList();
  }

  /** Refuses before any download if even the compressed layers are too large. */
  public void checkRoom() throws IOException {
    LongConsumer budget = limit.budget();
    missing.stream()
        .filter(layer -> !catalog.hasLayer(layer.id()))
        .forEach(layer -> budget.accept(layer.blob().size()));
    limit.allowance(limit.bytes()).accept(missingBlobs().stream().mapToLong(Blob::size).sum());
    if (!missing.isEmpty()) {
      limit.reserve().checkCouldFit(missingBlobs().stream().distinct().mapToLong(Blob::size).sum());
    }
  }

  /** Returns the image, which the caller must name before closing if it is to stay. */
  public Image run(Reference name, Supply supply, LongConsumer progress)
      throws IOException, InterruptedException {
    unpackSideBySide(supply, progress);
    List<String> stack = stack(ids.size());
    int visible = MergedView.of(layout.layers(stack)).root().layers().size();
    Image image =
        new Image(
            name.toString(),
            blueprint.digest(),
            catalog.bytes(stack.subList(0, visible)),
            blueprint.config(),
            stack.subList(0, visible));
    if (!catalog.images(uid).contains(image)) {
      Linux.syncFileSystem(layout.layers());
    }
    return image;
  }

  /** Leaves the finished layers in the store on closing, for a later pull to go on from. */
  public void keepForResuming() {
    resumable = true;
  }

  private void unpackSideBySide(Supply supply, LongConsumer progress)
      throws IOException, InterruptedException {
    Unpacker unpacker = new Unpacker(layout, limit, limit.budget(), progress);
    ExecutorService threads = Executors.newFixedThreadPool(AT_ONCE, Threads.named("image-unpack"));
    try {
      List<Future<?>> tasks = new ArrayList<>();
      for (Blueprint.Layer layer : missing) {
        Future<?> previous = tasks.isEmpty() ? completedFuture(layer) : tasks.getLast();
        LayerWriter.Lower lower =
            () -> {
              Tasks.result(previous);
              return layout.layers(stack(ids.indexOf(layer.id())));
            };
        tasks.add(
            threads.submit(() -> {
              unpack(unpacker, layer, supply, lower);
              return null;
            }));
      }
      List<Blob> later = new ArrayList<>(missingBlobs());
      for (Future<?> task : tasks) {
        Tasks.result(task);
        Blob blob = later.removeFirst();
        if (!later.contains(blob)) {
          supply.finish(blob);
        }
        limit.enforce();
      }
    } finally {
      threads.shutdownNow();
      Tasks.awaitEnd(threads);
    }
  }

  private void unpack(
      Unpacker unpacker, Blueprint.Layer layer, Supply supply, LayerWriter.Lower lower)
      throws IOException, InterruptedException {
    Path blob = supply.await(layer.blob());
    try {
      unpacker.unpack(layer, blob, lower, origin(layer));
    } catch (BerthException e) {
      String place = (ids.indexOf(layer.id()) + 1) + " of " + ids.size();
      throw e.kind().because("layer " + place + ": " + e.getMessage(), e);
    }
  }

  /** The lowest {@code count} layers, topmost first. */
  private List<String> stack(int count) {
    return ids.subList(0, count).reversed();
  }

  private boolean servedBefore(Blueprint.Layer layer) {
    return catalog
        .layer(layer.id())
        .flatMap(stored -> origin(layer).filter(stored.origins()::contains))
        .isPresent();
  }

  private Optional<String> origin(Blueprint.Layer layer) {
    return location.map(repository -> repository + "@" + layer.blob().digest());
  }

  @Override
  public void close() throws IOException {
    catalog.unpin(ids);
    if (!resumable) {
      catalog.sweep(layer -> ids.contains(layer.id()));
    }
  }
}
