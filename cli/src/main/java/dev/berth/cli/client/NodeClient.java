package dev.berth.cli.client;

import static dev.berth.model.BerthException.Kind.NOT_FOUND;
import static dev.berth.model.Words.quote;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonParseException;
import com.fasterxml.jackson.databind.JavaType;
import com.fasterxml.jackson.databind.exc.MismatchedInputException;
import dev.berth.cli.console.Console;
import dev.berth.linux.Poll;
import dev.berth.model.ApiError;
import dev.berth.model.BerthException;
import dev.berth.model.Frame;
import dev.berth.model.Json;
import dev.berth.model.SpecRules;
import dev.berth.model.Survey;
import dev.berth.worker.config.Home;
import dev.berth.worker.config.Settings;
import java.io.BufferedInputStream;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.SocketException;
import java.net.StandardProtocolFamily;
import java.net.URLEncoder;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/**
 * Calls the local API. It speaks just enough HTTP, with a connection for each request, since the
 * JDK's client has no Unix sockets and any other takes longer to load than a job takes to run.
 */
public final class NodeClient {
  static final String WAITING =
      "the node is not answering; jobs outlive it, so waiting for it to return";
  private static final String LENGTH = "Content-Length: ";
  private static final Duration RESTART = Duration.ofSeconds(5);
  private static final ThreadLocal<Boolean> PATIENT = ThreadLocal.withInitial(() -> false);

  /** There is no worker to talk to, or it went away in mid-answer. */
  static final class NodeAbsentException extends IOException {
    private static final long serialVersionUID = 1;

    NodeAbsentException(String message, Throwable cause) {
      super(message, cause);
    }
  }

  /** Something to do again after the worker has restarted. */
  public interface Attempt<T> {
    T run() throws IOException, InterruptedException;
  }

  /** Takes the frames of an answer, up to the last. */
  public interface FrameReader {
    void read(Frame frame) throws IOException;
  }

  private final Home home;
  private final String headers;

  public NodeClient(Home home) {
    this(home, "");
  }

  private NodeClient(Home home, String headers) {
    this.home = home;
    this.headers = headers;
  }

  public static NodeClient find(@Nullable Path given) {
    String variable = System.getenv().getOrDefault("BERTH_HOME", "");
    if (given != null || !variable.isEmpty()) {
      return new NodeClient(
          Home.at((given == null ? Path.of(variable) : given).toAbsolutePath().normalize()));
    }
    boolean usual =
        Files.exists(Home.SYSTEM.apiSocket()) && !System.getenv().containsKey("BERTH_CONFIG");
    return new NodeClient(usual ? Home.SYSTEM : new Settings(Map.of(), System.getenv()).home());
  }

  public static String encode(String text) {
    return URLEncoder.encode(text, UTF_8).replace("+", "%20");
  }

  /** A query from names and values in turn, without the values that are null. */
  public static String query(@Nullable Object... parts) {
    StringJoiner query = new StringJoiner("&", "?", "");
    for (int i = 0; i < parts.length; i += 2) {
      if (parts[i + 1] != null) {
        query.add(parts[i] + "=" + encode(String.valueOf(parts[i + 1])));
      }
    }
    return query.toString();
  }

  public static String container(String id) {
    if (!SpecRules.isJobName(id)) {
      throw NOT_FOUND.because("no such container: " + quote(id));
    }
    return "/v1/containers/" + encode(id);
  }

  public NodeClient withHeader(String name, String value) {
    return new NodeClient(home, headers + name + ": " + value + "\r\n");
  }

  public Home home() {
    return home;
  }

  public boolean isRunning() throws IOException {
    try {
      connect().close();
      return true;
    } catch (NodeAbsentException e) {
      return false;
    }
  }

  /** A worker that stops with no containers removes its socket; any other leaves it. */
  public boolean wasLeftWithJobs() {
    return Files.exists(home.apiSocket());
  }

  public <T> T get(String path, Class<T> type) throws IOException {
    return call("GET", path, null, type);
  }

  public <T> T call(String method, String path, @Nullable Object body, Class<T> type)
      throws IOException {
    return call(method, path, body, Json.MAPPER.constructType(type));
  }

  public <T> Survey<T> survey(String path, Class<T> item) throws IOException {
    return call(
        "GET",
        path,
        null,
        Json.MAPPER.getTypeFactory().constructParametricType(Survey.class, item));
  }

  @SuppressWarnings("TypeParameterUnusedInFormals") // The two callers make the type from T.
  private <T> T call(String method, String path, @Nullable Object body, JavaType type)
      throws IOException {
    try (InputStream answer = open(method, path, body)) {
      return Json.MAPPER.readValue(answer.readAllBytes(), type);
    } catch (SocketException
        | ClosedChannelException
        | JsonParseException
        | MismatchedInputException e) {
      throw cutOff(e);
    }
  }

  /** Hands over each frame of an answer, and returns the result in the last. */
  public <T> T frames(
      String method, String path, @Nullable Object body, FrameReader reader, Class<T> type)
      throws IOException {
    try (DataInputStream answer = new DataInputStream(open(method, path, body))) {
      while (true) {
        Frame frame;
        try {
          frame = Frame.readFrom(answer);
        } catch (IOException e) {
          throw cutOff(e);
        }
        switch (frame.type()) {
          case END -> {
            return Json.read(frame.content(), type);
          }
          case ERROR -> throw failure(frame.content());
          default -> reader.read(frame);
        }
      }
    }
  }

