package dev.berth.worker.pool;

import static dev.berth.model.BerthException.Kind.INVALID;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.berth.linux.Directories;
import dev.berth.model.BerthException;
import dev.berth.model.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** {@code pools.json}. */
record PoolFile(Path path) {
  private static final Logger log = LoggerFactory.getLogger(PoolFile.class);
  private static final int FORMAT = 1;

  private record Stored(int format, List<Definition> pools) {}

  /** Sets a damaged file aside, since a worker that does not start cleans up after no job. */
  List<Definition> read() throws IOException {
    if (!Files.exists(path)) {
      return List.of();
    }
    int format;
    try {
      byte[] content = Files.readAllBytes(path);
      format = formatOf(content);
      if (format <= FORMAT) {
        return parse(content);
      }
    } catch (IOException | BerthException e) {
      log.error(
          "{} is damaged ({}); it is kept as {}, and its pools must be applied again",
          path,
          BerthException.describe(e),
          Directories.setAside(path));
      return List.of();
    }
    throw new IOException(path + " has format " + format + ", which needs a newer Berth");
  }

  void write(List<Definition> pools) throws IOException {
    Directories.replace(path, Json.bytes(new Stored(FORMAT, pools)));
  }

  /** Reads nothing else, since a newer format may have any shape. Zero if there is none. */
  private static int formatOf(byte[] content) {
    try (JsonParser parser = Json.MAPPER.createParser(content)) {
      parser.nextToken();
      while (parser.nextToken() == JsonToken.FIELD_NAME) {
        parser.nextToken();
        if (parser.currentName().equals("format")) {
          return parser.getValueAsInt();
        }
        parser.skipChildren();
      }
      return 0;
    } catch (IOException e) {
      throw Json.explain(e);
    }
  }

  private static List<Definition> parse(byte[] content) {
    Stored stored = Json.read(content, Stored.class);
    if (stored.pools() == null || !stored.pools().stream().allMatch(PoolFile::isWhole)) {
      throw INVALID.because("a field is missing");
    }
    return stored.pools();
  }

  private static boolean isWhole(Definition stored) {
    return stored.user() != null
        && stored.revision() != null
        && stored.pool() != null
        && stored.pool().name() != null
        && stored.pool().size() != null
        && stored.pool().size() >= 0
        && stored.pool().template() != null;
  }
}
