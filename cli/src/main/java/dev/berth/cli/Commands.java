package dev.berth.cli;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Supplier;

/** Every command, in the order of the help. */
final class Commands {
  private Commands() {}

  // A method reference would load its class at once, and only one command is needed.
  @SuppressWarnings("UnnecessaryLambda")
  static Map<String, Supplier<Object>> all() {
    Map<String, Supplier<Object>> commands = new LinkedHashMap<>();
    commands.put("run", () -> new RunCommand());
    commands.put("ps", () -> new PsCommand());
    commands.put("inspect", () -> new InspectCommand());
    commands.put("logs", () -> new LogsCommand());
    commands.put("attach", () -> new AttachCommand());
    commands.put("wait", () -> new WaitCommand());
    commands.put("stop", () -> new StopCommand());
    commands.put("kill", () -> new KillCommand());
    commands.put("exec", () -> new ExecCommand());
    commands.put("resize", () -> new ResizeCommand());
    commands.put("top", () -> new TopCommand());
    commands.put("image", () -> new ImageCommand());
    commands.put("pool", () -> new PoolCommand());
    commands.put("gpus", () -> new GpusCommand());
    commands.put("nodes", () -> new NodesCommand());
    commands.put("doctor", () -> new DoctorCommand());
    commands.put("ui", () -> new UiCommand());
    commands.put("node", () -> NodeCommand.describe());
    commands.put("down", () -> new DownCommand());
    commands.put("replay", () -> new ReplayCommand());
    return commands;
  }
}
