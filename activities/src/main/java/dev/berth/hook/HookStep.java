package dev.berth.hook;

import static java.util.Objects.requireNonNullElse;

import dev.berth.ledger.Attempt;
import dev.berth.ledger.GpuLoans;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.Role;
import dev.berth.linux.Identity;
import dev.berth.linux.Poll;
import dev.berth.model.Span;
import dev.berth.step.ProcessTree;
import dev.berth.step.ProcessTree.Part;
import dev.berth.step.ProcessTrees;
import dev.berth.step.Step;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs a site's hook as root, in the container's cgroup tree. Its output is never the job's. */
public final class HookStep implements Step {
  private static final Logger log = LoggerFactory.getLogger(HookStep.class);
  private static final Span DEFAULT_DEADLINE = Span.seconds(30);
  private static final int DEFAULT_ATTEMPTS = 3;
  private static final Duration DYING = Duration.ofMillis(250);

  private final Hook hook;
  private final ProcessTrees trees;
  private final Ledger ledger;
  private final HookRecords records;

  public HookStep(Hook hook, ProcessTrees trees, Ledger ledger) {
    this.hook = hook;
    this.trees = trees;
    this.ledger = ledger;
    records = new HookRecords(ledger.directory());
  }

  @Override
  public String name() {
    return hook.name();
  }

  /** It runs in the cgroups, and its undo must have a say before the GPUs are free. */
  @Override
  public List<String> needs() {
    return Stream.concat(
            Stream.of("cgroup", "gpu"),
            requireNonNullElse(hook.needs(), List.<String>of()).stream())
        .toList();
  }

  @Override
  public boolean serves(Role role) {
    return true;
  }

  @Override
  public void apply(Attempt attempt) throws IOException, InterruptedException {
    records.write(ledger.job(attempt.jobId()), name());
    List<String> gpus = borrowGpus(attempt);
    try {
      run(hook.apply(), attempt, gpus);
    } finally {
      // A destroy that cut this call short may be past the hook already, and its undo needs them.
      ledger.note(attempt.id(), now -> GpuLoans.keep(now, name()));
    }
    ledger.note(attempt.id(), now -> GpuLoans.end(now, name()));
  }

  @Override
  public void undo(Attempt attempt) throws IOException, InterruptedException {
    // The job's record was lost, so it is not known whether this hook was ever applied.
    if (!attempt.allocation().wasGranted()) {
      return;
    }
    List<String> gpus = borrowGpus(attempt);
    try {
      records.write(ledger.job(attempt.jobId()), name());
    } catch (IOException e) {
      // A full disk must not keep the hook from cleaning up.
      log.warn("cannot copy the record of {}: {}", attempt.id(), e.toString());
    }
    if (hook.drainOnFailure() && hook.undo() != null) {
      undoDrained(attempt, gpus);
      return;
    }
    try {
      run(hook.undo(), attempt, gpus);
    } finally {
      ledger.note(attempt.id(), now -> GpuLoans.end(now, name()));
    }
  }

  /** A call that the last worker began would otherwise run on, beside the one that follows it. */
  @Override
  public void recover(Attempt attempt) throws IOException, InterruptedException {
    ProcessTree tree = trees.of(attempt.id());
    if (attempt.allocation().wasGranted() && !tree.isEmpty(Part.HELPERS)) {
      tree.kill(Part.HELPERS);
      Poll.until(DYING, () -> tree.isEmpty(Part.HELPERS));
    }
  }

  @Override
  public boolean holds(Attempt attempt) {
    return false;
  }

  @Override
  public Duration deadline() {
    return requireNonNullElse(hook.deadline(), DEFAULT_DEADLINE).duration();
  }

  @Override
  public int undoAttempts() {
    return requireNonNullElse(hook.attempts(), DEFAULT_ATTEMPTS);
  }

  /** The GPUs are drained first, so that neither a hang nor a crash frees a bad one. */
  private void undoDrained(Attempt attempt, List<String> gpus)
      throws IOException, InterruptedException {
    String reason = "the undo of hook " + name() + " has not succeeded for " + attempt.id();
    try {
      gpus.forEach(uuid -> ledger.drains().addReason(uuid, reason));
      run(hook.undo(), attempt, gpus);
    } finally {
      // No other job could have them anyway, and a retry has to check them.
      ledger.note(attempt.id(), now -> GpuLoans.keep(now, name()));
    }
    gpus.forEach(uuid -> ledger.drains().removeReason(uuid, reason));
    ledger.note(attempt.id(), now -> GpuLoans.end(now, name()));
  }

  /** The GPUs that the container still has. They stay its own until the loan ends. */
  private List<String> borrowGpus(Attempt attempt) {
    return ledger.note(attempt.id(), now -> GpuLoans.begin(now, name())).heldGpus();
  }

  private void run(@Nullable String executable, Attempt attempt, List<String> gpus)
      throws IOException, InterruptedException {
    if (executable == null) {
      return;
    }
    Identity user = attempt.admission().user();
    Map<String, String> variables = new HashMap<>();
    variables.put("BERTH_CONTAINER_ID", attempt.id());
    variables.put("BERTH_JOB_USER", user.name());
    variables.put("BERTH_JOB_UID", Integer.toUnsignedString(user.uid()));
    variables.put("BERTH_GPU_UUIDS", String.join(",", gpus));
    if (attempt.outcome() != null) {
      variables.put("BERTH_OUTCOME", attempt.outcome().reason().toString());
    }
    trees.of(attempt.id()).runHelper(List.of(executable), variables).outputOrFail("hook " + name());
  }
}
