package dev.berth.benchmark;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.linux.Proc;
import dev.berth.linux.Threads;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Instant;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.LinkedBlockingQueue;

/**
 * Hears from inside jobs, whoever runs them. Such a job connects to this loopback port as its first
 * act, and then idles until it is killed or this is closed.
 */
final class Beacon implements AutoCloseable {
  private final ServerSocket server = new ServerSocket(0, 4096, InetAddress.getLoopbackAddress());
  private final BlockingQueue<Instant> arrivals = new LinkedBlockingQueue<>();
  private final Queue<Socket> jobs = new ConcurrentLinkedQueue<>();

  Beacon() throws IOException {
    Threads.named("beacon").newThread(this::listen).start();
  }

  List<String> command() {
    return List.of("nc", "127.0.0.1", "" + server.getLocalPort(), "-e", "cat");
  }

  static boolean isJob(long pid) {
    return Proc.read((int) pid, "cmdline").startsWith("cat");
  }

  /** When the next job began to run. */
  Instant awaitJob() throws InterruptedException {
    return requireNonNull(arrivals.poll(2, MINUTES), "the job did not start");
  }

  /** Checks that the jobs are dead, by their connections. */
  void assertDead() throws IOException {
    for (Socket job : jobs) {
      job.setSoTimeout(5000);
      assertThat(job.getInputStream().read()).isEqualTo(-1);
    }
  }

  /** Lets the jobs exit with 0. */
  void release() throws IOException {
    for (Socket job : jobs) {
      job.close();
    }
  }

  void releaseOldest() throws IOException {
    jobs.remove().close();
  }

  @Override
  public void close() throws IOException {
    server.close();
    release();
  }

  private void listen() {
    try {
      while (true) {
        Socket job = server.accept();
        Instant now = Instant.now();
        jobs.add(job);
        arrivals.add(now);
      }
    } catch (IOException expected) {
      // It was closed.
    }
  }
}
