package dev.berth.image;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.image.format.Digests;
import dev.berth.image.format.Json;
import dev.berth.image.format.Platform;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** An image put together from given layers, for the cases that image tools refuse to make. */
record CraftedImage(List<byte[]> layers, List<String> diffIds, String architecture) {
  static final HttpClient HTTP =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  private static final String MANIFEST = "application/vnd.oci.image.manifest.v1+json";
  private static final String INDEX = "application/vnd.oci.image.index.v1+json";

  static CraftedImage of(byte[]... layers) {
    return new CraftedImage(
        List.of(layers),
        Stream.of(layers).map(Digests::of).toList(),
        Platform.CURRENT.architecture());
  }

  static CraftedImage of(Tar... layers) {
    return of(Stream.of(layers).map(Tar::bytes).toArray(byte[][]::new));
  }

  /** The same configuration over other blobs. */
  CraftedImage withBlobs(byte[]... blobs) {
    return new CraftedImage(List.of(blobs), diffIds, architecture);
  }

  CraftedImage builtFor(String other) {
    return new CraftedImage(layers, diffIds, other);
  }

  /** Pushes it to the open registry as {@code repository:latest}, and returns that reference. */
  String push(String repository) throws Exception {
    List<Object> descriptors = new ArrayList<>();
    for (byte[] layer : layers) {
      descriptors.add(upload(repository, "application/vnd.oci.image.layer.v1.tar", layer));
    }
    Object config = upload(repository, "application/vnd.oci.image.config.v1+json", config());
    return publish(
        repository, MANIFEST, Map.of("schemaVersion", 2, "config", config, "layers", descriptors));
  }

  static String pushIndex(String repository, CraftedImage... images) throws Exception {
    List<Object> entries = new ArrayList<>();
    for (CraftedImage image : images) {
      image.push(repository);
      byte[] manifest =
          send(request(repository + "/manifests/latest").header("Accept", MANIFEST)).body();
      entries.add(
          Map.of(
              "mediaType",
              MANIFEST,
              "digest",
              Digests.of(manifest),
              "size",
              manifest.length,
              "platform",
              Map.of("os", "linux", "architecture", image.architecture())));
    }
    return publish(repository, INDEX, Map.of("schemaVersion", 2, "manifests", entries));
  }

  /** As {@code docker save} writes it. */
  InputStream archive(String... names) throws IOException {
    Tar tar = new Tar().file("config.json", config());
    List<String> files =
        IntStream.range(0, layers.size()).mapToObj(index -> index + "/layer.tar").toList();
    for (int i = 0; i < layers.size(); i++) {
      int first = layers.indexOf(layers.get(i));
      if (first < i) {
        tar.link(files.get(i), "../" + files.get(first));
      } else {
        tar.file(files.get(i), layers.get(i));
      }
    }
    Object entry = Map.of("Config", "config.json", "RepoTags", names, "Layers", files);
    return new ByteArrayInputStream(
        tar.file("manifest.json", Json.MAPPER.writeValueAsBytes(List.of(entry))).bytes());
  }

  byte[] config() throws IOException {
    return Json.MAPPER.writeValueAsBytes(
        Map.of(
            "os",
            "linux",
            "architecture",
            architecture,
            "rootfs",
            Map.of("type", "layers", "diff_ids", diffIds)));
  }

  private static Object upload(String repository, String type, byte[] blob) throws Exception {
    String location =
        send(request(repository + "/blobs/uploads/").POST(HttpRequest.BodyPublishers.noBody()))
            .headers()
            .firstValue("Location")
            .orElseThrow();
    send(
        HttpRequest.newBuilder(URI.create(location + "&digest=" + Digests.of(blob)))
            .PUT(HttpRequest.BodyPublishers.ofByteArray(blob)));
    return Map.of("mediaType", type, "digest", Digests.of(blob), "size", blob.length);
  }

  private static String publish(String repository, String type, Object manifest) throws Exception {
    send(
        request(repository + "/manifests/latest")
            .header("Content-Type", type)
            .PUT(HttpRequest.BodyPublishers.ofByteArray(Json.MAPPER.writeValueAsBytes(manifest))));
    return Registries.open() + "/" + repository + ":latest";
  }

  private static HttpRequest.Builder request(String path) throws Exception {
    return HttpRequest.newBuilder(URI.create("http://" + Registries.open() + "/v2/" + path));
  }

  private static HttpResponse<byte[]> send(HttpRequest.Builder request) throws Exception {
    HttpResponse<byte[]> response =
        HTTP.send(request.build(), HttpResponse.BodyHandlers.ofByteArray());
    assertThat(response.statusCode())
        .as(() -> new String(response.body(), UTF_8))
        .isBetween(200, 299);
    return response;
  }
}
