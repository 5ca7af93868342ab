package dev.berth.cli.job;

import static dev.berth.model.BerthException.Kind.CONFLICT;
import static dev.berth.model.BerthException.Kind.INVALID;
import static dev.berth.model.BerthException.Kind.UNAVAILABLE;
import static dev.berth.model.Words.quote;

import dev.berth.cli.client.NodeClient;
import dev.berth.cli.console.Console;
import dev.berth.cli.console.Exit;
import dev.berth.model.NodeStatus;
import dev.berth.model.RunStatus;
import dev.berth.model.Words;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Runs a command of Berth's on a job's node, as the caller and through the caller's own ssh. */
final class Ssh {
  /** Set on the far side, so that an address which leads back here cannot start a loop. */
  private static final String MARK = "BERTH_THROUGH_SSH";

  private static final int SSH_FAILED = 255;

  private Ssh() {}

  /** Runs {@code berth VERB} there, with -i and -t as here, and returns its exit status. */
  static int run(
      NodeClient node,
      RunStatus.Member job,
      String verb,
      Interaction interaction,
      List<String> arguments)
      throws IOException, InterruptedException {
    String where = job.id() + " is on " + job.node();
    if (System.getenv(MARK) != null) {
      throw CONFLICT.because(where + ", but ssh to its node-address led to another node");
    }
    List<String> far = new ArrayList<>(List.of("env", MARK + "=1", "berth", verb));
    far.addAll(interaction.flags());
    far.addAll(arguments);
    String address = address(node, job.node());
    String mode =
        interaction.tty && Console.isTerminal(0) ? "-t" : interaction.interactive ? "-T" : "-nT";
    Process ssh;
    try {
      // ssh hands the far shell one string, so each word is quoted.
      ssh = new ProcessBuilder("ssh", mode, "--", address, Words.forShell(far)).inheritIO().start();
    } catch (IOException e) {
      throw UNAVAILABLE.because(where + ", and there is no ssh here to reach it with", e);
    }
    Exit.addHook(ssh::destroy);
    int status = ssh.waitFor();
    if (status == SSH_FAILED) {
      Console.say(where + "; ssh to " + address + " exited with " + status);
    }
    return status;
  }

  private static String address(NodeClient node, String name) throws IOException {
    String address =
        Stream.of(node.get("/v1/nodes", NodeStatus[].class))
            .filter(other -> other.name().equals(name))
            .map(NodeStatus::address)
            .findAny()
            .orElseThrow(() -> UNAVAILABLE.because("cannot find the address of the node " + name));
    // Another machine wrote it, and ssh may put it in a ProxyCommand.
    if (!address.matches("[\\w:][\\w.:-]*")) {
      throw INVALID.because("the node-address of " + name + " is not a host: " + quote(address));
    }
    return address;
  }
}
