package dev.berth.image.format;

import static dev.berth.model.BerthException.Kind.INVALID;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.model.Words;
import java.util.ArrayList;
import java.util.List;

/** All that is known of an image before its layers are fetched. Layers come lowest first. */
public record Blueprint(String digest, ImageConfig config, List<Layer> layers) {
  /** 96 bits: too many for anyone to craft a layer that takes the place of another's. */
  private static final int ID_LENGTH = 24;

  /**
   * One layer on top of those below it.
   *
   * @param diffId the digest of its uncompressed content
   * @param id covers the layers below too, because hard links and implicit directories reach there
   */
  public record Layer(Blob blob, String diffId, String id) {}

  public static Blueprint of(String digest, byte[] configuration, List<Blob> blobs) {
    JsonNode document = Json.parse(configuration, "the image's configuration");
    if (!Platform.CURRENT.runs(document)) {
      throw Platform.CURRENT.refusal(List.of(document));
    }
    if (blobs.isEmpty() || blobs.size() > Limits.LAYERS) {
      throw INVALID.because(
          "the image has " + blobs.size() + " layers; it must have 1 to " + Limits.LAYERS);
    }
    List<String> diffIds = Json.texts(document.path("rootfs"), "diff_ids");
    if (diffIds.size() != blobs.size()) {
      throw INVALID.because(
          "the manifest lists "
              + Words.count(blobs.size(), "layer")
              + " but the configuration lists "
              + diffIds.size());
    }
    List<Layer> layers = new ArrayList<>();
    String chain = "";
    for (int i = 0; i < blobs.size(); i++) {
      String diffId = Digests.checked(diffIds.get(i));
      // Unlike an OCI chain id, the first is hashed too: otherwise a layer whose content is the
      // text hashed here would have the id of a chain of two.
      chain = Digests.of(chain + " " + diffId);
      layers.add(new Layer(blobs.get(i), diffId, Digests.hex(chain).substring(0, ID_LENGTH)));
    }
    return new Blueprint(digest, runConfig(document.path("config")), List.copyOf(layers));
  }

  private static ImageConfig runConfig(JsonNode config) {
    ImageConfig result =
        new ImageConfig(
            Json.texts(config, "Entrypoint"),
            Json.texts(config, "Cmd"),
            Json.texts(config, "Env"),
            Json.text(config, "WorkingDir"),
            Json.text(config, "User"),
            Json.text(config, "StopSignal"));
    Limits.checkSize(
        result.toString().length(), Limits.RUN_CONFIG_BYTES, "the image's command and environment");
    return result;
  }
}
