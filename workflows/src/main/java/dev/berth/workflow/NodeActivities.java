package dev.berth.workflow;

import com.fasterxml.jackson.annotation.JsonAlias;
import com.fasterxml.jackson.annotation.JsonInclude;
import dev.berth.model.DestroyRequest;
import dev.berth.model.Outcome;
import dev.berth.model.Spec;
import dev.berth.model.Status;
import dev.berth.model.StepStatus;
import io.temporal.activity.ActivityInterface;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the workflows ask of a node. Every method can be repeated, takes a container's id and never
 * a path or a command, and returns within a second or two, whatever hangs on the machine.
 */
@ActivityInterface
public interface NodeActivities {
  /**
   * An attempt's id and its steps in launch order. With no steps, there is nothing to do.
   *
   * @param undos the steps to undo, if they are not the same
   */
  record Plan(
      String id,
      List<String> steps,
      @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable List<String> undos) {
    /** For a request whose token is not that of the job which has its id. */
    public static final Plan OF_ANOTHER_JOB = new Plan("", List.of());

    public Plan(String id, List<String> steps) {
      this(id, steps, null);
    }
  }

  /** What came of a call to a step. */
  record StepResult(Verdict verdict, @Nullable String error) {}

  /** What the saga does next. */
  enum Verdict {
    DONE,
    /** The call goes on; {@link #awaitStep} has its result. */
    RUNNING,
    FAILED,
    /** There is no attempt to launch: a destroy came first, or the job has to wait. */
    @JsonAlias("QUEUED") // In histories from before there were attempts.
    FENCED
  }

  /**
   * How far a kill has come.
   *
   * @param millisLeft of the grace period, or after it of the kill timeout
   * @param rounds how often SIGKILL has been sent
   */
  record KillProgress(boolean empty, boolean inGrace, long millisLeft, int rounds) {}

  /** Submits the job, unless the node has it, and makes the calling workflow its one launcher. */
  Plan admit(Spec spec);

  /** The calling workflow is done. The node takes over whatever waits or is left. */
  Status conclude(String id);

  /** Marks the container, so that no launch step can have an effect from now on. */
  Plan fence(DestroyRequest request, Outcome outcome);

  /** Sends the stop signal, or SIGKILL once the grace period is over. */
  KillProgress kill(String id);

  /** Sends SIGKILL, and fails while anything of the job lives. */
  void killUntilEmpty(String id);

  StepResult runStep(String id, String step, StepStatus.Phase phase);

  /** Fails while the call goes on, until the step's own deadline. */
  StepResult awaitStep(String id, String step, StepStatus.Phase phase);

  /** Fails until the step is undone. */
  void retryUndo(String id, String step);

  /** Records the container as gone if nothing remains, and as stuck if that is overdue. */
  Status finish(String id);
}
