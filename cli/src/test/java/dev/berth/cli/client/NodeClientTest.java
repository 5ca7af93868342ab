package dev.berth.cli.client;

import static dev.berth.model.BerthException.Kind.CONFLICT;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.model.ApiError;
import dev.berth.model.BerthException;
import dev.berth.model.Json;
import dev.berth.worker.config.Home;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

final class NodeClientTest {
  @TempDir Path directory;

  @Test
  void refusalArrivesThoughTheRequestWasNotReadToItsEnd() throws Exception {
    String body = new String(Json.bytes(ApiError.of(CONFLICT.because("reads no more"))), UTF_8);

    assertThatThrownBy(() -> answeredEarly("409 Conflict", body.length(), body))
        .isInstanceOf(BerthException.class)
        .hasMessage("reads no more");
  }

  @Test
  void halfAnAnswerMeansThatTheNodeStopped() {
    assertThatThrownBy(() -> answeredEarly("409 Conflict", 50, "{"))
        .isInstanceOf(NodeClient.NodeAbsentException.class);
  }

  /** Calls a server that reads one byte, answers and closes. */
  private void answeredEarly(String status, int length, String body) throws IOException {
    Home home = Home.at(directory);
    try (ServerSocketChannel server = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
      server.bind(UnixDomainSocketAddress.of(home.apiSocket()));
      String answer = "HTTP/1.1 %s\r\nContent-Length: %d\r\n\r\n%s".formatted(status, length, body);
      Thread.startVirtualThread(
          new FutureTask<>(() -> {
            try (SocketChannel caller = server.accept()) {
              caller.read(ByteBuffer.allocate(1));
              return caller.write(UTF_8.encode(answer));
            }
          }));
      new NodeClient(home).call("POST", "/input", "some input", String.class);
    }
  }
}
