package dev.berth.cli.cluster;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.cli.client.NodeClient;
import dev.berth.cli.client.ReportCommand;
import dev.berth.cli.console.Console;
import dev.berth.cli.console.Table;
import dev.berth.model.Span;
import dev.berth.model.Times;
import dev.berth.worker.cluster.Address;
import dev.berth.worker.cluster.ClusterStatus;
import dev.berth.worker.cluster.Token;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code berth cluster}. */
@Command(
    header = "Make a cluster of this node and others, or show its place in one.",
    subcommands = {
      ClusterCommand.Init.class,
      ClusterCommand.NewToken.class,
      ClusterCommand.Join.class,
      ClusterCommand.Leave.class,
      CertificateCommand.class,
      CertificateCommand.Revoke.class
    })
public final class ClusterCommand extends ReportCommand {
  static final String PATH = "/v1/cluster";

  @Override
  public Integer call() throws IOException {
    ClusterStatus cluster = node().get(PATH, ClusterStatus.class);
    report(cluster, () -> describe(cluster));
    return 0;
  }

  private static String describe(ClusterStatus cluster) {
    if (cluster.address() == null) {
      return "This node has made or joined no cluster.";
    }
    Table table =
        new Table()
            .row("First node", cluster.address() + (cluster.first() ? " (this one)" : ""))
            .row(
                "Certificate",
                "until " + Times.local(requireNonNull(cluster.certificateExpiresAt())));
    if (cluster.first()) {
      table.row("Other nodes", list(cluster.nodes())).row("Clients", list(cluster.clients()));
    }
    return table.toString();
  }

  private static String list(List<String> names) {
    return names.isEmpty() ? "none" : String.join(", ", names);
  }

  @Command(
      name = "init",
      header = "Make this node's Temporal the cluster's, behind mutual TLS.",
      description = "%nThe worker restarts. Jobs, the queue and history are kept.%n")
  static final class Init extends ReportCommand {
    @Option(
        names = "--address",
        paramLabel = "HOST[:PORT]",
        description = "Where other nodes reach this one. Default: its node-address, on port 7443.")
    @Nullable String address;

    @Override
    public Integer call() throws IOException, InterruptedException {
      String query = NodeClient.query("address", address == null ? null : Address.parse(address));
      ClusterStatus cluster = MembershipChange.make(node(), "PUT", PATH + query, null);
      report(
          cluster,
          () ->
              "This is the first node of the cluster at "
                  + cluster.address()
                  + ". Run 'berth cluster token' here for each node that is to join.");
      return 0;
    }
  }

  @Command(name = "token", header = "Print a token that lets one node join. For the first node.")
  static final class NewToken extends ReportCommand {
    @Option(names = "--ttl", paramLabel = "D", description = "How long it is good. Default: 1h.")
    @Nullable Span ttl;

    @Override
    public Integer call() throws IOException {
      JsonNode answer =
          node()
              .call("POST", PATH + "/tokens" + NodeClient.query("ttl", ttl), null, JsonNode.class);
      report(answer, answer.path("token")::asText);
      if (Console.isTerminal(1)) {
        Console.say("on the other machine, run: sudo berth cluster join TOKEN");
      }
      return 0;
    }
  }

  @Command(
      name = "join",
      header = "Join the cluster that a token is from.",
      description = "%nThe worker restarts. Jobs and the queue are kept.%n")
  static final class Join extends ReportCommand {
    @Parameters(
        paramLabel = "TOKEN",
        description =
            "From 'berth cluster token'; or -, to read it where other users cannot see it.")
    String token = "";

    @Override
    public Integer call() throws IOException, InterruptedException {
      String text = Token.parse(token.equals("-") ? firstLine() : token).text();
      ClusterStatus cluster =
          MembershipChange.make(node(), "POST", PATH + "/join", Map.of("token", text));
      report(cluster, () -> "This node has joined the cluster at " + cluster.address() + ".");
      return 0;
    }

    /** A token is far shorter than the limit. */
    private static String firstLine() throws IOException {
      StringBuilder line = new StringBuilder();
      for (int next; line.length() < 1024 && (next = System.in.read()) >= 0 && next != '\n'; ) {
        line.append((char) next);
      }
      return line.toString();
    }
  }

  @Command(
      name = "leave",
      header = "Leave the cluster, and go back to a Temporal of this node's own.",
      description = "%nThe worker restarts. Jobs and the queue are kept.%n")
  static final class Leave extends ReportCommand {
    @Override
    public Integer call() throws IOException, InterruptedException {
      report(
          MembershipChange.make(node(), "DELETE", PATH, null),
          () -> "This node has left the cluster.");
      return 0;
    }
  }
}
