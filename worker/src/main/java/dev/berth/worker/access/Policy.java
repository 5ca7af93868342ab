package dev.berth.worker.access;

import static dev.berth.model.BerthException.Kind.FORBIDDEN;
import static dev.berth.model.Words.quote;
import static java.util.Objects.requireNonNullElse;

import dev.berth.ledger.Job;
import dev.berth.linux.Identity;
import dev.berth.model.BerthException;
import dev.berth.model.Spec;
import dev.berth.worker.config.Setting;
import dev.berth.worker.config.Settings;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Who may run a job, and as whom. */
public final class Policy {

  private final Settings settings;
  private final Accounts accounts = new Accounts();

  public Policy(Settings settings) {
    this.settings = settings;
  }

  public Identity userForLocal(Peer caller, Spec spec) throws IOException, InterruptedException {

    Identity self = accounts.of(caller);
    if (spec.user() == null) {
      return self;
    }
    Identity asked = accounts.resolve(spec.user());
    if (self.isRoot()) {
      return asked;
    }
    if (spec.namesRoot()) {
      if (spec.image() == null) {
        throw FORBIDDEN.because(
            "only root may run a job as " + quote(spec.user()) + " without an image");
      }
      // It is root only inside its container.
      return self;
    }
    int gid = spec.user().contains(":") ? asked.gid() : self.gid();
    if (asked.uid() != self.uid() || (gid != self.gid() && !self.groups().contains(gid))) {
      throw FORBIDDEN.because("only root may run a job as " + quote(spec.user()));
    }
    return new Identity(self.uid(), gid, self.groups(), self.umask(), self.name(), self.home());
  }

  /**
   * Whether {@code remote-users} and {@code remote-volumes} apply. They need not on a lone node,
   * whose Temporal only root can reach.
   */
  public boolean restrictsWorkflows() {
    return settings.hasSharedTemporal();
  }

  /** A workflow's job that names no user runs as nobody, and never as a person. */
  public static String userNamedBy(Spec spec) {
    return requireNonNullElse(spec.user(), "nobody");
  }

  public Identity userForWorkflow(Spec spec) throws IOException, InterruptedException {
    Identity asked = accounts.resolve(userNamedBy(spec));
    if (!restrictsWorkflows()) {
      return asked;
    }
    for (Spec.Volume volume : spec.volumes()) {
      // Links are followed later, by a child; see VolumeStep.
      if (settings.get(Setting.REMOTE_VOLUMES).stream()
          .noneMatch(Path.of(volume.source()).normalize()::startsWith)) {
        throw FORBIDDEN.because(
            "volume " + quote(volume.source()) + " is outside the node's remote-volumes");
      }
    }
    for (String entry : settings.get(Setting.REMOTE_USERS)) {
      Optional<Identity> listed =
          entry.startsWith("@")
              ? accounts.memberOf(entry.substring(1), asked).filter(user -> !user.isRoot())
              : Optional.of(accounts.resolve(entry));
      if (listed
          .filter(user -> user.uid() == asked.uid() && user.gid() == asked.gid())
          .isPresent()) {
        return listed.get();
      }
    }
    throw FORBIDDEN.because(
        spec.user() == null
            ? "the job names no user, and the node's remote-users does not have nobody; give 'user' (--user)"
            : "user " + quote(spec.user()) + " is not among the node's remote-users");
  }

  /** How a caller is known to other nodes, where uids may differ: by name. Null for root. */
  public @Nullable String nameForOtherNodes(Peer caller) throws IOException, InterruptedException {

    return caller.uid() == 0 ? null : accounts.of(caller).name();
  }

  /** A caller's job as other nodes get it. Only root may choose whom it runs as. */
  public Spec specForOtherNodes(Peer caller, Spec spec) throws IOException, InterruptedException {
    if (caller.uid() == 0) {
      return spec;
    }
    String name = userForLocal(caller, spec).name();
    // Another node knows the job's owner only from the spec's user.
    return spec.toBuilder().user(name).rootInImage(spec.becomesRootInImage() ? true : null).build();
  }

  /**
   * The uid here of a caller on another node. Null means root there, and no named user may become
   * root here.
   */
  public int uidOfVisitor(@Nullable String name) throws IOException, InterruptedException {
    int uid = name == null ? 0 : accounts.resolve(name).uid();
    if (name != null && uid == 0) {
      throw FORBIDDEN.because(quote(name) + " is root on that node, but not on this one");
    }
    return uid;
  }

  public boolean isMember(Peer caller) throws IOException, InterruptedException {
    return isOperator(caller)
        || accounts
            .group(settings.get(Setting.GROUP))
            .filter(gid -> gid == caller.gid() || caller.groups().contains(gid))
            .isPresent();
  }

  public BerthException notAMember() {
    return FORBIDDEN.because(
        "only root, the user who started the node and the group "
            + quote(settings.get(Setting.GROUP))
            + " may do that");
  }

  public void requireOperator(Peer caller, String action) {
    if (!isOperator(caller)) {
      throw FORBIDDEN.because("only root and the user who started the node may " + action);
    }
  }

  private boolean isOperator(Peer caller) {
    return caller.uid() == 0 || caller.uid() == settings.starter();
  }

  public static boolean owns(Peer caller, Job job) {
    return owns(caller.uid(), job);
  }

  public static boolean owns(int uid, Job job) {
    return uid == 0 || uid == job.owner();
  }

  public static void requireRoot(Peer caller, String action) {
    if (caller.uid() != 0) {
      throw FORBIDDEN.because("only root may " + action + "; use sudo");
    }
  }
}
