package dev.berth.image;

import dev.berth.image.store.Image;
import dev.berth.ledger.Attempt;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.StepKey;
import dev.berth.model.Spec;
import dev.berth.step.Leftover;
import dev.berth.step.ProcessTree;
import dev.berth.step.ProcessTrees;
import dev.berth.step.Step;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** The job's image, leased for as long as the job runs from it. */
public final class ImageStep implements Step {
  /** The image's digest, once the spec has been completed from it. */
  private static final StepKey<String> DIGEST = new StepKey<>("image", String.class);

  private final ImageStore store;
  private final ImagePulls pulls;
  private final ProcessTrees trees;
  private final Ledger ledger;

  public ImageStep(ImageStore store, ImagePulls pulls, ProcessTrees trees, Ledger ledger) {
    this.store = store;
    this.pulls = pulls;
    this.trees = trees;
    this.ledger = ledger;
  }

  @Override
  public String name() {
    return "image";
  }

  @Override
  public List<String> needs() {
    return List.of();
  }

  @Override
  public boolean appliesTo(Spec spec) {
    return spec.image() != null;
  }

  @Override
  public void apply(Attempt attempt) throws InterruptedException {
    String id = attempt.id();
    Optional<Image> leased = store.leaseOf(id);
    Image image = leased.isPresent() ? leased.get() : lease(attempt);
    // Once only, or the entrypoint would be put in front twice.
    ledger.note(
        id,
        now ->
            now.has(DIGEST)
                ? now
                : now.with(DIGEST, image.digest())
                    .withSpec(ImageDefaults.complete(now.spec(), image.config())));
  }

  @Override
  public void undo(Attempt attempt) throws IOException {

    if (!trees.of(attempt.id()).isEmpty(ProcessTree.Part.JOB)) {
      throw new IOException("the job's processes still run from its layers");
    }
    store.release(attempt.id());
  }

  @Override
  public boolean holds(Attempt attempt) {
    return store.leaseOf(attempt.id()).isPresent();
  }

  @Override
  public List<Leftover> leftovers(Predicate<String> isLive) {
    return store.leases().keySet().stream()
        .filter(id -> !isLive.test(id) && store.leaseOf(id).isPresent())
        .map(id -> new Leftover("the image lease of " + id, () -> store.release(id)))
        .toList();
  }

  /** The store gives up on a registry that stalls, so this only bounds one that trickles. */
  @Override
  public Duration deadline() {
    return Duration.ofHours(12);
  }

  /** Only a job that could not queue comes here without its image. */
  private Image lease(Attempt attempt) throws InterruptedException {
    String id = attempt.id();
    try {
      return pulls.lease(
          id,
          pulls.sourceOf(ledger.job(attempt.jobId())),
          progress -> ledger.note(id, now -> now.with(Attempt.PROGRESS, progress)));
    } finally {
      ledger.note(id, now -> now.with(Attempt.PROGRESS, null));
    }
  }
}
