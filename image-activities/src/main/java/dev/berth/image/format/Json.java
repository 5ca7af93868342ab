package dev.berth.image.format;

import static dev.berth.model.BerthException.Kind.INVALID;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.util.List;

/** Reads the JSON documents of images and registries, none of which is trusted. */
public final class Json {
  public static final ObjectMapper MAPPER = new ObjectMapper();

  /** A tree of tiny nodes takes many times its text's size in memory. */
  private static final int MOST_TOKENS = 100_000;

  private Json() {}

  public static JsonNode parse(byte[] document, String what) {
    try (JsonParser counter = MAPPER.createParser(document)) {
      for (int tokens = 0; counter.nextToken() != null; tokens++) {
        if (tokens == MOST_TOKENS) {
          throw INVALID.because(what + " has more than " + MOST_TOKENS + " JSON tokens");
        }
      }
      return MAPPER.readTree(document);
    } catch (IOException e) {
      throw INVALID.because(what + " is not valid JSON", e);
    }
  }

  public static String text(JsonNode object, String key) {
    return object.path(key).asText("");
  }

  public static List<String> texts(JsonNode object, String key) {
    return object.path(key).valueStream().map(JsonNode::asText).toList();
  }
}
