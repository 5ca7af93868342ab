package dev.berth.process;

import dev.berth.model.Spec;
import java.io.IOException;
import java.util.function.BooleanSupplier;

/** The way in to a process's stdin. */
public interface Input {
  /** Blocks while the process is not reading, for as long as the caller is still there. */
  void write(byte[] bytes, BooleanSupplier stillWanted) throws IOException;

  /** The end of the input. */
  void end() throws IOException;

  /** Whether some input that has just been written was a Ctrl-Z, and suspended the command. */
  default boolean wasSuspendedBy(byte[] bytes) throws IOException, InterruptedException {
    return false;
  }

  /** Does nothing where there is no terminal. */
  void resize(Spec.Terminal size) throws IOException;
}
