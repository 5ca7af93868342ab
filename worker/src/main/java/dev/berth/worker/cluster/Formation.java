package dev.berth.worker.cluster;

import static dev.berth.model.BerthException.Kind.CONFLICT;
import static dev.berth.model.BerthException.Kind.NOT_FOUND;
import static dev.berth.model.BerthException.Kind.UNAVAILABLE;
import static dev.berth.model.Words.quote;
import static java.util.Objects.requireNonNullElseGet;

import dev.berth.linux.Directories;
import dev.berth.model.BerthException;
import dev.berth.model.SpecRules;
import dev.berth.worker.access.Limits;
import dev.berth.worker.cluster.Roster.Member;
import dev.berth.worker.config.Home;
import dev.berth.worker.config.Membership;
import dev.berth.worker.config.RootFiles;
import dev.berth.worker.config.Setting;
import dev.berth.worker.config.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Makes, joins and leaves a cluster. Each of those only writes files, which the next worker acts
 * on, so this one must then make way for it.
 */
public final class Formation {
  private static final Logger log = LoggerFactory.getLogger(Formation.class);

  private final Settings settings;
  private final Home home;
  private final Duration lifetime;
  private final Records records;
  private final BooleanSupplier connected;
  private final Optional<Membership> membership;
  private final Optional<Authority> authority;
  private boolean changed;

  public Formation(Settings settings, Records records, BooleanSupplier connected) {
    this.settings = settings;
    this.records = records;
    this.connected = connected;
    home = settings.home();
    lifetime = settings.get(Setting.CERTIFICATE_LIFETIME).duration();
    membership = settings.membership();
    authority =
        membership
            .filter(Membership::first)
            .map(own -> new Authority(home, own, lifetime, records, InstantSource.system()));
  }

  public synchronized ClusterStatus status() {
    checkUnchanged();
    return membership.map(this::statusOf).orElse(ClusterStatus.ALONE);
  }

  /** Whether the files no longer say what this worker started with. */
  public synchronized boolean hasChanged() {
    return changed;
  }

  /** On the first node of a cluster, it changes only the address, and only if one is given. */
  public synchronized ClusterStatus init(@Nullable String given)
      throws IOException, InterruptedException {
    checkMayChange();
    if (membership.isPresent() && authority.isEmpty()) {
      throw alreadyIn(membership.get());
    }
    Optional<Address> before = membership.map(own -> Address.parse(own.address()));
    String host = settings.nodeAddress();
    Address address =
        given == null && before.isPresent()
            ? before.get()
            : Address.parse(
                requireNonNullElseGet(given, () -> host.contains(":") ? "[" + host + "]" : host));
    if (before.equals(Optional.of(address))) {
      return status();
    } else if (before.filter(old -> old.port() == address.port()).isEmpty()) {
      Gateway.bind(address.port()).close();
    }
    Membership first =
        Authority.establish(home, settings.nodeName(), address, lifetime, Instant.now());
    changed = true;
    return statusOf(first);
  }

  /** A member that is shut out, or has lost its way to the first node, may join again. */
  public synchronized ClusterStatus join(Token token) throws IOException, InterruptedException {
    checkMayChange();
    if (membership.isPresent() && (authority.isPresent() || connected.getAsBoolean())) {
      throw alreadyIn(membership.get());
    }
    Membership joined = new Membership(token.address().toString(), settings.nodeName(), false);
    RootFiles.write(Credentials.file(home), GatewayClient.join(token, joined.name()));
    RootFiles.write(Membership.file(home), joined);
    changed = true;
    return statusOf(joined);
  }

  public synchronized ClusterStatus leave() throws IOException, InterruptedException {
    checkMayChange();
    FirstNode first = firstNode().orElseThrow(this::inNoCluster);
    List<String> others = status().nodes();
    if (!others.isEmpty()) {
      throw CONFLICT.because(
          "this node runs the cluster's Temporal; first remove " + String.join(", ", others));
    } else if (authority.isEmpty()) {
      try {
        first.remove(settings.nodeName());
      } catch (BerthException e) {
        log.warn("leaving the cluster without telling it: {}", e.getMessage());
      }
    }
    Files.delete(Membership.file(home));
    changed = true;
    Directories.delete(home.cluster());
    return ClusterStatus.ALONE;
  }

  /**
   * On a site's Temporal, whose credentials are not Berth's, it can only end a silent node's
   * record.
   */
  public void remove(String node) throws IOException {
    SpecRules.checkName("the node", node);
    Optional<FirstNode> first = firstNode();
    if (first.isPresent()) {
      first.get().remove(node);
    } else if (!settings.hasSharedTemporal()) {
      throw inNoCluster();
    } else if (records.find(node).filter(Records.Sighting::alive).isPresent()) {
      throw CONFLICT.because(
          node + " is alive, and only the site can shut it out of its Temporal; stop it first");
    } else if (!records.end(node)) {
      throw NOT_FOUND.because("no such node: " + quote(node));
    }
  }

  public Optional<FirstNode> firstNode() {
    return membership.map(
        own -> own.first() ? authority.orElseThrow() : GatewayClient.of(home, own.address()));
  }

  /** Only the first node lets anyone in, so a node that is removed has left no way back. */
  public Authority authority() {
    return authority.orElseThrow(() ->
        membership
            .map(own -> CONFLICT.because("run that on the cluster's first node, " + own.address()))
            .orElseGet(this::inNoCluster));
  }

  private ClusterStatus statusOf(Membership own) {
    List<Member> members = authority.map(Authority::members).orElse(List.of());
    return new ClusterStatus(
        own.address(),
        own.first(),
        Credentials.of(home).expiresAt(),
        members.stream().filter(Member::node).map(Member::name).toList(),
        members.stream().filter(member -> !member.node()).map(Member::name).toList());
  }

  private void checkUnchanged() {
    if (changed) {
      throw UNAVAILABLE.because("the worker is restarting, since its cluster has changed");
    }
  }

  private void checkMayChange() throws IOException, InterruptedException {
    checkUnchanged();
    // The next worker must be able to start, and must be the node that the certificate names.
    Settings next = settings.readAgain();
    var _ = new Limits(next);
    if (!next.nodeName().equals(settings.nodeName())) {
      throw CONFLICT.because("the node-name has changed since the worker started; restart it");
    } else if (!(isEligible(settings) && isEligible(next))) {
      throw otherTemporal(isEligible(settings) ? next : settings);
    }
  }

  private static boolean isEligible(Settings settings) {
    return settings.membership().isPresent() || settings.get(Setting.TEMPORAL).equals("embedded");
  }

  private BerthException inNoCluster() {
    return isEligible(settings)
        ? CONFLICT.because("this node is in no cluster; 'berth cluster init' makes one")
        : otherTemporal(settings);
  }

  private static BerthException otherTemporal(Settings settings) {
    return CONFLICT.because(
        "that needs the embedded Temporal, and this node's temporal setting is "
            + settings.get(Setting.TEMPORAL));
  }

  private static BerthException alreadyIn(Membership own) {
    return CONFLICT.because(
        "this node is in the cluster at " + own.address() + "; 'berth cluster leave' takes it out");
  }
}
