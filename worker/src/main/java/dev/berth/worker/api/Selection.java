package dev.berth.worker.api;

import static dev.berth.model.BerthException.Kind.INVALID;
import static dev.berth.model.Words.quote;
import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import dev.berth.ledger.Job;
import dev.berth.linux.Identity;
import dev.berth.model.QueueEntry;
import dev.berth.model.State;
import dev.berth.model.Status;
import dev.berth.worker.lifecycle.Statuses;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The jobs that a list is to show. A field that is null selects all.
 *
 * @param all whether those that are gone count too
 * @param array its tasks, in place of jobs and arrays
 * @param name a pattern
 * @param limit only so many in each state: the newest, or the last that went
 */
@JsonIgnoreProperties(ignoreUnknown = true)
record Selection(
    boolean all,
    @Nullable String array,
    @Nullable String name,
    @Nullable String user,
    @Nullable Set<State> states,
    @Nullable Integer limit) {
  private static final int LONGEST_PATTERN = 200;

  static Selection of(Call call) {
    return new Selection(
        call.flag("all"),
        call.query("array").orElse(null),
        call.query("name").orElse(null),
        call.query("user").orElse(null),
        call.query("state")
            .map(list -> Stream.of(list.split(",", -1)).map(Selection::state).collect(toSet()))
            .orElse(null),
        call.count("limit", "jobs"));
  }

  Selection withArray(String id) {
    return new Selection(all, id, name, user, states, limit);
  }

  boolean wantsGone() {
    return all || (states != null && states.contains(State.GONE));
  }

  /** A first filter on the job's record alone, since making its status costs much more. */
  Predicate<Job> maySelect() {
    Predicate<@Nullable String> named = named();
    return job ->
        (job.isArray() || coversState(job.state()))
            && named.test(job.spec().name())
            && coversUser(job.admission().user());
  }

  /** The statuses of those of the jobs that it selects. */
  List<Status> among(List<Job> jobs, Statuses statuses) {
    return statuses.of(jobs.stream().filter(maySelect()).toList()).stream()
        // The state is the one that users see, which for an array is that of its tasks.
        .filter(job -> coversState(job.state()))
        .toList();
  }

  int most() {
    return requireNonNullElse(limit, Integer.MAX_VALUE);
  }

  /** Applies the limit to what several nodes gave. Oldest first. */
  List<Status> cut(List<Status> jobs) {
    Comparator<Status> latest = comparing(job -> requireNonNullElse(job.goneAt(), job.createdAt()));
    return jobs.stream().collect(groupingBy(Status::state)).values().stream()
        .flatMap(part -> part.stream().sorted(latest.reversed()).limit(most()))
        .sorted(comparing(Status::createdAt))
        .toList();
  }

  /** The same, for jobs that no node has yet. */
  List<QueueEntry> among(List<QueueEntry> waiting) {
    Predicate<@Nullable String> named = named();
    return waiting.stream()
        .filter(job -> named.test(job.name()) && coversState(job.state()))
        .filter(job -> array == null || array.equals(job.id()) || job.id().startsWith(array + "_"))
        .filter(job -> user == null || user.equals(job.user()))
        .toList();
  }

  Predicate<@Nullable String> named() {
    Pattern pattern = name == null ? null : glob(name);
    return text -> pattern == null || (text != null && pattern.matcher(text).matches());
  }

  private boolean coversUser(Identity runsAs) {
    return user == null
        || user.equals(runsAs.name())
        || user.equals(Integer.toUnsignedString(runsAs.uid()));
  }

  private boolean coversState(State state) {
    return states == null || states.contains(state);
  }

  private static State state(String text) {
    return Stream.of(State.values())
        .filter(state -> state.toString().equalsIgnoreCase(text.strip()))
        .findAny()
        .orElseThrow(() ->
            INVALID.because(
                "the state " + quote(text) + " is not one of " + List.of(State.values())));
  }

  /**
   * {@code *} and {@code ?}, as in a shell. Atomic groups prevent backtracking, so no pattern is
   * slow.
   */
  private static Pattern glob(String text) {
    if (text.length() > LONGEST_PATTERN) {
      throw INVALID.because("a pattern may have up to " + LONGEST_PATTERN + " characters");
    }
    List<String> parts =
        Stream.of(text.split("\\*", -1))
            .map(part -> Stream.of(part.split("\\?", -1)).map(Pattern::quote).collect(joining(".")))
            .toList();
    StringBuilder expression = new StringBuilder(parts.getFirst());
    for (int i = 1; i < parts.size(); i++) {
      expression.append(i < parts.size() - 1 ? "(?>.*?" + parts.get(i) + ")" : ".*" + parts.get(i));
    }
    return Pattern.compile(expression.toString());
  }
}
