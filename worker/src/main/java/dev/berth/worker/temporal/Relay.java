package dev.berth.worker.temporal;

import dev.berth.linux.Threads;
import dev.berth.worker.access.Peer;
import java.io.Closeable;
import java.io.IOException;
import java.net.ConnectException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A Unix socket that leads to a port in the private network, for root and never for a job. */
final class Relay implements Closeable {
  private static final Logger log = LoggerFactory.getLogger(Relay.class);

  /** Holding a caller through a restart spares it a long backoff. */
  private static final Duration RESTART = Duration.ofSeconds(10);

  private final Path path;
  private final PrivateNetwork network;
  private final int port;
  private final Predicate<Peer> trusted;
  private final ServerSocketChannel listener =
      ServerSocketChannel.open(StandardProtocolFamily.UNIX);
  private final Executor threads = Threads.onDemand("relay");

  Relay(Path path, PrivateNetwork network, int port, Predicate<Peer> trusted) throws IOException {
    this.path = path;
    this.network = network;
    this.port = port;
    this.trusted = trusted;
    Files.deleteIfExists(path);
    listener.bind(UnixDomainSocketAddress.of(path));
    Files.setPosixFilePermissions(path, PosixFilePermissions.fromString("rw-------"));
    threads.execute(this::accept);
  }

  @Override
  public void close() throws IOException {
    listener.close();
    Files.deleteIfExists(path);
  }

  private void accept() {
    while (listener.isOpen()) {
      try {
        SocketChannel caller = listener.accept();
        threads.execute(() -> serve(caller));
      } catch (IOException e) {
        log.debug("accept on {}", path, e);
        LockSupport.parkNanos(10_000_000);
      }
    }
  }

  private void serve(SocketChannel caller) {
    try (caller) {
      if (trusted.test(Peer.of(caller))) {
        try (SocketChannel server = connect()) {
          threads.execute(() -> copy(server, caller));
          copy(caller, server);
        }
      }
    } catch (IOException | InterruptedException e) {
      log.debug("relay on {}", path, e);
    }
  }

  private SocketChannel connect() throws IOException, InterruptedException {
    long began = System.nanoTime();
    while (true) {
      try {
        return network.connect(port);
      } catch (ConnectException e) {
        if (System.nanoTime() - began > RESTART.toNanos()) {
          throw e;
        }
        Thread.sleep(25);
      }
    }
  }

  private static void copy(SocketChannel from, SocketChannel to) {
    ByteBuffer buffer = ByteBuffer.allocate(32 << 10);
    try (from;
        to) {
      while (from.read(buffer.clear()) >= 0) {
        for (buffer.flip(); buffer.hasRemaining(); ) {
          to.write(buffer);
        }
      }
    } catch (IOException e) {
      log.debug("a relayed connection ended", e);
    }
  }
}
