package dev.berth.model;

import static dev.berth.model.BerthException.Kind.INVALID;

import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.databind.BeanDescription;
import com.fasterxml.jackson.databind.DeserializationConfig;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JavaType;
import com.fasterxml.jackson.databind.JsonDeserializer;
import com.fasterxml.jackson.databind.MapperFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializationFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.module.SimpleDeserializers;
import com.fasterxml.jackson.databind.module.SimpleModule;
import com.fasterxml.jackson.databind.ser.std.ToStringSerializer;
import com.fasterxml.jackson.datatype.jsr310.deser.DurationDeserializer;
import com.fasterxml.jackson.datatype.jsr310.deser.InstantDeserializer;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** Berth's JSON: strict about what it reads, and one line about what is wrong. */
public final class Json {
  /** The largest request or file, in bytes. Temporal's own limit for a payload is 2 MiB. */
  public static final int LARGEST_DOCUMENT = 1 << 20;

  public static final ObjectMapper MAPPER =
      JsonMapper.builder()
          .addModule(times())
          .disable(SerializationFeature.WRITE_DATES_AS_TIMESTAMPS)
          .disable(DeserializationFeature.ACCEPT_FLOAT_AS_INT)
          .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
          .enable(DeserializationFeature.FAIL_ON_NUMBERS_FOR_ENUMS)
          .enable(MapperFeature.ACCEPT_CASE_INSENSITIVE_ENUMS)
          .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
          .defaultSetterInfo(JsonSetter.Value.forContentNulls(Nulls.FAIL))
          .build();

  private Json() {}

  /**
   * Reads and writes Instant and Duration, the only time types that Berth uses, and loads each
   * class on first use. JavaTimeModule would load twenty, in every run of the command line.
   */
  private static SimpleModule times() {
    SimpleModule times = new SimpleModule("times");
    times.setDeserializers(
        new SimpleDeserializers() {
          @Override
          public @Nullable JsonDeserializer<?> findBeanDeserializer(
              JavaType type, DeserializationConfig config, BeanDescription description) {
            return type.hasRawClass(Instant.class)
                ? InstantDeserializer.INSTANT
                : type.hasRawClass(Duration.class) ? DurationDeserializer.INSTANCE : null;
          }
        });
    return times
        .addSerializer(Instant.class, ToStringSerializer.instance)
        .addSerializer(Duration.class, ToStringSerializer.instance);
  }

  public static byte[] bytes(Object value) {
    try {
      return MAPPER.writeValueAsBytes(value);
    } catch (JsonProcessingException e) {
      throw new IllegalArgumentException(e);
    }
  }

  public static <T> T read(byte[] json, Class<T> type) {
    try (JsonParser parser = MAPPER.createParser(json)) {
      return read(parser, type);
    } catch (IOException e) {
      throw explain(e);
    }
  }

  static <T> T read(JsonParser parser, Class<T> type) throws IOException {
    T value = parser.nextToken() == null ? null : MAPPER.readValue(parser, type);
    if (value == null) {
      throw INVALID.because("the document is empty");
    }
    return value;
  }

  public static <T> T convert(Object fields, Class<T> type) {
    try {
      return MAPPER.convertValue(fields, type);
    } catch (IllegalArgumentException e) {
      throw e.getCause() instanceof IOException cause ? explain(cause) : e;
    }
  }

  /** Reads to the end, and refuses at the limit without reading on. */
  public static byte[] readLimited(InputStream input) throws IOException {
    byte[] document = input.readNBytes(LARGEST_DOCUMENT + 1);
    if (document.length > LARGEST_DOCUMENT) {
      throw INVALID.because("too large: the limit is 1 MiB");
    }
    return document;
  }

  public static BerthException explain(IOException failure) {
    return INVALID.because(Words.printable(JsonProblems.describe(failure)), failure);
  }
}
