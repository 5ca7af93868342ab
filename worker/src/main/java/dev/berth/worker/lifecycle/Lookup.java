package dev.berth.worker.lifecycle;

import static dev.berth.model.BerthException.Kind.CONFLICT;
import static dev.berth.model.BerthException.Kind.FORBIDDEN;
import static dev.berth.model.BerthException.Kind.INVALID;
import static dev.berth.model.BerthException.Kind.NOT_FOUND;
import static dev.berth.model.Words.quote;
import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.joining;

import dev.berth.ledger.Attempt;
import dev.berth.ledger.AttemptIds;
import dev.berth.ledger.Job;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.LedgerFile;
import dev.berth.model.State;
import dev.berth.model.Sweep;
import dev.berth.worker.access.Peer;
import dev.berth.worker.access.Policy;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds the jobs that a caller means and may see. */
public final class Lookup {
  private static final int MOST_UNBEGUN = 1000;

  private final Ledger ledger;

  public Lookup(Ledger ledger) {
    this.ledger = ledger;
  }

  /** Oldest first. */
  public List<Job> list(int caller, boolean goneToo) {
    Map<String, Job> byId = new HashMap<>();
    live(caller).forEach(job -> byId.put(job.id(), job));
    if (goneToo) {
      gone(caller, null, null).forEach(job -> byId.put(job.id(), job));
    }
    return byId.values().stream().sorted(comparing((Job job) -> job.admission().at())).toList();
  }

  /** An array's tasks by index, with the first of those that have not begun. */
  public List<Job> tasksOf(Job array, boolean goneToo) {
    if (!array.isArray()) {
      throw INVALID.because(array.id() + " is not an array");
    }
    Map<Integer, Job> byIndex = new TreeMap<>();
    Stream.of(
            ledger.arrays().unbegunTasks(array, MOST_UNBEGUN),
            ledger.arrays().openTasks(array).stream(),
            goneToo ? gone(0, null, array.id() + "_") : Stream.<Job>of())
        .flatMap(tasks -> tasks)
        .filter(job -> goneToo || job.state() != State.GONE)
        .forEach(job ->
            Optional.ofNullable(job.terms().task())
                .filter(task -> task.array().equals(array.id()))
                .ifPresent(task -> byIndex.put(task.index(), job)));
    return List.copyOf(byIndex.values());
  }

  /** By id; else by name, of a live job or of the last one gone; else by the start of an id. */
  public Job find(Peer caller, String text) {
    return find(caller.uid(), text);
  }

  public Job find(int caller, String text) {
    List<Job> matches = matches(caller, text);
    if (matches.size() > 1) {
      throw INVALID.because(
          quote(text)
              + " could be any of "
              + matches.stream().limit(5).map(Job::id).collect(joining(", ")));
    }
    return matches.stream()
        .findFirst()
        .orElseThrow(() -> NOT_FOUND.because("no such container: " + quote(text)));
  }

  /** The jobs that {@link #find} chooses among, which are all equally good. */
  public List<Job> matches(int caller, String text) {
    Optional<Job> exact =
        ledger
            .findJob(AttemptIds.jobOf(text))
            .filter(job -> job.id().equals(text) || job.attempt(text).isPresent());
    if (exact.isPresent() && Policy.owns(caller, exact.get())) {
      return List.of(exact.get());
    }
    List<Job> matches = live(caller).filter(job -> text.equals(job.ownName())).toList();
    if (matches.isEmpty()) {
      matches = gone(caller, text, null).limit(1).toList();
    }
    if (matches.isEmpty() && exact.isPresent()) {
      throw FORBIDDEN.because(quote(text) + " is another user's job");
    }
    if (matches.isEmpty()) {
      matches =
          Stream.concat(
                  live(caller).filter(job -> job.id().startsWith(text)), gone(caller, null, text))
              .filter(job -> !job.isTask())
              .toList();
    }
    return matches;
  }

  private Stream<Job> live(int caller) {
    return ledger.jobs().stream().filter(job -> Policy.owns(caller, job));
  }

  private Stream<Job> gone(int caller, @Nullable String name, @Nullable String idPrefix) {
    return ledger.past().select(new LedgerFile.Filter(caller == 0 ? null : caller, name, idPrefix));
  }

  public static Attempt requireRunning(Job job) {
    if (job.isArray()) {
      throw INVALID.because(
          job.id()
              + " is an array; name one of its tasks, as in "
              + job.id()
              + "_"
              + Sweep.indices(job.spec()).nextSetBit(0));
    } else if (job.state() != State.RUNNING) {
      throw CONFLICT.because(job.id() + " is " + job.state() + ", not running");
    }
    return job.active().orElseThrow();
  }
}
