package dev.berth.worker.api;

import static dev.berth.model.BerthException.Kind.INVALID;
import static dev.berth.model.Words.quote;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berth.model.ApiError;
import dev.berth.model.BerthException;
import dev.berth.model.Frame;
import dev.berth.model.Json;
import dev.berth.model.Status;
import dev.berth.process.JobLog;
import dev.berth.process.LogReader;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;

/** Writes a job's output to a caller, a batch at a time. */
final class LogOutput implements LogReader.Sink {
  private final OutputStream caller;
  private final boolean framed;
  private final String only;
  private final ByteArrayOutputStream batch = new ByteArrayOutputStream();
  private final ByteArrayOutputStream run = new ByteArrayOutputStream();
  private final boolean timestamps;

  /** For stdout and for stderr. */
  private final boolean[] inMidLine = new boolean[2];

  private byte[] time = new byte[0];
  private boolean runIsStderr;

  private LogOutput(OutputStream caller, boolean framed, String only, boolean timestamps) {
    this.timestamps = timestamps;
    this.caller = caller;
    this.framed = framed;
    this.only = only;
  }

  static LogOutput to(Call call, boolean timestamps) {
    String only = checked(call.query("stream").orElse(""));
    boolean framed = call.flag("frames");
    return new LogOutput(
        call.stream(framed ? "application/octet-stream" : "text/plain"), framed, only, timestamps);
  }

  /** Only the job's own bytes: those of one stream, or with "" of both. */
  static LogOutput plain(OutputStream output, String stream) {
    return new LogOutput(output, false, checked(stream), false);
  }

  private static String checked(String stream) {
    if (!stream.matches("|stdout|stderr")) {
      throw INVALID.because("stream must be stdout or stderr, not " + quote(stream));
    }
    return stream;
  }

  @Override
  public void write(boolean stderr, byte[] bytes, int offset, int length) throws IOException {
    if (only.isEmpty() || only.equals("stderr") == stderr) {
      if (stderr != runIsStderr) {
        endRun();
        runIsStderr = stderr;
      }
      if (timestamps && length > 0) {
        if (!inMidLine[stderr ? 1 : 0]) {
          run.writeBytes(time);
          run.write(' ');
        }
        inMidLine[stderr ? 1 : 0] = bytes[offset + length - 1] != '\n';
      }
      run.write(bytes, offset, length);
    }
  }

  @Override
  public void time(byte[] bytes, int offset, int length) {
    if (timestamps) {
      time = Arrays.copyOfRange(bytes, offset, offset + length);
    }
  }

  @Override
  public void gap() throws IOException {
    frame(Frame.Type.GAP, new byte[0]);
  }

  @Override
  public void attempt(int number) throws IOException {
    frame(Frame.Type.ATTEMPT, Integer.toString(number).getBytes(UTF_8));
  }

  void status(Status status) throws IOException {
    frame(Frame.Type.STATUS, Json.bytes(status));
  }

  void flush(JobLog.Cursor cursor) throws IOException {
    frame(Frame.Type.CURSOR, cursor.toString().getBytes(UTF_8));
    batch.writeTo(caller);
    batch.reset();
  }

  void end(Status status) throws IOException {
    frame(Frame.Type.END, Json.bytes(status));
    batch.writeTo(caller);
    caller.close();
  }

  private void frame(Frame.Type type, byte[] content) throws IOException {
    endRun();
    if (framed) {
      new Frame(type, content).writeTo(batch);
    }
  }

  private void endRun() throws IOException {
    if (framed && run.size() > 0) {
      new Frame(runIsStderr ? Frame.Type.STDERR : Frame.Type.STDOUT, run.toByteArray())
          .writeTo(batch);
    } else {
      run.writeTo(batch);
    }
    run.reset();
  }

  /** Frames, for another node to {@link #relay}. */
  static LogOutput framed(OutputStream frames, boolean timestamps) {
    return new LogOutput(frames, true, "", timestamps);
  }

  /** Passes on another node's frames. Returns the last cursor among them. */
  JobLog.Cursor relay(byte[] frames, JobLog.Cursor from) throws IOException {
    DataInputStream input = new DataInputStream(new ByteArrayInputStream(frames));
    JobLog.Cursor cursor = from;
    while (input.available() > 0) {
      Frame frame = Frame.readFrom(input);
      switch (frame.type()) {
        case GAP -> gap();
        case ATTEMPT -> attempt(Integer.parseInt(frame.text()));
        case CURSOR -> {
          cursor = JobLog.Cursor.parse(frame.text());
          flush(cursor);
        }
        default ->
            write(frame.type() == Frame.Type.STDERR, frame.content(), 0, frame.content().length);
      }
    }
    return cursor;
  }

  /** For a failure that may come after some output has gone out. */
  void fail(BerthException failure) throws IOException {
    if (!framed) {
      throw failure;
    }
    frame(Frame.Type.ERROR, Json.bytes(ApiError.of(failure)));
    batch.writeTo(caller);
    caller.close();
  }
}
