package dev.berth.image.store;

import static dev.berth.model.BerthException.Kind.NOT_FOUND;
import static dev.berth.model.Words.quote;

import dev.berth.linux.Directories;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What the store holds and who needs it. A layer stays while a name, a lease or a pin refers to it.
 * One lock covers all of it, and is never held for a download, an unpacking or a tree's deletion.
 */
public final class Catalog {
  /** In place of a uid, the owner of the names that root has shared. */
  public static final long EVERYONE = -1;

  /** One user's name for an image. */
  record Name(long uid, Image image, long usedMillis) {}

  record Lease(String containerId, Image image) {}

  /**
   * An unpacked layer.
   *
   * @param origins each {@code REGISTRY/REPOSITORY@DIGEST} that was seen to serve this content
   * @param boot the boot in which it was unpacked
   */
  public record Layer(String id, long size, Set<String> origins, String boot, long createdMillis) {}

  private final Layout layout;
  private final Records<Name> names;
  private final Records<Lease> leases;
  private final Records<Layer> layers;
  private final Sources sources;
  private final List<String> pins = new ArrayList<>();
  private final String boot = Files.readString(Path.of("/proc/sys/kernel/random/boot_id")).strip();

  public Catalog(Layout layout) throws IOException {
    this.layout = layout;
    names =
        new Records<>(
            layout.records("names"), Name.class, name -> key(name.uid(), name.image().name()));
    // No container outlasts the machine's power, and the node sweeps a lease that has.
    leases =
        new Records<>(
            layout.records("leases"),
            Lease.class,
            Lease::containerId,
            Records.Outlasts.THE_PROCESS);
    layers = new Records<>(layout.records("layers"), Layer.class, Layer::id);
    sources = new Sources(layout, names, layers);
    // Layers reach the disk before a name does, so only a nameless one can be torn by a reboot.
    for (Layer layer : unneeded().toList()) {
      if (!layer.boot().equals(boot) || !Files.exists(layout.layers().resolve(layer.id()))) {
        layers.remove(layer);
      }
    }
    for (Path directory : Directories.list(layout.layers())) {
      if (layers.get(directory.getFileName().toString()).isEmpty()) {
        Directories.delete(directory);
      }
    }
  }

  static String key(long uid, String name) {
    return uid + " " + name;
  }

  public synchronized List<Image> images(long uid) {
    return names.all().filter(name -> name.uid() == uid).map(Name::image).toList();
  }

  /** The images that a user may run: their own first, and then the shared ones. */
  public synchronized List<Image> usableBy(long uid) {
    return Stream.concat(images(uid).stream(), images(EVERYONE).stream()).distinct().toList();
  }

  /** Gives everyone a name for the image. Like an import, it is never collected. */
  public synchronized void share(Image image) throws IOException {
    checkStored(image);
    name(EVERYONE, image, true);
  }

  public synchronized void namePulled(long uid, Image image) throws IOException {
    name(uid, image, false);
  }

  /** Names all the images, or none if the user's imports would grow past {@code share} bytes. */
  synchronized boolean nameImported(long uid, List<Image> images, long share) throws IOException {
    Map<String, Image> own = new HashMap<>();
    imports()
        .filter(name -> name.uid() == uid)
        .forEach(name -> own.put(name.image().name(), name.image()));
    long before = bytesOf(own.values());
    images.forEach(image -> own.put(image.name(), image));
    if (bytesOf(own.values()) > Math.max(before, share)) {
      return false;
    }
    for (Image image : images) {
      name(uid, image, true);
    }
    return true;
  }

  public synchronized void unname(long uid, Image image) throws IOException {
    Name name = new Name(uid, image, 0);
    names.remove(name);
    sources.forget(name);
  }

  public synchronized Map<String, Image> leases() {
    return leases.all().collect(Collectors.toUnmodifiableMap(Lease::containerId, Lease::image));
  }

  public synchronized Optional<Image> leaseOf(String containerId) {
    return leases.get(containerId).map(Lease::image);
  }

  public synchronized Image lease(String containerId, Image image) throws IOException {
    Optional<Image> held = leaseOf(containerId);
    if (held.isPresent()) {
      return held.get();
    }
    checkStored(image);
    for (Name name : names.all().filter(name -> name.image().equals(image)).toList()) {
      touch(name);
    }
    leases.put(new Lease(containerId, image));
    return image;
  }

