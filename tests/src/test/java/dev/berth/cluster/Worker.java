package dev.berth.cluster;

import static dev.berth.cluster.Cluster.GPUS;
import static dev.berth.cluster.Cluster.GROUP;
import static dev.berth.cluster.Cluster.MEMBER;
import static dev.berth.cluster.Cluster.OTHER_MEMBER;
import static dev.berth.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.testing.Api;
import dev.berth.testing.Host;
import dev.berth.testing.Shell;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A node of a test {@link Cluster}: a real worker, in a network namespace of its own. */
public final class Worker {
  public final String name;
  final String address;
  public final Path home = Host.newDirectory();
  public final Api api = new Api(home.resolve("berth.sock"));
  Shell shell;

  private final Cluster cluster;

  Worker(Cluster cluster, int number) throws Exception {
    this.cluster = cluster;
    name = "n" + number;
    address = "10.77.0." + (10 + number);
    Shell.sh(
        """
        ip netns add $1; ip link add $1 type veth peer name eth0 netns $1; ip link set $1 master cluster up
        ip -n $1 address add $2/24 dev eth0; ip -n $1 link set eth0 up; ip -n $1 link set lo up
        """,
        name,
        address);
  }

  /** Of two flags with one name, the later counts. */
  public void start(String... more) throws Exception {
    List<String> words =
        new ArrayList<>(
            List.of(
                "node",
                cluster.server.flag(),
                "--node-name=" + name,
                "--node-address=" + address,
                "--simulate-gpus=" + GPUS,
                "--labels=own=" + name + ",half=" + (name.equals("n0") ? "a" : "b"),
                "--group=" + GROUP,
                "--remote-users=nobody," + MEMBER + "," + OTHER_MEMBER));
    words.addAll(cluster.flags);
    words.addAll(List.of(more));
    for (String tool : List.of("crun", "conmon", "tini")) {
      words.add("--" + tool + "=" + Host.tool(tool));
    }
    shell = startCli(List.of("nsenter", "--net=/run/netns/" + name), words.toArray(String[]::new));
  }

  public void awaitReady() {
    eventually(
        Duration.ofMinutes(2),
        () -> assertThat(cluster.state(name)).as(shell.err()).isEqualTo("ready"));
    awaitConnected();
  }

  void awaitConnected() {
    eventually(
        Duration.ofMinutes(2),
        () -> assertThat(api.node().temporalReachable()).as(shell.err()).isTrue());
  }

  public void kill() throws InterruptedException {
    shell.process.destroyForcibly().waitFor();
  }

  /** Pulls its cable, or puts it back. Neither end is told. */
  void setConnected(boolean connected) throws Exception {
    Shell.sh("ip link set $1 $2", name, connected ? "master cluster" : "nomaster");
  }

  Shell startCli(List<String> prefix, String... arguments) throws Exception {
    List<String> words = new ArrayList<>(prefix);
    words.add(cluster.berth.toString());
    words.addAll(List.of(arguments));
    ProcessBuilder builder = new ProcessBuilder(words).directory(Host.scratch().toFile());
    builder.environment().putAll(Map.of("BERTH_HOME", home.toString(), "CALLERS_OWN", "private"));
    return Shell.start(builder);
  }

  public Shell.Result cli(String... arguments) throws Exception {
    return startCli(List.of(), arguments).finish();
  }

  Shell.Result cliAs(int uid, String... arguments) throws Exception {
    return startCli(Host.asUser(uid, GROUP), arguments).finish();
  }
}
