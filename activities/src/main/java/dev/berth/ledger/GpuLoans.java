package dev.berth.ledger;

import java.util.Optional;

/**
 * A hook runs as root, so no device rule keeps it off a GPU that it was told of. It therefore
 * borrows the container's GPUs, and none of them is returned to the node during a loan. Loans are
 * notes in the container's record, so the ledger's lock orders them with every return.
 */
public final class GpuLoans {
  private static final String PREFIX = "gpu-loan:";
  private static final String IN_USE = "in use";
  private static final String KEPT = "kept for the next undo";

  private GpuLoans() {}

  /** A call of the hook begins. */
  public static void begin(Draft draft, String hook) {
    draft.notes.put(PREFIX + hook, IN_USE);
  }

  /** The call has ended, but the hook needs the GPUs for its next undo, if there is one. */
  public static void keep(Draft draft, String hook) {
    draft.notes.put(PREFIX + hook, KEPT);
  }

  public static void end(Draft draft, String hook) {
    draft.notes.remove(PREFIX + hook);
  }

  /** The calls of an earlier worker are over, and will be repeated. */
  public static void keepAll(Draft draft) {
    draft.notes.replaceAll((key, note) -> key.startsWith(PREFIX) ? KEPT : note);
  }

  /** A hook that has the container's GPUs now. */
  public static Optional<String> borrower(Container container) {
    return container.stepNames().stream()
        .filter(
            step -> {
              String loan = container.notes().get(PREFIX + step);
              return IN_USE.equals(loan) || (KEPT.equals(loan) && !container.step(step).undone());
            })
        .findFirst();
  }
}
