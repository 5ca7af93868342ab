package dev.berth.image;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.UnaryOperator;

/**
 * Stands in front of a real registry, records the requests, and spoils the ones that a test picks.
 */
final class Proxy implements AutoCloseable {
  /** Answers in the registry's place. {@code body} is what the registry would have sent. */
  interface Fault {
    void answer(HttpExchange exchange, byte[] body) throws IOException, InterruptedException;
  }

  record Request(String path, String range, String authorization) {}

  private record Rule(String pathPart, AtomicInteger times, Fault fault) {}

  private final HttpServer server;
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final List<Request> requests = new CopyOnWriteArrayList<>();
  private final List<Rule> rules = new CopyOnWriteArrayList<>();
  private final String upstream;

  Proxy(String upstream) throws IOException {
    this(upstream, 0);
  }

  Proxy(String upstream, int port) throws IOException {
    server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), 0);
    this.upstream = upstream;
    server.createContext("/", this::handle);
    server.setExecutor(threads);
    server.start();
  }

  String host() {
    return "127.0.0.1:" + server.getAddress().getPort();
  }

  void spoil(String pathPart, int times, Fault fault) {
    rules.add(new Rule(pathPart, new AtomicInteger(times), fault));
  }

  List<Request> requests(String pathPart) {
    return requests.stream().filter(request -> request.path().contains(pathPart)).toList();
  }

  static Fault status(int status, String header, String value) {
    return (exchange, body) -> {
      exchange.getResponseHeaders().set(header, value);
      reply(exchange, status, "{\"errors\":[{\"message\":\"not now\"}]}");
    };
  }

  /** Sends the first bytes, and the rest once {@code gate} opens. */
  static Fault pauseAfter(int bytes, CountDownLatch gate) {
    return (exchange, body) -> {
      hangUpAfter(bytes).answer(exchange, body);
      gate.await();
      exchange.getResponseBody().write(body, bytes, body.length - bytes);
    };
  }

  static Fault stallAfter(int bytes) {
    return pauseAfter(bytes, new CountDownLatch(1));
  }

  static Fault hangUpAfter(int bytes) {
    return (exchange, body) -> {
      exchange.sendResponseHeaders(
          exchange.getRequestHeaders().containsKey("Range") ? 206 : 200, body.length);
      exchange.getResponseBody().write(body, 0, Math.min(bytes, body.length));
      exchange.getResponseBody().flush();
    };
  }

  static Fault send(UnaryOperator<byte[]> change) {
    return (exchange, body) -> reply(exchange, 200, change.apply(body));
  }

  static void reply(HttpExchange exchange, int status, String body) throws IOException {
    reply(exchange, status, body.getBytes(UTF_8));
  }

  private static void reply(HttpExchange exchange, int status, byte[] body) throws IOException {
    exchange.sendResponseHeaders(status, body.length == 0 ? -1 : body.length);
    exchange.getResponseBody().write(body);
    exchange.close();
  }

  private void handle(HttpExchange exchange) throws IOException {
    String path = exchange.getRequestURI().getPath();
    requests.add(
        new Request(
            path,
            exchange.getRequestHeaders().getFirst("Range"),
            exchange.getRequestHeaders().getFirst("Authorization")));
    HttpRequest.Builder request = HttpRequest.newBuilder(URI.create("http://" + upstream + path));
    for (String name : List.of("Accept", "Range", "Authorization")) {
      exchange
          .getRequestHeaders()
          .getOrDefault(name, List.of())
          .forEach(value -> request.header(name, value));
    }
    try {
      HttpResponse<byte[]> response =
          CraftedImage.HTTP.send(request.build(), HttpResponse.BodyHandlers.ofByteArray());
      Optional<Rule> rule =
          rules.stream()
              .filter(each -> path.contains(each.pathPart()) && each.times().getAndDecrement() > 0)
              .findFirst();
      if (rule.isPresent()) {
        rule.get().fault().answer(exchange, response.body());
        exchange
            .getResponseBody()
            .close(); // Throws if it is incomplete, which drops the connection.
      } else {
        response
            .headers()
            .firstValue("WWW-Authenticate")
            .ifPresent(value -> exchange.getResponseHeaders().set("WWW-Authenticate", value));
        reply(exchange, response.statusCode(), response.body());
      }
    } catch (InterruptedException e) {
      throw new IOException("the test is over", e);
    }
  }

  @Override
  public void close() {
    threads.shutdownNow();
    server.stop(0);
  }
}
