package dev.berth.worker.lifecycle;

import static dev.berth.model.BerthException.Kind.CONFLICT;
import static dev.berth.model.BerthException.Kind.UNAVAILABLE;
import static dev.berth.model.Words.quote;

import dev.berth.image.ImagePulls;
import dev.berth.image.registry.Credentials;
import dev.berth.ledger.Admission;
import dev.berth.ledger.Callers;
import dev.berth.ledger.Job;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.LedgerFile;
import dev.berth.ledger.Role;
import dev.berth.ledger.Terms;
import dev.berth.linux.Disk;
import dev.berth.linux.Identity;
import dev.berth.model.BerthException;
import dev.berth.model.Json;
import dev.berth.model.Size;
import dev.berth.model.Spec;
import dev.berth.model.SpecRules;
import dev.berth.model.State;
import dev.berth.model.TaskId;
import dev.berth.model.Words;
import dev.berth.step.Step;
import dev.berth.step.Steps;
import dev.berth.worker.access.Limits;
import dev.berth.worker.pool.Claims;
import dev.berth.worker.schedule.Allocator;
import dev.berth.worker.schedule.Inventories;
import java.io.IOException;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Collection;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The door to the ledger. A refusal leaves nothing behind. */
public final class Admissions {

  private static final long LEAST_FREE_DISK = Size.mebibytes(32).bytes();

  /**
   * Who asks.
   *
   * @param owner the uid whose request it is
   * @param isWorkflow whether it came through Temporal
   * @param underPolicy whether that Temporal is a site's
   */
  public record Requester(Identity user, int owner, boolean isWorkflow, boolean underPolicy) {
    /**
     * Whose rights the request has. The embedded Temporal is root's alone, so its workflows have
     * root's.
     */
    int rights() {
      return isWorkflow && !underPolicy ? 0 : owner;
    }
  }

  /** Throws if this node cannot run such a job. */
  public interface Suitability {
    void check(Spec spec);
  }

  private final Ledger ledger;
  private final Steps steps;
  private final Allocator allocator;
  private final Inventories inventories;
  private final Claims claims;
  private final ImagePulls pulls;
  private final Limits limits;
  private final Dependencies dependencies;
  private final Suitability suitability;
  private final Collection<Job> named;

  public Admissions(
      Ledger ledger,
      Steps steps,
      Allocator allocator,
      Inventories inventories,
      Claims claims,
      ImagePulls pulls,
      Limits limits,
      Dependencies dependencies,
      Suitability suitability) {
    this.ledger = ledger;
    this.steps = steps;
    this.allocator = allocator;
    this.inventories = inventories;
    this.claims = claims;
    this.pulls = pulls;
    this.limits = limits;
    this.dependencies = dependencies;
    this.suitability = suitability;
    named = ledger.jobView(Admissions::reservesName);
  }

  /** Returns the new job, or the one that an earlier, equal request made. */
  public Job submit(
      String id,
      Spec spec,
      Requester requester,
      Terms terms,
      Callers callers,
      @Nullable Credentials credentials) {
    Admission admission =
        new Admission(
            id,
            spec,
            digest(Json.bytes(spec)),
            requester.user(),
            requester.owner(),
            requester.underPolicy(),
            ledger.now().time());
    Job job =
        ledger.atomically(() -> {
          Optional<Job> earlier = ledger.findJob(id);
          earlier.ifPresent(same -> checkRepeats(same.admission(), admission, requester));
          Job entered = earlier.orElseGet(() -> enter(admission, requester, terms, callers));
          if (credentials != null && entered.admission().owner() == requester.owner()) {
            pulls.offer(entered, credentials);
          }
          return entered;
        });
    return job.latest().isEmpty() && job.state() != State.GONE ? failIfDoomed(job) : job;
  }

  /** Throws if the node takes no job at all. */
  public void checkNode() {
    if (inventories.isShuttingDown()) {
      throw UNAVAILABLE.because("the node is shutting down");
    }
    diskTrouble()
        .ifPresent(why -> {
          throw UNAVAILABLE.because(why);
        });
  }

  /** Why the disk takes no new job, not even to wait in the queue, if that is so. */
  public Optional<String> diskTrouble() {
    try {
      Path state = ledger.directory();
      Disk disk = Disk.of(state);
      Size least = new Size(Math.min(LEAST_FREE_DISK, disk.reserve().bytes() / 4));
      boolean lacksFiles =
          disk.total().files() > 0 && disk.free().files() < disk.reserve().files() / 4;
      if (lacksFiles) {
        return Optional.of(
            "the disk is full: "
                + state
                + " has room for only "
                + Words.count(disk.free().files(), "file"));
      }
      return disk.free().bytes() < least.bytes()
          ? Optional.of(
              "the disk is full: " + state + " has less than " + least.rounded() + " free")
          : Optional.empty();
    } catch (IOException e) {
      return Optional.of(BerthException.describe(e));
    }
  }

  private Job enter(Admission asked, Requester requester, Terms terms, Callers callers) {
    Spec spec = dependencies.resolve(asked.id(), asked.spec(), requester.rights());
    spec = limits.withDefaults(inventories.gpuRequests().resolve(spec), asked.user());
    SpecRules.checkScheduling(spec);
    limits.checkTime(spec, asked.user());
    if (requester.rights() != 0) {
      limits.checkPriority(spec.priority(), asked.user());
    }
    Admission admission = asked.withSpec(spec);
    Job job =
        spec.pool() == null
            ? ledger.lifecycle().create(admission, steps.namesFor(spec, Role.JOB), terms, callers)
            : claims.create(admission, requester.rights(), terms, callers);
    checkNode();
    checkName(job);
    checkTaskIds(job);
    suitability.check(spec);
    inventories.checkLimits(job, spec);
    Job entered = allocator.submit(job, pulls.isNeedless(job));
    dependencies.settle(job.id());
    return spec.hasDependencies() ? ledger.job(job.id()) : entered;
  }

  private Job failIfDoomed(Job job) {
    try {
      for (String name : job.steps()) {
        Optional<Step> step = steps.find(name);
        if (step.isPresent()) {
          step.get().check(job);
        }
      }
      return job;
    } catch (IOException e) {
      return ledger.lifecycle().fail(job.id(), BerthException.describe(e));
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
        !requester.isWorkflow() && now.owner() != 0 && now.owner() != earlier.owner();
    if (stranger || !(tombstone || earlier.specDigest().equals(now.specDigest()))) {
      throw CONFLICT.because("the id " + quote(now.id()) + " is taken by a different job");
    }
  }

  /** A batch script is often submitted many times over, with the one name that is written in it. */
  private static boolean reservesName(Job job) {
    return job.ownName() != null && job.spec().script() == null;
  }

  private void checkTaskIds(Job array) {
    if (array.isArray()) {
      Stream.concat(
              ledger.jobs().stream(),
              ledger.past().select(new LedgerFile.Filter(null, null, array.id() + "_")))
          .map(Job::id)
          .filter(id ->
              id.startsWith(array.id())
                  && TaskId.parse(id).filter(task -> task.array().equals(array.id())).isPresent())
          .findAny()
          .ifPresent(id -> {
            throw CONFLICT.because(
                "the id " + quote(id) + " is taken, and a task of the array might need it");
          });
    }
  }

  private void checkName(Job job) {
    String name = job.spec().name();
    for (Job other : reservesName(job) ? named : List.<Job>of()) {
      if (Objects.equals(name, other.spec().name()) && other.owner() == job.owner()) {
        throw CONFLICT.because(
            "the name " + quote(String.valueOf(name)) + " is in use by " + other.id());
      }
    }
  }
}
