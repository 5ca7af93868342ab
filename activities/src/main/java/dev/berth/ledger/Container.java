package dev.berth.ledger;

import static dev.berth.model.Words.quote;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonInclude;
import dev.berth.model.Outcome;
import dev.berth.model.Spec;
import dev.berth.model.State;
import dev.berth.model.StepStatus;
import dev.berth.model.Survivor;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * All that the ledger knows of one container. Its JSON is the stored format.
 *
 * @param steps in launch order, fixed at admission so that new wiring cannot change them
 * @param queueTurn its place in the queue, while it waits
 * @param warmth a member's
 * @param claim a claim's
 * @param edits by step
 * @param notes what a step recorded for its undo or for a later step, by step
 * @param initPid the container's process 1, on the host
 * @param commandPid the job's own first process, on the host
 * @param startedAt set just before the command is started, so that it never starts twice
 */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record Container(
    Admission admission,
    List<StepStatus> steps,
    @Nullable Launcher launcher,
    @Nullable Long queueTurn,
    @Nullable Grant grant,
    @Nullable Warmth warmth,
    @Nullable Claim claim,
    Map<String, Edits> edits,
    Map<String, String> notes,
    @Nullable Integer initPid,
    @Nullable Integer commandPid,
    @Nullable Instant startedAt,
    @Nullable Fence fence,
    @Nullable Outcome outcome,
    Counters counters,
    @Nullable GpuUse gpuUse,
    List<Survivor> survivors,
    @Nullable Instant goneAt) {

  /** The note in which a slow step says what it is doing, as in "pulls ubuntu: 40%". */
  public static final String PROGRESS = "progress";

  public static Container admitted(
      Admission admission, List<String> steps, @Nullable Launcher launcher) {
    return new Container(
        admission,
        steps.stream().map(StepStatus::pending).toList(),
        launcher,
        null,
        null,
        null,
        null,
        Map.of(),
        Map.of(),
        null,
        null,
        null,
        null,
        null,
        Counters.NONE,
        null,
        List.of(),
        null);
  }

  public String id() {
    return admission.id();
  }

  public Spec spec() {
    return admission.spec();
  }

  /**
   * The uid that may read, enter and stop it, beside root. A job that root starts for a user is
   * that user's, but a shared pool's member serves everyone and stays root's.
   */
  public int owner() {
    return admission.owner() == 0 && !isShared() ? admission.user().uid() : admission.owner();
  }

  public Role role() {
    return warmth != null ? Role.MEMBER : claim != null ? Role.CLAIM : Role.JOB;
  }

  /** Whether it is a member that any user may claim. */
  @JsonIgnore
  public boolean isShared() {
    return warmth != null && warmth.membership().shared();
  }

  public State state() {
    if (goneAt != null) {
      return State.GONE;
    } else if (fence != null) {
      return fence.stuck() ? State.STUCK : State.STOPPING;
    } else if (queueTurn != null) {
      return State.QUEUED;
    }
    return startedAt != null && steps.get(steps.size() - 1).applied()
        ? State.RUNNING
        : State.LAUNCHING;
  }

  /** Whether a destroy has come as far as its caller waits for. */
  public boolean goneOrStuck() {
    return state() == State.GONE || state() == State.STUCK;
  }

  public List<String> stepNames() {
    return steps.stream().map(StepStatus::name).toList();
  }

  public StepStatus step(String name) {
    return steps.stream()
        .filter(step -> step.name().equals(name))
        .findFirst()
        .orElseThrow(() -> new NoSuchElementException(id() + " has no step " + quote(name)));
  }

  /** The edits of all steps, in their order. */
  public Edits allEdits() {
    return stepNames().stream()
        .map(edits::get)
        .filter(Objects::nonNull)
        .reduce(Edits.of(List.of()), Edits::and);
  }

  public List<String> heldGpus() {
    return grant == null ? List.of() : grant.heldGpus();
  }

  /** Those that it holds, after those that a claim shares with its member. */
  public List<String> usableGpus() {
    return Stream.concat(sharedGpus().stream(), heldGpus().stream()).toList();
  }

  public List<String> sharedGpus() {
    return claim == null ? List.of() : claim.gpus();
  }

  public double gpuSeconds(Instant now) {
    if (grant == null) {
      return 0;
    }
    Duration shared =
        Duration.between(grant.at(), requireNonNullElse(goneAt, now))
            .multipliedBy(sharedGpus().size());
    return grant.gpuSeconds(now) + shared.toMillis() / 1000.0;
  }

  public Container with(Consumer<Draft> change) {
    Draft draft = new Draft(this);
    change.accept(draft);
    return draft.finish();
  }
}
