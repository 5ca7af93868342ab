package dev.berth.ledger;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectReader;
import dev.berth.model.Json;
import dev.berth.model.State;
import java.io.IOException;
import java.lang.reflect.Method;
import java.lang.reflect.RecordComponent;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reads a job as Berth stored it, in a row of the ledger or in a rescue copy. */
public final class StoredRecord {
  /** Another release may have added a field, and a job must not die of that. */
  private static final ObjectReader READER =
      Json.MAPPER.reader().without(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);

  private record Field(Method getter, boolean nullable) {
    Field(RecordComponent field) {
      this(field.getAccessor(), field.getAnnotatedType().isAnnotationPresent(Nullable.class));
    }

    /** Most fields are optional plain values, and a list of jobs would read millions of them. */
    boolean needsCheck() {
      Class<?> type = getter.getReturnType();
      return nullable ? type.isRecord() || type.isInterface() : !type.isPrimitive();
    }
  }

  private static final ClassValue<List<Field>> FIELDS =
      new ClassValue<>() {
        @Override
        protected List<Field> computeValue(Class<?> type) {
          RecordComponent[] fields = type.getRecordComponents();
          return fields == null
              ? List.of()
              : Arrays.stream(fields).map(Field::new).filter(Field::needsCheck).toList();
        }
      };

  private StoredRecord() {}

  /** Throws unless the bytes are a complete record of the job with this id. */
  public static Job parse(String id, byte[] json) throws IOException {
    Job job = hasAttempts(json) ? read(json, Job.class) : read(json, FormatOne.class).toJob();
    if (!id.equals(job.id())) {
      throw new IOException("it is the record of another job");
    } else if (!isConsistent(job)) {
      throw new IOException("its parts disagree");
    }
    return job;
  }

  private static boolean hasAttempts(byte[] json) throws IOException {
    try (JsonParser fields = READER.createParser(json)) {
      fields.nextToken();
      while (fields.nextFieldName() != null) {
        if (fields.currentName().equals("attempts")) {
          return true;
        }
        fields.nextToken();
        fields.skipChildren();
      }
      return false;
    }
  }

  private static <T> T read(byte[] json, Class<T> type) throws IOException {
    T value = READER.readValue(json, type);
    if (value == null || !isComplete(value)) {
      throw new IOException("a required field is missing");
    }
    return value;
  }

  /** The parser leaves a missing field null, which would fail later, far from its cause. */
  private static boolean isComplete(Object value) {
    if (value instanceof Collection<?> items) {
      return items.stream().allMatch(StoredRecord::isComplete);
    } else if (value instanceof Map<?, ?> map) {
      return isComplete(map.values());
    }
    try {
      for (Field field : FIELDS.get(value.getClass())) {
        Object part = field.getter().invoke(value);
        if (part == null ? !field.nullable() : !isComplete(part)) {
          return false;
        }
      }
      return true;
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("a stored record must be accessible", e);
    }
  }

  private static boolean isConsistent(Job job) {
    List<Attempt> live =
        job.attempts().stream().filter(attempt -> attempt.state() != State.GONE).toList();
    return (job.phase() instanceof JobState.Active) == (live.size() == 1)
        && live.equals(job.active().stream().toList())
        && live.stream()
            .allMatch(attempt ->
                attempt.fence() != null
                    || (!attempt.steps().isEmpty()
                        && (attempt.startedAt() == null || attempt.initPid() != null)));
  }
}
