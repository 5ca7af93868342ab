package dev.berth.worker.temporal;

import dev.berth.worker.access.Peer;
import dev.berth.worker.config.Home;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.temporal.serviceclient.GrpcCompression;
import io.temporal.serviceclient.WorkflowServiceStubsOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * A real Temporal server on SQLite, started, tuned and restarted by the worker. It has no
 * authentication and opens seven ports, so it gets a network namespace of its own.
 */
public final class EmbeddedTemporal implements TemporalService {
  private final PrivateNetwork network = new PrivateNetwork();
  private final ServerKeeper keeper;
  private final List<Relay> relays;
  private final ManagedChannel channel;

  public EmbeddedTemporal(Path program, Home home, Predicate<Peer> trusted) throws IOException {
    Path directory = Files.createDirectories(home.state().resolve("temporal"));
    Path socket = home.temporalSocket();
    keeper = new ServerKeeper(program, directory, network);
    keeper.start();
    relays =
        List.of(
            new Relay(socket, network, ServerCommand.GRPC_PORT, trusted),
            new Relay(uiSocket(home), network, ServerCommand.UI_PORT, trusted));
    channel =
        Grpc.newChannelBuilder(
                "unix://" + socket.toUri().getRawPath(), InsecureChannelCredentials.create())
            .overrideAuthority("localhost")
            .maxInboundMessageSize(128 << 20)
            .build();
  }

  public static Path uiSocket(Home home) {
    return home.state().resolve("ui.sock");
  }

  @Override
  public String description() {
    return "embedded";
  }

  @Override
  public WorkflowServiceStubsOptions.Builder connection() {
    return WorkflowServiceStubsOptions.newBuilder()
        .setChannel(channel)
        .setGrpcCompression(GrpcCompression.NONE);
  }

  @Override
  public Optional<String> trouble() {
    return keeper.trouble();
  }

  @Override
  public void noteAnswer(boolean answered) {
    keeper.noteAnswer(answered);
  }

  @Override
  public int newDatabases() {
    return keeper.newDatabases();
  }

  @Override
  public void close() throws IOException {
    channel.shutdownNow();
    keeper.close();
    for (Relay relay : relays) {
      relay.close();
    }
    network.close();
  }
}
