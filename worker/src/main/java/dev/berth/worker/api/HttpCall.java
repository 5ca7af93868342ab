package dev.berth.worker.api;

import dev.berth.model.Json;
import dev.berth.worker.access.Peer;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.Optional;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;

/** A request that came through the socket. */
final class HttpCall extends Call {
  private final Request request;
  private final Response response;

  HttpCall(Request request, Response response, Peer peer, String subject, BodyLimiter bodyLimiter) {
    super(peer, subject, bodyLimiter);
    this.request = request;
    this.response = response;
  }

  @Override
  String path() {
    return Request.getPathInContext(request);
  }

  @Override
  Optional<String> query(String name) {
    return Optional.ofNullable(Request.extractQueryParameters(request).getValue(name));
  }

  @Override
  InputStream bodyStream() {
    return Content.Source.asInputStream(request);
  }

  @Override
  Optional<String> header(String name) {
    return Optional.ofNullable(request.getHeaders().get(name));
  }

  @Override
  void reply(int status, Object value) throws IOException {
    response.setStatus(status);
    send("application/json", Json.bytes(value));
  }

  @Override
  void send(String contentType, byte[] content) throws IOException {
    response.getHeaders().put(HttpHeader.CONTENT_TYPE, contentType);
    Content.Sink.write(response, true, ByteBuffer.wrap(content));
  }

  @Override
  OutputStream stream(String contentType) {
    response.getHeaders().put(HttpHeader.CONTENT_TYPE, contentType);
    return Content.Sink.asOutputStream(response);
  }

  @Override
  void checkStillThere() throws EOFException {
    if (peer().hasHungUp()) {
      throw new EOFException("the caller has gone");
    }
  }
}
