package dev.berth.worker.api;

import static java.util.Objects.requireNonNull;

import dev.berth.worker.access.Peer;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A request from within the worker. Its caller does not wait for jobs, or read without end. */
final class InnerCall extends Call {
  /** A job may write faster than its log is read. */
  private static final int MOST_BYTES = 512 << 10;

  private final String path;
  private final Map<String, ?> query;
  private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();
  private @Nullable Object answer;

  InnerCall(String path, Map<String, ?> query, Peer peer, String subject) {
    super(peer, subject, new BodyLimiter());
    this.path = path;
    this.query = query;
  }

  Object answer() {
    return requireNonNull(answer);
  }

  byte[] bytes() {
    return bytes.toByteArray();
  }

  @Override
  String path() {
    return path;
  }

  @Override
  Optional<String> query(String name) {
    return Optional.ofNullable(query.get(name)).map(Object::toString);
  }

  @Override
  InputStream bodyStream() {
    return InputStream.nullInputStream();
  }

  @Override
  Optional<String> header(String name) {
    return Optional.empty();
  }

  @Override
  void reply(int status, Object value) {
    answer = value;
  }

  @Override
  void send(String contentType, byte[] content) {
    bytes.writeBytes(content);
  }

  @Override
  OutputStream stream(String contentType) {
    return new OutputStream() {
      @Override
      public void write(int one) throws IOException {
        write(new byte[] {(byte) one}, 0, 1);
      }

      @Override
      public void write(byte[] batch, int offset, int length) throws IOException {
        bytes.write(batch, offset, length);
        if (bytes.size() > MOST_BYTES) {
          throw new EOFException("the caller has enough");
        }
      }
    };
  }

  @Override
  void checkStillThere() throws EOFException {
    throw new EOFException("the caller does not wait");
  }
}
