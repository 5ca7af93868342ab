package dev.berth.worker;

import dev.berth.linux.Proc;
import dev.berth.model.BerthException;
import dev.berth.model.Finding;
import dev.berth.worker.api.ClusterEndpoints;
import dev.berth.worker.api.Routes;
import dev.berth.worker.cluster.Address;
import dev.berth.worker.cluster.Formation;
import dev.berth.worker.cluster.Gateway;
import dev.berth.worker.cluster.NameCheck;
import dev.berth.worker.cluster.Records;
import dev.berth.worker.cluster.Renewal;
import dev.berth.worker.config.Membership;
import dev.berth.worker.config.Setting;
import dev.berth.worker.config.Settings;
import dev.berth.worker.fleet.NodeRecords;
import dev.berth.worker.lifecycle.Chores;
import dev.berth.worker.temporal.EmbeddedTemporal;
import dev.berth.worker.temporal.SiteTemporal;
import dev.berth.worker.temporal.TemporalLink;
import dev.berth.worker.temporal.TemporalService;
import io.grpc.Status;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Optional;

/** How the node comes to share a Temporal: its gateway, its certificate and its name. */
final class ClusterWiring {
  /** Two nodes that start together each find their name free, and each other only afterwards. */
  private static final Duration PROBATION = Duration.ofMinutes(1);

  private final Settings settings;
  private final TemporalService service;
  private final TemporalLink temporal;
  private final Records records;
  private final Formation formation;
  private final Optional<Renewal> renewal;

  ClusterWiring(Settings settings, TemporalService service, TemporalLink temporal) {
    this.settings = settings;
    this.service = service;
    this.temporal = temporal;
    records = new NodeRecords(temporal, settings.get(Setting.NODE_TIMEOUT).duration());
    formation = new Formation(settings, records, temporal::isReachable);
    renewal =
        formation
            .firstNode()
            .map(first -> new Renewal(settings.home(), first, InstantSource.system()));
  }

  /** Throws if another node on a site's Temporal has this one's name. */
  void start(boolean isNewHome, Chores chores, Closer closer) {
    if (service instanceof SiteTemporal) {
      guardName(isNewHome);
    }
    renewal.ifPresent(own -> chores.paced("certificate", own::renewIfDue));
    Optional<Membership> own = settings.membership();
    if (own.isPresent() && service instanceof EmbeddedTemporal embedded) {
      int port = Address.parse(own.get().address()).port();
      Gateway gateway =
          closer.add(new Gateway(settings.home(), port, formation.authority(), embedded::connect));
      // As a chore, so that a port that is taken keeps no worker from its jobs.
      chores.every(Duration.ofSeconds(5), "gateway", gateway::listen);
    }
  }

  void addTo(Routes routes, ClusterEndpoints.Restart restart) {
    new ClusterEndpoints(formation, restart).addTo(routes);
  }

  Finding temporalFinding() {
    String address = settings.get(Setting.TEMPORAL);
    if (!temporal.isReachable()) {
      return Finding.fault("temporal", temporal.whyUnreachable());
    } else if (service instanceof SiteTemporal site && site.admitsAnyone()) {
      return Finding.fault(
          "temporal",
          address
              + " asks for no credentials, so any user or job here can read, start and destroy"
              + " jobs on every node; require client certificates or API keys, or use"
              + " 'berth cluster init'");
    }
    return renewal
        .flatMap(Renewal::trouble)
        .map(why -> Finding.fault("temporal", "this node's certificate is not renewed: " + why))
        .orElse(Finding.fine("temporal", address));
  }

  private void guardName(boolean isNewHome) {
    NameCheck.Worker self = new NameCheck.Worker(settings.nodeAddress(), Proc.ownPid());
    NameCheck name = new NameCheck(settings.home(), isNewHome, settings.nodeName(), self, records);
    long startedAt = System.nanoTime();
    var _ = BerthException.unlessUnavailable(name::check);
    temporal.admitBy(() -> {
      if (!temporal.isReachable() && !BerthException.unlessUnavailable(name::check)) {
        throw Status.UNAVAILABLE
            .withDescription("it cannot show this node's record")
            .asRuntimeException();
      } else if (temporal.isReachable() && System.nanoTime() - startedAt < PROBATION.toNanos()) {
        var _ = BerthException.unlessUnavailable(name::check);
      }
    });
  }
}
