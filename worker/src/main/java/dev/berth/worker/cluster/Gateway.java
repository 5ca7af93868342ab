package dev.berth.worker.cluster;

import static dev.berth.model.BerthException.Kind.CONFLICT;

import dev.berth.linux.Threads;
import dev.berth.model.ApiError;
import dev.berth.model.BerthException;
import dev.berth.worker.cluster.Request.Answer;
import dev.berth.worker.config.Home;
import dev.berth.worker.temporal.Pipe;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.security.PublicKey;
import java.time.Duration;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.LockSupport;
import javax.net.ssl.SSLPeerUnverifiedException;
import javax.net.ssl.SSLSocket;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The first node's one open port. It lets nodes join, and leads members to its Temporal. */
public final class Gateway implements Closeable {
  private static final Logger log = LoggerFactory.getLogger(Gateway.class);
  private static final int PATIENCE_MILLIS = (int) Duration.ofSeconds(30).toMillis();

  /**
   * The most connections that have not authenticated yet. Past this the oldest is closed, so idle
   * callers take few threads and keep no member out.
   */
  private static final int MOST_STRANGERS = 64;

  private final Home home;
  private final int port;
  private final Authority authority;
  private final Pipe.Source temporal;
  private final Executor threads = Threads.onDemand("gateway");
  private final Queue<Socket> strangers = new ConcurrentLinkedQueue<>();
  private final Set<Socket> open = ConcurrentHashMap.newKeySet();
  private @Nullable ServerSocket listener;

  public Gateway(Home home, int port, Authority authority, Pipe.Source temporal) {
    this.home = home;
    this.port = port;
    this.authority = authority;
    this.temporal = temporal;
  }

  static ServerSocket bind(int port) throws IOException {
    ServerSocket socket = new ServerSocket();
    try {
      socket.bind(new InetSocketAddress(port), 1024);
      return socket;
    } catch (IOException e) {
      socket.close();
      throw CONFLICT.because("cannot listen on port " + port + ": " + e.getMessage(), e);
    }
  }

  /** Does nothing if it has begun already. */
  public synchronized void listen() throws IOException {
    if (listener == null) {
      ServerSocket bound = bind(port);
      listener = bound;
      threads.execute(() -> accept(bound));
    }
  }

  @Override
  public synchronized void close() throws IOException {
    if (listener != null) {
      listener.close();
    }
    for (Socket caller : open) {
      caller.close();
    }
  }

  private void accept(ServerSocket bound) {
    while (!bound.isClosed()) {
      try {
        Socket caller = bound.accept();
        open.add(caller);
        strangers.add(caller);
        threads.execute(() -> serve(caller));
        Socket oldest = strangers.size() > MOST_STRANGERS ? strangers.poll() : null;
        if (oldest != null) {
          oldest.close();
        }
      } catch (IOException e) {
        log.debug("accept on port {}", port, e);
        LockSupport.parkNanos(10_000_000);
      }
    }
  }

  private void serve(Socket caller) {
    try (caller) {
      caller.setSoTimeout(PATIENCE_MILLIS);
      SSLSocket tls = Tls.asServer(caller, Credentials.of(home));
      Pipe pipe = Tls.pipe(tls, caller);
      PublicKey key = keyOf(tls);
      boolean wantsTemporal = !Tls.NODE.equals(tls.getApplicationProtocol()) || answer(pipe, key);
      if (wantsTemporal && key != null) {
        authority.roster().watch(caller, key);
        strangers.remove(caller);
        caller.setSoTimeout(0);
        pipe.splice(temporal.open());
      }
    } catch (IOException | InterruptedException | RuntimeException e) {
      // Nothing that a stranger sends may end the worker, or fill its log.
      log.debug("a caller at {}", caller.getRemoteSocketAddress(), e);
    } finally {
      authority.roster().forget(caller);
      strangers.remove(caller);
      open.remove(caller);
    }
  }

  /** Answers a node's request, and returns whether it has been granted a tunnel. */
  private boolean answer(Pipe pipe, @Nullable PublicKey key) throws IOException {
    Request request = Request.receive(pipe, Request.class);
    Answer answer;
    try {
      answer = authority.answer(request, key);
    } catch (BerthException | IOException e) {
      answer = new Answer(ApiError.of(e), "", "");
    }
    Request.send(pipe, answer);
    return answer.refusal() == null && request.kind() == Request.Kind.TUNNEL;
  }

  private static @Nullable PublicKey keyOf(SSLSocket tls) {
    try {
      return tls.getSession().getPeerCertificates()[0].getPublicKey();
    } catch (SSLPeerUnverifiedException showedNone) {
      return null;
    }
  }
}
