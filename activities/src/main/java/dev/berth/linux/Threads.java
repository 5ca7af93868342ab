package dev.berth.linux;

import java.time.Duration;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.locks.LockSupport;

/** Named threads that do not keep the JVM alive. */
public final class Threads {
  private static final long OUT_OF_IDS_PATIENCE_NANOS = Duration.ofSeconds(20).toNanos();
  private static final long OUT_OF_IDS_PAUSE_NANOS = Duration.ofMillis(50).toNanos();

  private Threads() {}

  public static ThreadFactory named(String name) {
    return work -> new PatientThread(work, name);
  }

  public static ExecutorService onDemand(String name) {
    return Executors.newCachedThreadPool(named(name));
  }

  /**
   * Waits out a machine that has no task id to give. If none comes, the failure counts as uncaught,
   * since no caller is written to go on with its work half handed over.
   */
  private static final class PatientThread extends Thread {
    PatientThread(Runnable work, String name) {
      super(work, name);
      setDaemon(true);
    }

    @Override
    public synchronized void start() {
      long began = System.nanoTime();
      while (true) {
        try {
          super.start();
          return;
        } catch (OutOfMemoryError noThread) {
          if (System.nanoTime() - began > OUT_OF_IDS_PATIENCE_NANOS) {
            getUncaughtExceptionHandler().uncaughtException(this, noThread);
            throw noThread;
          }
          LockSupport.parkNanos(OUT_OF_IDS_PAUSE_NANOS);
        }
      }
    }
  }
}
