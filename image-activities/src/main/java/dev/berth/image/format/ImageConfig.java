package dev.berth.image.format;

import java.util.List;

/**
 * How an image asks to be run. What it leaves unsaid is empty.
 *
 * @param env {@code NAME=VALUE} pairs
 */
public record ImageConfig(
    List<String> entrypoint,
    List<String> cmd,
    List<String> env,
    String workingDirectory,
    String user,
    String stopSignal) {
  public ImageConfig {
    entrypoint = List.copyOf(entrypoint);
    cmd = List.copyOf(cmd);
    env = List.copyOf(env);
  }
}
