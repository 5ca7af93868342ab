package dev.berth.image.store;

import static dev.berth.model.BerthException.Kind.INVALID;
import static dev.berth.model.Words.quote;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.image.format.Blob;
import dev.berth.image.format.Blueprint;
import dev.berth.image.format.Digests;
import dev.berth.image.format.Json;
import dev.berth.image.format.Limits;
import dev.berth.image.format.Manifests;
import dev.berth.image.format.Platform;
import dev.berth.image.format.Streams;
import dev.berth.image.layer.EntryPath;
import dev.berth.image.layer.Linux;
import dev.berth.image.layer.TarReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.DigestInputStream;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.LongConsumer;
import java.util.stream.Collectors;

/**
 * A {@code docker save} or OCI archive. Its manifest may come last, so its files are first copied
 * to a directory, under numbers: no name from the archive becomes a path.
 */
final class Archive implements Installation.Supply {
  private static final List<String> NAME_ANNOTATIONS =
      List.of("io.containerd.image.name", "org.opencontainers.image.ref.name");

  /** An image and the names, possibly none, that the archive gives it. */
  record Member(Blueprint blueprint, List<String> names) {}

  private record Copy(Path path, Blob blob) {}

  private final Map<String, Copy> byName = new HashMap<>();
  private final Map<String, Copy> byDigest = new HashMap<>();
  private final Map<String, String> links = new HashMap<>();

  /** Reads {@code input} to its end. {@code charge} is told each file's size and may refuse it. */
  Archive(InputStream input, Path directory, LongConsumer charge, DiskReserve reserve)
      throws IOException {
    byte[] buffer = new byte[Streams.BUFFER_BYTES];
    try (InputStream content = Streams.decompress(input)) {
      TarReader tar = new TarReader(content);
      int count = 0;
      for (Optional<TarReader.Entry> next = tar.next(); next.isPresent(); next = tar.next()) {
        if (++count > Limits.ARCHIVE_ENTRIES) {
          throw INVALID.because("it has more than " + Limits.ARCHIVE_ENTRIES + " entries");
        }
        TarReader.Entry entry = next.get();
        EntryPath name = EntryPath.parse(entry.name());
        switch (entry.type()) {
          case FILE -> {
            charge.accept(entry.size());
            reserve.checkCouldFit(entry.size());
            reserve.makeRoom(0);
            Path path = directory.resolve(Integer.toString(count));
            MessageDigest hash = Digests.start();
            try (OutputStream output = Files.newOutputStream(path)) {
              Streams.copy(
                  new DigestInputStream(Streams.counted(tar, reserve::makeRoom), hash),
                  output,
                  buffer);
            }
            Copy copy = new Copy(path, new Blob(Digests.finish(hash), entry.size()));
            byName.put(name.toString(), copy);
            byDigest.put(copy.blob().digest(), copy);
          }
          // docker save writes a repeated layer as a link.
          case LINK -> links.put(name.toString(), name.directory() + "/" + entry.target());
          case HARD_LINK -> links.put(name.toString(), entry.target());
          default -> {}
        }
      }
      Streams.drain(content, charge);
    }
  }

  List<Member> members() throws IOException, InterruptedException {
    if (!byName.containsKey("index.json") && !byName.containsKey("manifest.json")) {
      throw INVALID.because(
          "it has neither index.json nor manifest.json, so it is not an OCI or 'docker save' archive");
    }
    List<Member> members = byName.containsKey("index.json") ? ociMembers() : dockerMembers();
    if (members.isEmpty()) {
      throw INVALID.because("it holds no image");
    }
    return members;
  }

  private List<Member> ociMembers() throws IOException, InterruptedException {
    List<JsonNode> entries =
        listed(Json.parse(read(named("index.json")), "index.json").path("manifests"));
    Manifests.Source source = digest -> read(withDigest(digest));
    // Entries under one name are that image's platforms.
    Map<List<String>, List<JsonNode>> images =
        entries.stream()
            .collect(
                Collectors.groupingBy(Archive::names, LinkedHashMap::new, Collectors.toList()));
    List<Member> members = new ArrayList<>();
    for (Map.Entry<List<String>, List<JsonNode>> image : images.entrySet()) {
      byte[] top =
          Manifests.read(source, Platform.CURRENT.choose(image.getValue()), "the manifest");
      // A bare tag, such as "latest", does not say which repository is meant.
      List<String> names =
          image.getKey().stream()
              .filter(name -> name.contains(":") || name.contains("/"))
              .limit(1)
              .toList();
      members.add(new Member(Manifests.resolve(top, source, source), names));
    }
    return members;
  }

  private List<Member> dockerMembers() throws IOException {
    List<Member> members = new ArrayList<>();
    for (JsonNode entry : listed(Json.parse(read(named("manifest.json")), "manifest.json"))) {
      Copy config = named(Json.text(entry, "Config"));
      List<Blob> layers =
          Json.texts(entry, "Layers").stream().map(name -> named(name).blob()).toList();
      members.add(
          new Member(
              Blueprint.of(config.blob().digest(), read(config), layers),
              Json.texts(entry, "RepoTags")));
    }
    return members;
  }

  @Override
  public Path await(Blob blob) {
    return withDigest(blob.digest()).path();
  }

  @Override
  public void finish(Blob blob) {
    // Another image of the archive may need it too.
  }

  private static List<JsonNode> listed(JsonNode images) {
    if (images.size() > Limits.ARCHIVE_IMAGES) {
      throw INVALID.because("it holds more than " + Limits.ARCHIVE_IMAGES + " images");
    }
    return images.valueStream().toList();
  }

  private static List<String> names(JsonNode entry) {
    return NAME_ANNOTATIONS.stream().map(key -> Json.text(entry.path("annotations"), key)).toList();
  }

  private Copy named(String name) {
    String clean = EntryPath.parse(Linux.raw(name)).toString();
    Copy copy = byName.get(EntryPath.parse(links.getOrDefault(clean, clean)).toString());
    if (copy == null) {
      throw INVALID.because("it lacks the file " + quote(name));
    }
    return copy;
  }

  private Copy withDigest(String digest) {
    Copy copy = byDigest.get(digest);
    if (copy == null) {
      throw INVALID.because("none of its files has the digest " + digest);
    }
    return copy;
  }

  private static byte[] read(Copy copy) throws IOException {
    Limits.checkSize(copy.blob().size(), Limits.DOCUMENT_BYTES, "a manifest or configuration");
    return Files.readAllBytes(copy.path());
  }
}
