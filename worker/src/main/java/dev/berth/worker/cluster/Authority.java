package dev.berth.worker.cluster;

import static dev.berth.model.BerthException.Kind.CONFLICT;
import static dev.berth.model.BerthException.Kind.FORBIDDEN;
import static dev.berth.model.BerthException.Kind.NOT_FOUND;
import static dev.berth.model.BerthException.Kind.UNAVAILABLE;
import static dev.berth.model.Words.quote;

import dev.berth.linux.Directories;
import dev.berth.model.BerthException;
import dev.berth.model.SpecRules;
import dev.berth.worker.cluster.Request.Answer;
import dev.berth.worker.cluster.Roster.Member;
import dev.berth.worker.config.Home;
import dev.berth.worker.config.Membership;
import dev.berth.worker.config.RootFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyPair;
import java.security.PublicKey;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The certificate authority on the first node, which admits and removes nodes and clients. */
public final class Authority implements FirstNode {
  private static final Logger log = LoggerFactory.getLogger(Authority.class);

  /** A node that has joined has this long to write its record, before its name is free again. */
  private static final Duration ARRIVING = Duration.ofMinutes(2);

  private final Home home;
  private final String ownName;
  private final Address address;
  private final Certificates certificates;
  private final Roster roster;
  private final Records records;
  private final InstantSource clock;

  public Authority(
      Home home, Membership own, Duration lifetime, Records records, InstantSource clock) {
    this.home = home;
    this.records = records;
    this.clock = clock;
    ownName = own.name();
    address = Address.parse(own.address());
    certificates = new Certificates(RootFiles.read(keyFile(home), Credentials.class), lifetime);
    roster = new Roster(home.cluster().resolve("roster.json"));
  }

  /**
   * Makes a node the first of a cluster. If it is that already, it keeps its authority and its
   * members.
   */
  static Membership establish(
      Home home, String name, Address address, Duration lifetime, Instant now) throws IOException {
    if (!Files.exists(Membership.file(home))) {
      Directories.delete(home.cluster());
      RootFiles.write(keyFile(home), Certificates.newAuthority(now));
    }
    Credentials authority = RootFiles.read(keyFile(home), Credentials.class);
    KeyPair keys = Keys.generate();
    String certificate =
        new Certificates(authority, lifetime)
            .forGateway(name, keys.getPublic(), address.host(), now);
    RootFiles.write(
        Credentials.file(home),
        new Credentials(Keys.pem(keys.getPrivate()), certificate, authority.certificate()));
    Membership membership = new Membership(address.toString(), name, true);
    RootFiles.write(Membership.file(home), membership);
    return membership;
  }

  /** The other nodes, and the clients. */
  public List<Member> members() {
    return roster.members();
  }

  public Token token(Duration lifetime) throws IOException {
    Token token = Token.create(address, certificates.authority().pin());
    Instant now = clock.instant();
    roster.addToken(token.secret(), now, now.plus(lifetime));
    return token;
  }

  /** For a scheduler or the temporal command. It replaces any earlier ones of that name. */
  public synchronized Credentials certify(String name) throws IOException {
    SpecRules.checkName("the name", name);
    if (name.equals(ownName) || roster.named(name).filter(Member::node).isPresent()) {
      throw CONFLICT.because(name + " is a node's name");
    }
    KeyPair keys = Keys.generate();
    Answer issued = issue(name, keys.getPublic());
    roster.put(new Member(name, false, Keys.pem(keys.getPublic()), clock.instant()), null);
    log.info("issued a certificate to the client {}", name);
    return new Credentials(Keys.pem(keys.getPrivate()), issued.certificate(), issued.authority());
  }

  public synchronized void revoke(String name) throws IOException {
    if (roster.named(name).filter(member -> !member.node()).isEmpty()) {
      throw NOT_FOUND.because("no client is named " + quote(name) + "; 'berth cluster' lists them");
    }
    roster.remove(name);
    log.info("revoked the certificate of the client {}", name);
  }

  @Override
  public synchronized void remove(String node) throws IOException {
    SpecRules.checkName("the node", node);
    if (node.equals(ownName)) {
      throw CONFLICT.because(node + " runs the cluster's Temporal, and cannot be removed");
    }
    boolean wasMember = roster.named(node).filter(Member::node).isPresent();
    // First, or the node would write its record again.
    if (wasMember) {
      roster.remove(node);
      log.info("removed the node {}", node);
    }
    boolean hadRecord;
    try {
      hadRecord = records.end(node);
    } catch (BerthException e) {
      throw UNAVAILABLE.because(
          node + " is shut out, but its record is left; try again: " + e.getMessage(), e);
    }
    if (!wasMember && !hadRecord) {
      throw NOT_FOUND.because("no such node: " + quote(node));
    }
  }

  @Override
  public String renew() throws IOException {
    PublicKey key = Keys.certificate(Credentials.of(home).certificate()).getPublicKey();
    return certificates.forGateway(ownName, key, address.host(), clock.instant());
  }

  Roster roster() {
    return roster;
  }

  /** {@code caller} is the key of a valid certificate, if one was shown. */
  Answer answer(Request request, @Nullable PublicKey caller) throws IOException {
    if (request.kind() == Request.Kind.JOIN) {
      return admit(request.name(), Keys.publicKey(request.key()), request.secret());
    } else if (caller == null || !roster.holderOf(caller).node()) {
      throw FORBIDDEN.because("only a node of the cluster may ask that");
    } else if (request.kind() == Request.Kind.RENEW) {
      return issue(roster.holderOf(caller).name(), caller);
    } else if (request.kind() == Request.Kind.REMOVE) {
      remove(request.name());
    }
    return Answer.DONE;
  }

  /** A refusal leaves the token good. */
  private synchronized Answer admit(String name, PublicKey key, String secret) throws IOException {
    roster.checkToken(secret, clock.instant());
    SpecRules.checkName("the node", name);
    if (isTaken(name)) {
      throw CONFLICT.because(
          "the name "
              + name
              + " is in use in the cluster; set another node-name, or if this machine replaces"
              + " that one, run 'berth nodes remove "
              + name
              + "' there");
    }
    // So that this node counts as arriving, and not as its lost predecessor.
    records.end(name);
    Answer issued = issue(name, key);
    roster.put(new Member(name, true, Keys.pem(key), clock.instant()), secret);
    log.info("the node {} has joined", name);
    return issued;
  }

  private boolean isTaken(String name) {
    Optional<Member> holder = roster.named(name);
    if (name.equals(ownName) || holder.filter(member -> !member.node()).isPresent()) {
      return true;
    }
    return holder.isPresent()
        && records
            .find(name)
            .map(Records.Sighting::alive)
            .orElse(clock.instant().isBefore(holder.get().since().plus(ARRIVING)));
  }

  private Answer issue(String name, PublicKey key) throws IOException {
    return new Answer(
        null,
        certificates.forClient(name, key, clock.instant()),
        certificates.authority().certificate());
  }

  private static Path keyFile(Home home) {
    return home.cluster().resolve("authority.json");
  }
}
