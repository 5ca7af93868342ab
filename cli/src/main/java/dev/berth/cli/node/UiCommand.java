package dev.berth.cli.node;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.cli.client.NodeClient;
import dev.berth.cli.client.ReportCommand;
import dev.berth.cli.console.Console;
import dev.berth.model.BerthException;
import dev.berth.model.NodeStatus;
import dev.berth.model.Times;
import dev.berth.model.Words;
import java.io.IOException;
import java.time.Instant;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code berth ui}. */
@Command(
    header = "Print your address for the dashboard, and how to reach it through ssh.",
    description =
        "%nThe address holds a token with which anyone could see and stop your jobs, until it expires.%n")
public final class UiCommand extends ReportCommand {
  @Option(
      names = "--temporal",
      description = "The Temporal UI's list of stuck destroys instead; for root.")
  boolean temporal;

  @Override
  public Integer call() throws IOException {
    NodeClient node = node();
    ObjectNode answer =
        temporal
            ? node.get("/v1/ui", ObjectNode.class)
            : node.call("POST", "/v1/dashboard", null, ObjectNode.class);
    String url = answer.path("url").asText();
    String forwards = forward(url) + (temporal ? "" : forwardToTemporal(node));
    if (!forwards.isEmpty()) {
      // Root seldom logs in, and any account can forward a port.
      String user = requireNonNullElse(System.getenv("SUDO_USER"), System.getProperty("user.name"));
      String host = node.get("/v1/node", NodeStatus.class).address();
      answer.put(
          "ssh",
          "ssh -N" + forwards + " " + Words.forShell(user.equals("?") ? host : user + "@" + host));
    }
    report(answer, () -> url);
    if (!json && answer.has("expiresAt")) {
      Console.say(
          "keep this address to yourself; it works until "
              + Times.local(Instant.parse(answer.path("expiresAt").asText()))
              + ", or until the worker restarts");
    }
    if (!json && answer.has("ssh")) {
      Console.say("on another machine, first run: " + answer.path("ssh").asText());
    }
    return 0;
  }

  /** Root's dashboard has links to the Temporal UI. */
  private static String forwardToTemporal(NodeClient node) throws IOException {
    try {
      return forward(node.get("/v1/ui", ObjectNode.class).path("url").asText());
    } catch (BerthException notRootOrNoUi) {
      return "";
    }
  }

  /** Empty for a site's own UI, which is not on loopback. */
  private static String forward(String url) {
    Matcher loopback = Pattern.compile("http://(127\\.0\\.0\\.1:(\\d+))/.*").matcher(url);
    return loopback.matches() ? " -L " + loopback.group(2) + ":" + loopback.group(1) : "";
  }
}
