package dev.berth.worker.api;

import static dev.berth.model.BerthException.Kind.INVALID;
import static dev.berth.model.Words.quote;

import dev.berth.ledger.Job;
import dev.berth.ledger.Ledger;
import dev.berth.model.BerthException;
import dev.berth.model.Json;
import dev.berth.model.Span;
import dev.berth.model.Times;
import dev.berth.model.Words;
import dev.berth.process.JobLog;
import dev.berth.process.LogOptions;
import dev.berth.worker.access.Peer;
import java.io.ByteArrayInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.io.SequenceInputStream;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.function.Predicate;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.util.URIUtil;
import org.jspecify.annotations.Nullable;

/** One request to the local API, and its answer. */
public abstract sealed class Call permits HttpCall, InnerCall {
  private static final Duration LOOK_UP = Duration.ofSeconds(1);
  private static final int LONGEST_REASON = 500;
  private static final long MOST_DISCARDED_BYTES = 64 << 20;

  private final Peer peer;
  private final String subject;
  private final BodyLimiter bodyLimiter;

  Call(Peer peer, String subject, BodyLimiter bodyLimiter) {
    this.bodyLimiter = bodyLimiter;

    this.peer = peer;
    this.subject = subject;
  }

  Peer peer() {
    return peer;
  }

  /** The part of the path that names a container or a GPU. */
  String subject() {
    return subject;
  }

  /** The name after {@code /v1/nodes/}. */
  String node() {
    return URIUtil.decodePath(path().split("/", -1)[3]);
  }

  abstract String path();

  abstract Optional<String> query(String name);

  /** A whole number of things, such as lines. */
  @Nullable Integer count(String name, String things) {
    String value = query(name).orElse(null);
    if (value != null && !value.matches("\\d{1,9}")) {
      throw INVALID.because(name + " must be a number of " + things + ", not " + quote(value));
    }
    return value == null ? null : Integer.valueOf(value);
  }

  boolean flag(String name) {
    String value = query(name).orElse("false");
    if (!value.matches("|true|false|1|0")) {
      throw INVALID.because(name + " must be true or false, not " + quote(value));
    }
    return !value.matches("false|0");
  }

  /** An operator's reason for a drain. */
  String reason() {
    String reason =
        query("reason").filter(text -> !text.isBlank()).orElse("drained by an operator");
    if (reason.length() > LONGEST_REASON) {
      throw INVALID.because("a reason may have up to " + LONGEST_REASON + " characters");
    }
    return Words.printable(reason);
  }

  /** The grace period of a stop, or null for the job's own. */
  @Nullable Span grace() {
    return query("grace").map(Span::parse).orElse(null);
  }

  /** Where a request for logs resumes. */
  JobLog.Cursor logCursor() {
    return query("from").map(JobLog.Cursor::parse).orElse(JobLog.Cursor.START);
  }

  /** What a request for logs asks of them. */
  LogOptions logOptions() {
    return new LogOptions(
        count("tail", "lines"),
        count("bytes", "bytes"),
        query("since").map(text -> Times.past(text, Instant.now())).orElse(null),
        flag("timestamps"));
  }

  <T> T body(Class<T> type) throws IOException {
    InputStream body = bodyStream();
    byte[] start = body.readNBytes(BodyLimiter.SMALL_BYTES);
    if (start.length < BodyLimiter.SMALL_BYTES) {
      return Json.read(start, type);
    }
    try (var _ = bodyLimiter.awaitTurn(peer.uid())) {
      return Json.read(
          Json.readLimited(new SequenceInputStream(new ByteArrayInputStream(start), body)), type);
    } catch (InterruptedException e) {
      throw new InterruptedIOException();
    } catch (BerthException e) {
      // A caller that is cut off while it sends would see a broken pipe, and not the reason.
      var _ = body.skip(MOST_DISCARDED_BYTES);
      throw e;
    }
  }

  abstract InputStream bodyStream();

  abstract Optional<String> header(String name);

  void reply(Object value) throws IOException {
    reply(HttpStatus.OK_200, value);
  }

  abstract void reply(int status, Object value) throws IOException;

  abstract void send(String contentType, byte[] content) throws IOException;

  /** The caller closes it only on success, so that a failure shows as a broken answer. */
  abstract OutputStream stream(String contentType);

  /** Waits for as long as the caller does. */
  Job await(Ledger ledger, String id, Predicate<Job> condition)
      throws IOException, InterruptedException {
    while (true) {
      Optional<Job> result = ledger.awaitJob(id, condition, LOOK_UP);
      if (result.isPresent()) {
        return result.get();
      }
      checkStillThere();
    }
  }

  abstract void checkStillThere() throws EOFException;
}
