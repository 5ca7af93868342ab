package dev.berth.image.format;

import static dev.berth.model.BerthException.Kind.INVALID;

import com.fasterxml.jackson.databind.JsonNode;

/** A piece of an image, as a manifest describes it. */
public record Blob(String digest, long size) {
  private static final long LARGEST = 1L << 50; // so that sums of sizes cannot overflow

  static Blob from(JsonNode descriptor) {
    String digest = Digests.checked(Json.text(descriptor, "digest"));
    long size = descriptor.path("size").asLong(-1);
    if (size < 0 || size > LARGEST) {
      throw INVALID.because("the manifest gives no valid size for " + digest);
    }
    return new Blob(digest, size);
  }
}
