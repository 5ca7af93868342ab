package dev.berth.worker.api;

import static dev.berth.model.BerthException.Kind.CONFLICT;
import static dev.berth.model.BerthException.Kind.FORBIDDEN;
import static dev.berth.model.BerthException.Kind.INVALID;
import static dev.berth.model.BerthException.Kind.LAUNCH_FAILED;
import static dev.berth.model.BerthException.Kind.NOT_FOUND;
import static dev.berth.model.BerthException.Kind.NO_CAPACITY;
import static dev.berth.model.BerthException.Kind.UNAVAILABLE;
import static dev.berth.model.GpuStatus.Availability.DRAINED;

import dev.berth.cgroup.Cgroups;
import dev.berth.linux.Disk;
import dev.berth.model.ApiError;
import dev.berth.model.BerthException;
import dev.berth.model.BerthException.Kind;
import dev.berth.model.Json;
import dev.berth.worker.access.Peer;
import dev.berth.worker.access.Policy;
import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import org.eclipse.jetty.http.HttpException;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.io.Connection;
import org.eclipse.jetty.io.EofException;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.handler.ErrorHandler;
import org.eclipse.jetty.unixdomain.server.UnixDomainServerConnector;
import org.eclipse.jetty.util.Callback;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The local API's socket. Anyone may connect; the kernel says who did. */
public final class ApiServer extends Handler.Abstract implements Connection.Listener {
  private static final Logger log = LoggerFactory.getLogger(ApiServer.class);
  private static final Duration DISK_PATIENCE = Duration.ofMinutes(1);
  private static final int MOST_CONNECTIONS_PER_USER = 2048;
  private static final int MOST_THREADS = 8192;

  /** How many requests users outside the node's group may have open. Theirs are all quick. */
  private static final int MOST_REQUESTS_OF_STRANGERS = 16;

  public static final Set<PosixFilePermission> OPEN_TO_ALL =
      Set.copyOf(PosixFilePermissions.fromString("rw-rw-rw-"));

  private record Caller(Peer peer, boolean isJob) {}

  private final Routes routes;
  private final Cgroups cgroups;
  private final Map<Connection, Caller> callers = new ConcurrentHashMap<>();
  private final Map<Integer, Integer> connectionsByUser = new ConcurrentHashMap<>();

  private final Policy policy;
  private final int mostThreads;
  private final Semaphore strangers = new Semaphore(MOST_REQUESTS_OF_STRANGERS);
  private final BodyLimiter bodyLimiter = new BodyLimiter();

  private ApiServer(Routes routes, Cgroups cgroups, Policy policy) {
    this.routes = routes;
    this.cgroups = cgroups;
    this.policy = policy;
    // Each request that waits has a thread, and callers must not take the worker's task ids.
    mostThreads = Math.clamp(cgroups.allJobs().machineTasks() / 5, 64, MOST_THREADS);
  }

  public static Closeable listen(Path socket, Routes routes, Cgroups cgroups, Policy policy)
      throws IOException, InterruptedException {
    // A job may have filled the disk while no worker ran. The guards are at work by now.
    for (long began = System.nanoTime(); ; Thread.sleep(250)) {
      boolean wasShort = Disk.of(socket.resolveSibling(".")).isShort();
      try {
        return bind(socket, routes, cgroups, policy);
      } catch (IOException e) {
        if (!(wasShort || Disk.of(socket.resolveSibling(".")).isShort())
            || System.nanoTime() - began > DISK_PATIENCE.toNanos()) {
          throw e;
        }
      }
    }
  }

  private static Closeable bind(Path socket, Routes routes, Cgroups cgroups, Policy policy)
      throws IOException {
    ApiServer api = new ApiServer(routes, cgroups, policy);
    Server server = Servers.create("api", api.mostThreads, api);
    // Moved into place whole: a caller must never find it missing, or closed to all but root.
    Path draft = socket.resolveSibling("berth.new");
    UnixDomainServerConnector connector =
        new UnixDomainServerConnector(server, 1, 1, Servers.http());
    connector.setUnixDomainPath(draft);
    connector.setAcceptQueueSize(1024);
    // A reader of logs may pause for as long as it likes, in a pager for instance.
    connector.setIdleTimeout(Duration.ofDays(1).toMillis());
    connector.addEventListener(api);
    server.addConnector(connector);
    server.setErrorHandler(ApiServer::refuseMalformed);
    Files.deleteIfExists(draft);
    Closeable running = Servers.start(server);
    Files.move(
        Files.setPosixFilePermissions(draft, OPEN_TO_ALL), socket, StandardCopyOption.ATOMIC_MOVE);
    return running;
  }

