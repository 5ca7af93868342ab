package dev.berth.worker.api;

import dev.berth.model.ApiError;
import dev.berth.model.BerthException;
import dev.berth.model.Frame;
import dev.berth.model.Json;
import java.io.IOException;
import java.io.OutputStream;

/** An answer made of frames, which several threads may send. */
final class FrameStream {
  private final OutputStream caller;

  FrameStream(Call call) {
    caller = call.stream("application/octet-stream");
  }

  synchronized void send(Frame.Type type, byte[] content) throws IOException {
    new Frame(type, content).writeTo(caller);
  }

  /** The last frame, with the result as JSON. */
  synchronized void end(Object result) throws IOException {
    send(Frame.Type.END, Json.bytes(result));
    caller.close();
  }

  /** For a failure that comes after the status line has gone out. */
  synchronized void fail(BerthException failure) throws IOException {
    send(Frame.Type.ERROR, Json.bytes(ApiError.of(failure)));
    caller.close();
  }
}
