package dev.berth.worker.lifecycle;

import static dev.berth.model.BerthException.Kind.CONFLICT;
import static dev.berth.model.BerthException.Kind.NO_CAPACITY;
import static dev.berth.model.BerthException.Kind.UNAVAILABLE;
import static dev.berth.model.Words.quote;

import dev.berth.cgroup.Cgroups;
import dev.berth.gpu.Allocator;
import dev.berth.ledger.Admission;
import dev.berth.ledger.Container;
import dev.berth.ledger.Draft;
import dev.berth.ledger.Fence;
import dev.berth.ledger.Launcher;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.Role;
import dev.berth.linux.Disk;
import dev.berth.linux.Identity;
import dev.berth.model.BerthException;
import dev.berth.model.Json;
import dev.berth.model.Outcome;
import dev.berth.model.Size;
import dev.berth.model.Spec;
import dev.berth.model.SpecRules;
import dev.berth.step.Steps;
import java.io.IOException;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.Duration;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The door to the ledger. A refusal leaves nothing behind. */
public final class Admissions {

  private static final long LEAST_FREE_DISK = Size.mebibytes(32).bytes();

  /** Who asks, and under which terms. A local caller has no launcher. */
  public record Requester(
      Identity user, int owner, boolean underPolicy, @Nullable Launcher launcher) {}

  private final Ledger ledger;
  private final Steps steps;
  private final Allocator allocator;
  private final Cgroups cgroups;
  private final Path state;
  private final BiFunction<Admission, Requester, Container> claims;
  private final Function<Spec, Optional<String>> mismatch;

  private final Quotas quotas;
  private volatile boolean closed;

  public Admissions(
      Ledger ledger,
      Steps steps,
      Allocator allocator,
      Cgroups cgroups,
      Path state,
      Function<Spec, Optional<String>> mismatch,
      BiFunction<Admission, Requester, Container> claims) {
    this.claims = claims;
    this.mismatch = mismatch;
    this.ledger = ledger;
    this.steps = steps;
    this.allocator = allocator;
    this.cgroups = cgroups;
    this.state = state;
    quotas = new Quotas(ledger);
  }

  /** Returns the new container, or the one that an earlier, equal request made. */
  public Container admit(String id, Spec spec, Requester requester) {
    return admit(id, spec, requester, draft -> {});
  }

  /** {@code prepare} changes a new container before anything else sees it. */
  public Container admit(String id, Spec spec, Requester requester, Consumer<Draft> prepare) {
    String digest = digest(Json.bytes(spec));
    Admission admission =
        new Admission(
            id,
            spec,
            digest,
            requester.user(),
            requester.owner(),
            requester.underPolicy(),
            Instant.now());
    return ledger.atomically(
        () -> {
          Optional<Container> earlier = ledger.find(id);
          if (earlier.isPresent()) {
            checkRepeats(earlier.get().admission(), admission, requester);
            return earlier.get();
          }
          Container container =
              spec.pool() == null
                  ? Container.admitted(
                      admission, steps.namesFor(spec, Role.JOB), requester.launcher())
                  : claims.apply(admission, requester);
          checkNode();
          checkName(container);
          mismatch
              .apply(spec)
              .ifPresent(
                  why -> {
                    throw NO_CAPACITY.because(why);
                  });
          cgroups.checkEnforceable(spec);
          allocator.checkFits(container);
          quotas.check(container);
          return ledger.add(container.with(prepare));
        });
  }

  public Container admitMember(Container member) {
    checkNode();
    quotas.check(member);
    return ledger.add(member);
  }

  /** Makes sure that the ledger knows an id, so that a launch which comes later cannot win. */
  public void ensureKnown(String id) {
    SpecRules.checkName("id", id);
    ledger.atomically(
        () ->
            ledger
                .find(id)
                .orElseGet(
                    () ->
                        ledger.add(
                            Container.admitted(Admission.tombstone(id), List.of(), null)
                                .with(
                                    draft -> {
                                      draft.goneAt = Instant.now();
                                      draft.fence = Fence.raised(draft.goneAt, Duration.ZERO);
                                      draft.outcome =
                                          Outcome.Reason.STOPPED.outcome(
                                              "it was destroyed before it was launched");
                                    }))));
  }

  public void setClosed(boolean closed) {
    this.closed = closed;
  }

  /** Why the disk takes no new job, not even to wait in the queue, if that is so. */
  public Optional<String> diskTrouble() {
    try {
      Disk disk = Disk.of(state);
      Size least = new Size(Math.min(LEAST_FREE_DISK, disk.reserve().bytes() / 4));
      return disk.free().bytes() < least.bytes()
          ? Optional.of(
              "the disk is full: " + state + " has less than " + least.rounded() + " free")
          : Optional.empty();
    } catch (IOException e) {
      return Optional.of(BerthException.describe(e));
    }
  }

  private static String digest(byte[] content) {
    try {
      return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(content));
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException(e);
    }
  }

  private static void checkRepeats(Admission earlier, Admission now, Requester requester) {
    boolean tombstone = earlier.specDigest().isEmpty();
    boolean stranger =
        requester.launcher() == null && now.owner() != 0 && now.owner() != earlier.owner();
    if (stranger || !(tombstone || earlier.specDigest().equals(now.specDigest()))) {
      throw CONFLICT.because("the id " + quote(now.id()) + " is taken by a different job");
    }
  }

  private void checkNode() {
    if (closed) {
      throw UNAVAILABLE.because("the node is shutting down");
    }

    diskTrouble()
        .ifPresent(
            why -> {
              throw UNAVAILABLE.because(why);
            });
  }

  private void checkName(Container container) {
    String name = container.spec().name();
    for (Container other : name == null ? List.<Container>of() : ledger.live()) {
      if (Objects.equals(name, other.spec().name()) && other.owner() == container.owner()) {
        throw CONFLICT.because(
            "the name " + quote(String.valueOf(name)) + " is in use by " + other.id());
      }
    }
  }
}
