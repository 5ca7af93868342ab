package dev.berth.worker.temporal;

import static java.util.Objects.requireNonNull;

import io.grpc.Status.Code;
import io.grpc.StatusRuntimeException;
import io.temporal.serviceclient.WorkflowServiceStubsOptions;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;

/** A Temporal server that the node can use. */
public interface TemporalService extends Closeable {
  String description();

  WorkflowServiceStubsOptions.Builder connection();

  default String namespace() {
    return "default";
  }

  /** What is known of why the server does not answer. */
  default Optional<String> trouble() {
    return Optional.empty();
  }

  /** Hears whether the server answered the node's latest check. */
  default void noteAnswer(boolean answered) {}

  /** How often the server has begun with an empty database since the worker started. */
  default int newDatabases() {
    return 0;
  }

  /** Why a call to the server failed, for the operator. */
  default String explain(StatusRuntimeException failure) {
    boolean hasCause =
        failure.getStatus().getCode() == Code.UNAVAILABLE && failure.getCause() != null;
    return String.valueOf((hasCause ? requireNonNull(failure.getCause()) : failure).getMessage());
  }

  /**
   * Whether it runs on another machine. The node's own server has a keeper, which says why it is
   * away.
   */
  default boolean isRemote() {
    return false;
  }

  /** How often the node checks that it answers. */
  default Duration checkInterval() {
    return Duration.ofSeconds(2);
  }

  /** Whether it answers queries over workflows. */
  default boolean hasVisibility() {
    return true;
  }

  @Override
  default void close() throws IOException {}
}