  /** Identifies the caller as soon as it connects, since its pid could later be reused. */
  @Override
  public void onOpened(Connection connection) {
    try {
      Peer peer = Peer.of((SocketChannel) connection.getEndPoint().getTransport());
      callers.put(connection, new Caller(peer, peer.isJob(cgroups)));
      if (connectionsByUser.merge(peer.uid(), 1, Integer::sum)
          > Math.min(MOST_CONNECTIONS_PER_USER, mostThreads / 2)) {
        connection.close();
      }
    } catch (IOException e) {
      log.warn("{}", e.getMessage());
      connection.close();
    }
  }

  @Override
  public void onClosed(Connection connection) {
    Caller caller = callers.remove(connection);
    if (caller != null) {
      connectionsByUser.computeIfPresent(
          caller.peer().uid(), (uid, count) -> count == 1 ? null : count - 1);
    }
  }

  @Override
  public boolean handle(Request request, Response response, Callback callback) {
    Caller caller = callers.get(request.getConnectionMetaData().getConnection());
    try {
      if (caller == null || caller.isJob()) {
        throw FORBIDDEN.because("a job may not use the node's API");
      }
      Routes.Match match = routes.find(request.getMethod(), Request.getPathInContext(request));
      serve(match, new HttpCall(request, response, caller.peer(), match.subject(), bodyLimiter));
      callback.succeeded();
    } catch (BerthException e) {
      fail(response, callback, statusFor(e.kind()), e.kind(), e);
    } catch (EOFException | InterruptedException e) {
      request.getConnectionMetaData().getConnection().close();
      callback.failed(new EofException(e));
    } catch (IOException | RuntimeException e) {
      if (e instanceof HttpException malformed) {
        fail(response, callback, malformed.getCode(), INVALID, e);
      } else {
        log.warn("{} {} failed", request.getMethod(), request.getHttpURI().getPath(), e);
        fail(response, callback, HttpStatus.INTERNAL_SERVER_ERROR_500, UNAVAILABLE, e);
      }
    }
    return true;
  }

  /** Who asks is checked here, for every request and before any of its body is read. */
  private void serve(Routes.Match match, Call call) throws IOException, InterruptedException {
    boolean isMember = policy.isMember(call.peer());
    if (!isMember && !match.isPublic()) {
      throw policy.notAMember();
    } else if (!isMember && !strangers.tryAcquire()) {
      throw UNAVAILABLE.because("too many requests from outside the node's group; try again");
    }
    try {
      match.endpoint().serve(call);
    } finally {
      strangers.release(isMember ? 0 : 1);
    }
  }

  private static boolean refuseMalformed(Request request, Response response, Callback callback) {
    Object why = request.getAttribute(ErrorHandler.ERROR_MESSAGE);
    fail(
        response,
        callback,
        response.getStatus(),
        INVALID,
        INVALID.because("malformed request: " + why));
    return true;
  }

  private static void fail(
      Response response, Callback callback, int status, Kind kind, Exception cause) {
    if (response.isCommitted()) {
      callback.failed(cause);
      return;
    }
    if (!response.getRequest().consumeAvailable()) {
      // A body that is left unread ends the connection, and the caller must not send on it again.
      response.getHeaders().put(HttpHeader.CONNECTION, "close");
    }
    response.setStatus(status);
    response.getHeaders().put(HttpHeader.CONTENT_TYPE, "application/json");
    response.write(
        true,
        ByteBuffer.wrap(Json.bytes(new ApiError(kind, BerthException.describe(cause)))),
        callback);
  }

  public static int statusFor(Kind kind) {
    return switch (kind) {
      case INVALID -> HttpStatus.BAD_REQUEST_400;
      case FORBIDDEN -> HttpStatus.FORBIDDEN_403;
      case NOT_FOUND -> HttpStatus.NOT_FOUND_404;
      case CONFLICT, NO_CAPACITY, DRAINED -> HttpStatus.CONFLICT_409;
      case LAUNCH_FAILED -> HttpStatus.UNPROCESSABLE_ENTITY_422;
      case UNAVAILABLE, NODE_LOST -> HttpStatus.SERVICE_UNAVAILABLE_503;
    };
  }
}