  /** The body of a successful answer. The request's is a stream, or anything else as JSON. */
  private InputStream open(String method, String path, @Nullable Object body) throws IOException {
    InputStream content =
        body instanceof InputStream stream
            ? stream
            : new ByteArrayInputStream(
                body == null
                    ? new byte[0]
                    : Json.readLimited(new ByteArrayInputStream(Json.bytes(body))));
    SocketChannel channel = connect();
    InputStream answer = new BufferedInputStream(Channels.newInputStream(channel), 64 << 10);
    String status;
    try {
      send(
          channel,
          method
              + " "
              + path
              + " HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n"
              + headers
              + "\r\n",
          content);
      status = line(answer);
      answer = bodyOf(answer);
    } catch (IOException e) {
      channel.close();
      throw cutOff(e);
    }
    if (!status.contains(" 200 ")) {
      try (InputStream refusal = answer) {
        throw failure(refusal.readAllBytes());
      }
    }
    return answer;
  }

  /**
   * A body of known length is read no further. If the node has left some of the request unread, as
   * it does when it refuses one, the connection ends in an error.
   */
  private static InputStream bodyOf(InputStream answer) throws IOException {
    int length = -1;
    for (String header = line(answer); !header.isEmpty(); header = line(answer)) {
      if (header.startsWith(LENGTH)) {
        length = Integer.parseInt(header.substring(LENGTH.length()));
      }
    }
    if (length < 0) {
      return answer;
    }
    try (answer) {
      byte[] body = new byte[length];
      new DataInputStream(answer).readFully(body);
      return new ByteArrayInputStream(body);
    }
  }

  /** Jobs outlive the worker, so whoever waits for one waits for the next worker too. */
  public <T> T acrossRestarts(Attempt<T> attempt) throws IOException, InterruptedException {
    while (true) {
      try {
        return patiently(attempt);
      } catch (NodeAbsentException e) {
        if (!wasLeftWithJobs()) {
          throw e;
        }
        awaitNode(e);
      }
    }
  }

  /** Requests in it wait for a worker that hangs, where others would fail. */
  public <T> T patiently(Attempt<T> attempt) throws IOException, InterruptedException {
    boolean was = PATIENT.get();
    PATIENT.set(true);
    try {
      return attempt.run();
    } finally {
      PATIENT.set(was);
    }
  }

  private static void send(SocketChannel channel, String head, InputStream content)
      throws IOException {
    ByteArrayOutputStream request = new ByteArrayOutputStream();
    request.writeBytes(head.getBytes(UTF_8));
    byte[] chunk;
    do {
      chunk = content.readNBytes(256 << 10);
      request.writeBytes((Integer.toHexString(chunk.length) + "\r\n").getBytes(UTF_8));
      request.writeBytes(chunk);
      request.writeBytes("\r\n".getBytes(UTF_8));
      try {
        if (chunk.length == 0 || request.size() > 64 << 10) {
          request.writeTo(Channels.newOutputStream(channel));
          request.reset();
        }
      } catch (IOException refusedEarly) {
        // The answer says why.
        return;
      }
    } while (chunk.length > 0);
  }

  private static BerthException failure(byte[] json) {
    return Json.read(json, ApiError.class).toException();
  }

  private IOException cutOff(IOException cause) {
    return cause instanceof ClosedChannelException
        ? new IOException(
            "the node at " + home.apiSocket() + " is not answering; its worker is frozen or hangs",
            cause)
        : new NodeAbsentException("the node stopped before it had answered", cause);
  }

  private void awaitNode(NodeAbsentException absence) throws IOException, InterruptedException {
    Thread.sleep(100);
    if (!Poll.until(RESTART, this::isRunning)) {
      Console.say(WAITING);
      while (!Poll.until(RESTART, this::isRunning)) {
        if (!wasLeftWithJobs()) {
          throw absence;
        }
      }
    }
  }

  private SocketChannel connect() throws IOException {
    SocketChannel channel = SocketChannel.open(StandardProtocolFamily.UNIX);
    Watchdog.watch(channel, PATIENT.get(), home.apiSocket());
    try {
      channel.connect(UnixDomainSocketAddress.of(home.apiSocket()));
      return channel;
    } catch (ClosedChannelException e) {
      throw cutOff(e);
    } catch (SocketException e) {
      channel.close();
      if (String.valueOf(e.getMessage()).contains("denied")) {
        throw new IOException("cannot reach " + home.apiSocket() + ": permission denied", e);
      }
      throw new NodeAbsentException(
          "no node is running at " + home.apiSocket() + "; 'berth run' or 'berth node' starts one",
          e);
    }
  }

  private static String line(InputStream input) throws IOException {
    StringBuilder line = new StringBuilder();
    for (int next = input.read(); next != '\n'; next = input.read()) {
      if (next < 0) {
        throw new EOFException();
      }
      line.append((char) next);
    }
    return line.toString().stripTrailing();
  }
}
