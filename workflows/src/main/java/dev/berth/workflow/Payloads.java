package dev.berth.workflow;

import static dev.berth.model.BerthException.Kind.INVALID;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.berth.model.BerthException;
import dev.berth.model.BerthException.Kind;
import dev.berth.model.Json;
import io.temporal.api.common.v1.Payload;
import io.temporal.common.converter.DataConverter;
import io.temporal.common.converter.DataConverterException;
import io.temporal.common.converter.DefaultDataConverter;
import io.temporal.common.converter.JacksonJsonPayloadConverter;
import io.temporal.failure.ApplicationFailure;
import io.temporal.payload.context.ActivitySerializationContext;
import io.temporal.payload.context.SerializationContext;
import java.io.IOException;
import java.lang.reflect.Type;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Plain JSON payloads, read as strictly as the local API reads them. */
public final class Payloads {
  @JsonIgnoreProperties(ignoreUnknown = true)
  private record Details(String node) {}

  private Payloads() {}

  public static DataConverter converter() {
    return new Strict(Json.MAPPER);
  }

  private static final class Strict extends DefaultDataConverter {
    /** Only workflows read what activities return, so there the nulls would only fill histories. */
    private static final Strict FOR_ACTIVITIES =
        new Strict(Json.MAPPER.copy().setDefaultPropertyInclusion(JsonInclude.Include.NON_NULL));

    private static final DataConverter READER =
        newDefaultInstance()
            .withPayloadConverterOverrides(new JacksonJsonPayloadConverter(Json.MAPPER));

    Strict(ObjectMapper writer) {
      super(STANDARD_PAYLOAD_CONVERTERS);
      withPayloadConverterOverrides(new JacksonJsonPayloadConverter(writer));
    }

    // The SDK's own exception would fail the workflow task, for ever, and not the workflow.
    @Override
    public <T> T fromPayload(Payload payload, Class<T> type, Type generic) {
      try {
        return READER.fromPayload(payload, type, generic);
      } catch (DataConverterException e) {
        throw failure(
            e.getCause() instanceof IOException cause
                ? Json.explain(cause)
                : INVALID.because("the input is not JSON", e));
      }
    }

    @Override
    public DataConverter withContext(SerializationContext context) {
      return context instanceof ActivitySerializationContext ? FOR_ACTIVITIES : this;
    }
  }

  /** An error as a workflow's caller gets it: typed by its kind, and not retried. */
  public static ApplicationFailure failure(BerthException error) {
    Object[] details =
        error.node() == null ? new Object[0] : new Object[] {new Details(error.node())};
    return ApplicationFailure.newNonRetryableFailure(
        error.getMessage(), error.kind().toString(), details);
  }

  /** The error that {@link #failure} made, from among the causes of a failure. */
  public static Optional<BerthException> error(Throwable failure) {
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      for (Kind kind : Kind.values()) {
        if (cause instanceof ApplicationFailure typed && kind.toString().equals(typed.getType())) {
          return Optional.of(kind.because(typed.getOriginalMessage()).about(nodeOf(typed)));
        }
      }
    }
    return Optional.empty();
  }

  private static @Nullable String nodeOf(ApplicationFailure failure) {
    return failure.getDetails().getSize() == 0
        ? null
        : failure.getDetails().get(Details.class).node();
  }
}
