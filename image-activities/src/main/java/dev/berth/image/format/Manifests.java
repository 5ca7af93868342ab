package dev.berth.image.format;

import static dev.berth.model.BerthException.Kind.INVALID;
import static dev.berth.model.Words.quote;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.util.List;
import java.util.Set;

/** Walks from a manifest or an index, in OCI or Docker form, to the image for this machine. */
public final class Manifests {
  public static final String MEDIA_TYPES =
      String.join(
          ", ",
          "application/vnd.oci.image.index.v1+json",
          "application/vnd.oci.image.manifest.v1+json",
          "application/vnd.docker.distribution.manifest.list.v2+json",
          "application/vnd.docker.distribution.manifest.v2+json");

  private static final Set<String> CONFIG_TYPES =
      Set.of(
          "application/vnd.oci.image.config.v1+json",
          "application/vnd.docker.container.image.v1+json",
          "application/octet-stream");

  /** Gives a small document by its digest, unverified. */
  public interface Source {
    byte[] read(String digest) throws IOException, InterruptedException;
  }

  private Manifests() {}

  public static Blueprint resolve(byte[] top, Source manifests, Source blobs)
      throws IOException, InterruptedException {
    JsonNode manifest = Json.parse(top, "the manifest");
    for (int depth = 0; manifest.has("manifests"); depth++) {
      if (depth == Limits.INDEX_DEPTH) {
        throw INVALID.because("indexes are nested more than " + Limits.INDEX_DEPTH + " deep");
      }
      JsonNode entry = Platform.CURRENT.choose(manifest.path("manifests").valueStream().toList());
      manifest = Json.parse(read(manifests, entry, "the manifest"), "the manifest");
    }
    if (manifest.path("schemaVersion").asInt() != 2) {
      throw INVALID.because(
          "the manifest is not of schema version 2; push the image again with a current tool");
    }
    String type = Json.text(manifest.path("config"), "mediaType");
    if (!CONFIG_TYPES.contains(type)) {
      throw INVALID.because("it is an artifact of type " + quote(type) + ", not a container image");
    }
    List<Blob> layers = manifest.path("layers").valueStream().map(Manifests::layer).toList();
    return Blueprint.of(
        Digests.of(top), read(blobs, manifest.path("config"), "the image's configuration"), layers);
  }

  public static byte[] read(Source source, JsonNode descriptor, String what)
      throws IOException, InterruptedException {
    Blob blob = Blob.from(descriptor);
    Limits.checkSize(blob.size(), Limits.DOCUMENT_BYTES, what);
    byte[] document = source.read(blob.digest());
    Digests.verify(what, blob.digest(), Digests.of(document));
    return document;
  }

  private static Blob layer(JsonNode descriptor) {
    String type = Json.text(descriptor, "mediaType");
    if (!type.matches(".*\\.tar([.+](gzip|zstd))?")) {
      throw INVALID.because("layers of type " + quote(type) + " are not supported");
    }
    return Blob.from(descriptor);
  }
}