  public synchronized void release(String containerId) throws IOException {
    Optional<Lease> lease = leases.get(containerId);
    if (lease.isPresent()) {
      leases.remove(lease.get());
    }
  }

  /** Keeps layers, present or yet to come, until as many calls of {@link #unpin}. */
  synchronized void pin(List<String> ids) {
    pins.addAll(ids);
  }

  synchronized void unpin(List<String> ids) {
    ids.forEach(pins::remove);
  }

  synchronized Optional<Layer> layer(String id) {
    return layers.get(id);
  }

  synchronized boolean hasLayer(String id) {
    return layers.get(id).isPresent();
  }

  /** Moves a finished layer in, unless another pull got there first, and notes its origin. */
  synchronized void addLayer(String id, Path tree, long size, Optional<String> origin)
      throws IOException {
    Layer known =
        layers.get(id).orElse(new Layer(id, size, Set.of(), boot, System.currentTimeMillis()));
    Set<String> origins = new TreeSet<>(known.origins());
    origin.ifPresent(origins::add);
    Path directory = layout.layers().resolve(id);
    if (!Files.exists(directory)) {
      Files.move(tree, directory, StandardCopyOption.ATOMIC_MOVE);
    }
    try {
      layers.put(new Layer(id, known.size(), origins, known.boot(), known.createdMillis()));
    } finally {
      if (!hasLayer(id)) {
        Files.move(directory, tree, StandardCopyOption.ATOMIC_MOVE);
      }
    }
  }

  public synchronized long usedBytes() {
    return layers.all().mapToLong(Layer::size).sum();
  }

  /** The bytes that no collection can free. */
  synchronized long heldBytes() {
    return bytes(held());
  }

  synchronized long bytes(Collection<String> ids) {
    return ids.stream().flatMap(id -> layers.get(id).stream()).mapToLong(Layer::size).sum();
  }

  /** Forgets the least recently used name that keeps a layer which is not held; false if none. */
  synchronized boolean evict() throws IOException {
    Set<String> held = held();
    Optional<Name> oldest =
        names
            .all()
            .filter(name -> !held.containsAll(name.image().lowerDirectories()))
            .min(Comparator.comparingLong(Name::usedMillis));
    if (oldest.isPresent()) {
      unname(oldest.get().uid(), oldest.get().image());
    }
    return oldest.isPresent();
  }

  /** Deletes those of the layers that nothing refers to which are {@code chosen}. */
  public void sweep(Predicate<Layer> chosen) throws IOException {
    List<Layout.Scratch> discarded = new ArrayList<>();
    try {
      synchronized (this) {
        for (Layer layer : unneeded().filter(chosen).toList()) {
          layers.remove(layer);
          discarded.add(layout.discard(layout.layers().resolve(layer.id())));
        }
      }
    } finally {
      for (Layout.Scratch tree : discarded) {
        tree.close();
      }
    }
  }

  private void checkStored(Image image) {
    if (!image.lowerDirectories().stream().allMatch(this::hasLayer)) {
      throw NOT_FOUND.because("image " + quote(image.name()) + " has been removed; pull it again");
    }
  }

  private void name(long uid, Image image, boolean imported) throws IOException {
    Name name = new Name(uid, image, System.currentTimeMillis());
    sources.note(name, imported);
    names.put(name);
  }

  private Stream<Name> imports() {
    return names.all().filter(sources::isImported);
  }

  private long bytesOf(Collection<Image> images) {
    return bytes(
        images.stream().flatMap(image -> image.lowerDirectories().stream()).distinct().toList());
  }

  /** Saved once a minute at most: the time only orders the images for eviction. */
  private void touch(Name name) throws IOException {
    Name used = new Name(name.uid(), name.image(), System.currentTimeMillis());
    if (used.usedMillis() / 60_000 == name.usedMillis() / 60_000) {
      names.putUnsaved(used);
    } else {
      names.put(used);
    }
  }

  /** The layers of running pulls, of containers, and of images that cannot be fetched again. */
  private Set<String> held() {
    Set<String> held = new HashSet<>(pins);
    leases.all().forEach(lease -> held.addAll(lease.image().lowerDirectories()));
    imports().forEach(name -> held.addAll(name.image().lowerDirectories()));
    return held;
  }

  private Stream<Layer> unneeded() {
    Set<String> needed = held();
    names.all().forEach(name -> needed.addAll(name.image().lowerDirectories()));
    return layers.all().filter(layer -> !needed.contains(layer.id()));
  }
}
