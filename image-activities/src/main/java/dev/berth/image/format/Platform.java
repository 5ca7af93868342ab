package dev.berth.image.format;

import static dev.berth.model.BerthException.Kind.INVALID;
import static dev.berth.model.Words.quote;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.model.BerthException;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Collectors;

/** The platform that images must be built for, in the words of the OCI image specification. */
public record Platform(String architecture, String baselineVariant) {
  public static final Platform CURRENT =
      switch (System.getProperty("os.arch")) {
        case "amd64", "x86_64" -> new Platform("amd64", "v1");
        case "aarch64" -> new Platform("arm64", "v8");
        default -> new Platform(System.getProperty("os.arch"), "");
      };

  /** Takes a configuration or an index's platform. One that says nothing runs anywhere. */
  boolean runs(JsonNode platform) {
    return List.of("", "linux").contains(Json.text(platform, "os"))
        && List.of("", architecture).contains(Json.text(platform, "architecture"));
  }

  /** The entry of an index to run, preferring one that every processor of this kind can. */
  public JsonNode choose(List<JsonNode> entries) {
    return entries.stream()
        .filter(entry -> runs(entry.path("platform")))
        .min(Comparator.comparingInt(entry -> distance(entry.path("platform"))))
        .orElseThrow(() -> refusal(entries.stream().map(entry -> entry.path("platform")).toList()));
  }

  BerthException refusal(List<JsonNode> platforms) {
    String offered =
        platforms.stream()
            .map(platform -> Json.text(platform, "os") + "/" + Json.text(platform, "architecture"))
            .distinct()
            .collect(Collectors.joining(", "));
    return INVALID.because(
        "the image is built for " + quote(offered) + ", not for linux/" + architecture);
  }

  private int distance(JsonNode platform) {
    if (!platform.has("architecture")) {
      return 2;
    }
    return List.of("", baselineVariant).contains(Json.text(platform, "variant")) ? 0 : 1;
  }
}
