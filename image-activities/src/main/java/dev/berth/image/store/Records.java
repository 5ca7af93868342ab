package dev.berth.image.store;

import static dev.berth.model.Words.quote;

import com.fasterxml.jackson.core.JsonProcessingException;
import dev.berth.image.format.Digests;
import dev.berth.image.format.Json;
import dev.berth.image.layer.Linux;
import dev.berth.linux.Directories;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;

/** A map kept in memory and as one JSON file for each value. The caller does the locking. */
final class Records<T> {
  private static final String SUFFIX = ".json";

  private final Path directory;
  private final Function<T, String> keyOf;
  private final Outlasts outlasts;
  private final Map<String, T> values = new TreeMap<>();

  /** What a change has to survive once it has returned. */
  enum Outlasts {
    THE_PROCESS,
    A_POWER_FAILURE
  }

  Records(Path directory, Class<T> type, Function<T, String> keyOf) throws IOException {
    this(directory, type, keyOf, Outlasts.A_POWER_FAILURE);
  }

  Records(Path directory, Class<T> type, Function<T, String> keyOf, Outlasts outlasts)
      throws IOException {
    this.outlasts = outlasts;
    this.directory = Files.createDirectories(directory);
    this.keyOf = keyOf;
    for (Path file : Directories.list(directory)) {
      if (!file.toString().endsWith(SUFFIX)) {
        Files.delete(file); // a write that a crash cut short
        continue;
      }
      try {
        T value = Json.MAPPER.readValue(file.toFile(), type);
        values.put(keyOf.apply(value), value);
      } catch (JsonProcessingException e) {
        if (outlasts == Outlasts.A_POWER_FAILURE) {
          throw new IOException("the record " + quote(file.toString()) + " is damaged", e);
        }
        Files.delete(file);
      }
    }
  }

  Optional<T> get(String key) {
    return Optional.ofNullable(values.get(key));
  }

  Stream<T> all() {
    return List.copyOf(values.values()).stream();
  }

  /** Replaces the value as a whole. */
  void put(T value) throws IOException {
    String key = keyOf.apply(value);
    Path draft = directory.resolve("draft");
    try {
      Files.write(draft, Json.MAPPER.writeValueAsBytes(value));
      sync(draft);
      Files.move(draft, file(key), StandardCopyOption.ATOMIC_MOVE);
    } finally {
      Files.deleteIfExists(draft);
    }
    values.put(key, value);
    sync(directory);
  }

  /** Replaces a value in memory alone. */
  void putUnsaved(T value) {
    values.put(keyOf.apply(value), value);
  }

  void remove(T value) throws IOException {
    removeUnsynced(value);
    sync(directory);
  }

  /** A power failure may bring it back. */
  void removeUnsynced(T value) throws IOException {
    String key = keyOf.apply(value);
    Files.deleteIfExists(file(key));
    values.remove(key);
  }

  private void sync(Path path) throws IOException {
    if (outlasts == Outlasts.A_POWER_FAILURE) {
      Linux.sync(path);
    }
  }

  private Path file(String key) {
    return directory.resolve(Digests.hex(Digests.of(key)) + SUFFIX);
  }
}
