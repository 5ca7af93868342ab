package dev.berth.worker.temporal;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.berth.model.BerthException;
import dev.berth.worker.access.Peer;
import dev.berth.worker.config.Home;
import io.grpc.ManagedChannel;
import io.grpc.StatusRuntimeException;
import io.temporal.serviceclient.GrpcCompression;
import io.temporal.serviceclient.WorkflowServiceStubsOptions;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The Temporal of a cluster's first node, from another node. It is behind the same socket as an
 * embedded one, so root's tools work alike on every node.
 */
public final class JoinedTemporal implements TemporalService {
  /** The link tries again ten times a second, and each try costs the first node a handshake. */
  private static final Duration AFTER_A_FAILURE = Duration.ofSeconds(1);

  private final String address;
  private final Pipe.Source tunnel;
  private final Relay relay;
  private final ManagedChannel channel;
  private volatile @Nullable String trouble;

  public JoinedTemporal(String address, Home home, Pipe.Source tunnel, Predicate<Peer> trusted)
      throws IOException {
    this.address = address;
    this.tunnel = tunnel;
    relay = new Relay(home.temporalSocket(), this::connect, trusted);
    channel =
        Relay.channelTo(home.temporalSocket())
            // As the SDK's own channels do, to notice a network that has gone silent.
            .keepAliveTime(30, SECONDS)
            .keepAliveTimeout(15, SECONDS)
            .build();
  }

  @Override
  public boolean isRemote() {
    return true;
  }

  @Override
  public String description() {
    return address;
  }

  @Override
  public WorkflowServiceStubsOptions.Builder connection() {
    return WorkflowServiceStubsOptions.newBuilder()
        .setChannel(channel)
        .setGrpcCompression(GrpcCompression.NONE);
  }

  @Override
  public Optional<String> trouble() {
    return Optional.ofNullable(trouble);
  }

  @Override
  public String explain(StatusRuntimeException failure) {
    return trouble().orElseGet(() -> TemporalService.super.explain(failure));
  }

  @Override
  public void close() throws IOException {
    channel.shutdownNow();
    relay.close();
  }

  private Pipe connect() throws IOException, InterruptedException {
    try {
      Pipe pipe = tunnel.open();
      trouble = null;
      return pipe;
    } catch (BerthException e) {
      trouble = e.getMessage();
      Thread.sleep(AFTER_A_FAILURE);
      throw new IOException(e);
    }
  }
}
