package dev.berth.cli.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berth.cli.console.Console;
import dev.berth.linux.Threads;
import dev.berth.model.BerthException;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Tells a worker that is busy with a request from one that has hung. Many requests rightly take
 * days, so while one is open this asks the worker a second question that it can always answer at
 * once.
 */
final class Watchdog {
  private static final long TICK_MILLIS = 1000;
  private static final int TICKS_BEFORE_ASKING = 2;
  private static final int TICKS_BETWEEN_QUESTIONS = 5;
  private static final int TICKS_FOR_AN_ANSWER = 4;

  private static final Set<SocketChannel> PATIENT = ConcurrentHashMap.newKeySet();
  private static final Set<SocketChannel> IMPATIENT = ConcurrentHashMap.newKeySet();
  private static final AtomicBoolean STARTED = new AtomicBoolean();

  private Watchdog() {}

  /**
   * If the worker hangs, a patient request says so and waits on. Any other has its channel closed.
   */
  static void watch(SocketChannel channel, boolean patient, Path socket) {
    forgetClosed();
    (patient ? PATIENT : IMPATIENT).add(channel);
    if (STARTED.compareAndSet(false, true)) {
      Threads.named("watchdog").newThread(() -> keepAsking(socket)).start();
    }
  }

  private static void keepAsking(Path socket) {
    try {
      for (int ticks = TICKS_BEFORE_ASKING; ; ticks = TICKS_BETWEEN_QUESTIONS) {
        Thread.sleep(ticks * TICK_MILLIS);
        if (forgetClosed()) {
          Thread question = Threads.named("ping").newThread(() -> ping(socket));
          question.start();
          awaitAnswer(question);
        }
      }
    } catch (InterruptedException | IOException e) {
      Console.say("cannot watch the node: " + BerthException.describe(e));
    }
  }

  /** It counts ticks and not time, since this process may itself have been suspended. */
  private static void awaitAnswer(Thread question) throws IOException, InterruptedException {
    for (int ticks = 0; question.isAlive(); ticks++) {
      if (ticks == TICKS_FOR_AN_ANSWER && forgetClosed() && !PATIENT.isEmpty()) {
        Console.say(NodeClient.WAITING);
      }
      for (SocketChannel channel :
          ticks >= TICKS_FOR_AN_ANSWER ? IMPATIENT : Set.<SocketChannel>of()) {
        channel.close();
      }
      question.join(TICK_MILLIS);
    }
  }

  private static void ping(Path socket) {
    try (SocketChannel channel = SocketChannel.open(UnixDomainSocketAddress.of(socket))) {
      channel.write(ByteBuffer.wrap("GET /v1/ping HTTP/1.0\r\n\r\n".getBytes(UTF_8)));
      channel.read(ByteBuffer.allocate(1024));
    } catch (IOException gone) {
      // The request itself finds that out.
    }
  }

  /** Returns whether any request is open. */
  private static boolean forgetClosed() {
    PATIENT.removeIf(channel -> !channel.isOpen());
    IMPATIENT.removeIf(channel -> !channel.isOpen());
    return !PATIENT.isEmpty() || !IMPATIENT.isEmpty();
  }
}
