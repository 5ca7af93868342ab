package dev.berth.benchmark;

import java.time.Instant;
import java.util.List;

/** A way to run a command from the busybox image, on the host's network and within the limits. */
interface Contender {
  double CPUS = 0.2;
  int MEBIBYTES = 256;
  List<String> TRUE = List.of("true");

  /** A job that has been asked for. */
  interface Job {
    /** Waits until it has exited with 0 and is cleaned up, and says when that was. */
    Instant await() throws Exception;

    /** Sends SIGKILL, waits until it is cleaned up, and says when that was. */
    default Instant kill() throws Exception {
      throw new UnsupportedOperationException("this job can only be awaited");
    }
  }

  Job start(List<String> command) throws Exception;

  /** Starts a job that no client process stays for. */
  default Job park(List<String> command) throws Exception {
    return start(command);
  }

  /** Starts so many tasks that each run {@link #TRUE}. */
  default Job array(int tasks) throws Exception {
    throw new UnsupportedOperationException("it has no arrays");
  }

  /** What must hold before a request, and is not timed. */
  default void prepare() throws Exception {}

  /** The processes that serve all of its jobs. */
  default List<Long> daemons() throws Exception {
    return List.of();
  }

  default Instant cycle() throws Exception {
    return start(TRUE).await();
  }
}
