package dev.berth.worker.dashboard;

import static java.util.stream.Collectors.toSet;

import dev.berth.linux.Identity;
import dev.berth.worker.access.Accounts;
import dev.berth.worker.access.Peer;
import dev.berth.worker.api.DashboardEndpoint;
import dev.berth.worker.api.InnerClient;
import dev.berth.worker.api.Servers;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Instant;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.eclipse.jetty.server.NetworkConnectionLimit;
import org.eclipse.jetty.server.Server;
import org.jspecify.annotations.Nullable;

/** The dashboard's server. It costs nothing until the first member asks for its address. */
public final class Dashboard implements Closeable {
  private static final String LOOPBACK = "127.0.0.1";
  private static final int MOST_THREADS = 32;
  private static final int MOST_CONNECTIONS = 512;

  private final Function<Peer, InnerClient> clients;
  private final Accounts accounts = new Accounts();
  private final Sessions sessions = new Sessions(this::listedGroups, System::nanoTime);
  private @Nullable Closeable running;
  private int port;

  public Dashboard(Function<Peer, InnerClient> clients) {
    this.clients = clients;
  }

  public DashboardEndpoint.Address admit(Peer member) throws IOException, InterruptedException {
    String token = sessions.open(member, accounts.of(member).name());
    return new DashboardEndpoint.Address(
        "http://" + LOOPBACK + ":" + listen() + "/?token=" + token,
        Instant.now().plus(Sessions.LIFETIME));
  }

  @Override
  public synchronized void close() throws IOException {
    if (running != null) {
      running.close();
    }
  }

  /**
   * Listens on a random port. On a fixed one, another user could have served a script to a member's
   * browser beforehand, and that script could read the token.
   */
  private synchronized int listen() throws IOException {
    if (running == null) {
      Server server = Servers.create("dashboard", MOST_THREADS, new Gate(sessions, clients));
      // Every local user can connect, and must not use up the worker's descriptors.
      server.addBean(new NetworkConnectionLimit(MOST_CONNECTIONS, server));
      port = Servers.bind(server, InetSocketAddress.createUnresolved(LOOPBACK, 0));
      running = Servers.start(server);
    }
    return port;
  }

  private Set<Integer> listedGroups(int uid) throws IOException, InterruptedException {
    Identity account = accounts.resolve(Integer.toUnsignedString(uid));
    return Stream.concat(Stream.of(account.gid()), account.groups().stream()).collect(toSet());
  }
}
