package dev.berth.worker.api;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import java.io.Closeable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URLEncoder;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.Base64;
import java.util.UUID;
import org.eclipse.jetty.http.HttpFields;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.http.HttpURI;
import org.eclipse.jetty.http.UriCompliance;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.io.Transport;
import org.eclipse.jetty.proxy.ProxyHandler;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.util.Callback;
import org.jspecify.annotations.Nullable;

/**
 * The embedded Temporal's UI, on loopback and behind a token: it can start jobs as root.
 *
 * <p>A browser sends a cookie to every port of a host, and so to any local user who listens on one.
 * It keeps a password for one port, so the token's address gives it a password.
 */
public final class UiGate implements Closeable {
  private static final String STUCK = "BerthState=\"stuck\" AND ExecutionStatus=\"Running\"";
  private static final String LOOPBACK = "127.0.0.1";

  /** Directly under the root, so that the browser then sends the password with every path. */
  private static final String SIGN_IN = "/berth-sign-in";

  /**
   * Each worker makes a new one: once a worker has exited, anyone could listen on its port and
   * receive the old password from a browser.
   */
  private final String password = UUID.randomUUID().toString();

  private final String token;
  private final int port;
  private final Closeable running;

  public UiGate(Path uiSocket, int wantedPort, String token) throws IOException {
    this.token = token;
    Server server = Servers.create("ui", 16, new Gate(new Proxy(uiSocket)));
    int bound;
    try {
      bound = Servers.bind(server, InetSocketAddress.createUnresolved(LOOPBACK, wantedPort));
    } catch (IOException taken) {
      bound = Servers.bind(server, InetSocketAddress.createUnresolved(LOOPBACK, 0));
    }
    port = bound;
    // Workflow ids have slashes, which Jetty refuses in their encoded form unless it is told.
    server
        .getConnectors()[0]
        .getConnectionFactory(HttpConnectionFactory.class)
        .getHttpConfiguration()
        .setUriCompliance(UriCompliance.LEGACY);
    running = Servers.start(server);
  }

  /** In any Temporal UI, the path of a workflow, or else of the list of stuck destroys. */
  public static String path(String namespace, @Nullable String workflow) {
    return "/namespaces/"
        + namespace
        + "/workflows"
        + (workflow == null ? "?query=" : "/")
        + URLEncoder.encode(requireNonNullElse(workflow, STUCK), UTF_8).replace("+", "%20");
  }

  public String address(@Nullable String workflow) {
    return "http://"
        + LOOPBACK
        + ":"
        + port
        + (workflow == null ? "/" : path("default", workflow))
        + "?token="
        + token;
  }

  @Override
  public void close() throws IOException {
    running.close();
  }

  private static boolean isSame(@Nullable String offered, String secret) {
    return offered != null
        && MessageDigest.isEqual(offered.getBytes(UTF_8), secret.getBytes(UTF_8));
  }

  /** A browser sends the password with another site's requests too, but says whose they are. */
  private boolean isSignedIn(Request request) {
    String origin = request.getHeaders().get(HttpHeader.ORIGIN);
    return (origin == null || origin.equals("http://" + request.getHeaders().get(HttpHeader.HOST)))
        && isSame(
            request.getHeaders().get(HttpHeader.AUTHORIZATION),
            "Basic " + Base64.getEncoder().encodeToString(("root:" + password).getBytes(UTF_8)));
  }

  /** A page that signs in, and goes on to its own address less the token. */
  private String arrival() {
    return
"""
<!doctype html><title>Berth</title><script>
const address = new URL(location), request = new XMLHttpRequest();
address.search = address.search.slice(1).split('&').filter(part => !part.startsWith('token=')).join('&');
request.open('GET', '%s', true, 'root', '%s');
request.onload = () => location.replace(address.pathname === '/' ? '%s' : address);
request.send();
</script>
"""
        .formatted(SIGN_IN, password, path("default", null));
  }

  private final class Gate extends Handler.Wrapper {
    Gate(Handler proxy) {
      super(proxy);
    }

    @Override
    public boolean handle(Request request, Response response, Callback callback) throws Exception {
      boolean signsIn = Request.getPathInContext(request).equals(SIGN_IN);
      HttpFields.Mutable headers = response.getHeaders();
      // Another port counts as the same site, and must not frame a page that can end workflows.
      headers.add("Content-Security-Policy", "frame-ancestors 'self'");
      if (isSame(Request.extractQueryParameters(request).getValue("token"), token)) {
        headers
            .put(HttpHeader.CONTENT_TYPE, "text/html")
            .put(HttpHeader.CACHE_CONTROL, "no-store")
            .put("Referrer-Policy", "no-referrer");
        Content.Sink.write(response, true, arrival(), callback);
      } else if (!isSignedIn(request)) {
        if (signsIn) {
          headers.put(HttpHeader.WWW_AUTHENTICATE, "Basic realm=\"Berth\"");
        }
        response.setStatus(HttpStatus.UNAUTHORIZED_401);
        Content.Sink.write(
            response, true, "Open the address that 'sudo berth ui --temporal' prints.\n", callback);
      } else if (signsIn) {
        callback.succeeded();
      } else {
        return super.handle(request, response, callback);
      }
      return true;
    }
  }

  private static final class Proxy extends ProxyHandler.Reverse {
    private final Transport socket;

    Proxy(Path socket) {
      super(request -> HttpURI.build(request.getHttpURI()).host(LOOPBACK));
      this.socket = new Transport.TCPUnix(socket);
      setUseServerThreadPool(true);
      setViaHost("berth");
    }

    @Override
    protected org.eclipse.jetty.client.Request newProxyToServerRequest(
        Request request, HttpURI target) {
      return super.newProxyToServerRequest(request, target).transport(socket);
    }

    /** The UI would pass the password on to Temporal, as a caller's credentials. */
    @Override
    protected void copyRequestHeaders(Request from, org.eclipse.jetty.client.Request to) {
      super.copyRequestHeaders(from, to);
      to.headers(headers -> headers.remove(HttpHeader.AUTHORIZATION));
    }
  }
}
