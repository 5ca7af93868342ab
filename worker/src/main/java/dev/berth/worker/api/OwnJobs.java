package dev.berth.worker.api;

import static java.util.Comparator.comparingLong;
import static java.util.Objects.requireNonNull;

import dev.berth.ledger.Job;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.LedgerFile;
import dev.berth.model.State;
import dev.berth.model.Status;
import dev.berth.model.TaskId;
import dev.berth.worker.access.Policy;
import dev.berth.worker.lifecycle.Lookup;
import dev.berth.worker.lifecycle.Statuses;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** This node's jobs, as one user may see them. Callers here and on other nodes get the same. */
record OwnJobs(Ledger ledger, Statuses statuses, int uid) {
  private static final int MOST_MATCHES = 5;

  /** The ledger has no index of tasks by name, so only so many of the last jobs are looked at. */
  private static final int MOST_SEARCHED = 1000;

  /**
   * An array is listed as one job. Its tasks are listed only if they are asked for, are stuck, or
   * belong to an array that is spread over the cluster.
   */
  List<Status> list(Selection wanted) {
    Lookup lookup = new Lookup(ledger);
    boolean goneToo = wanted.wantsGone();
    String array = wanted.array();
    if (array == null) {

      Map<String, Job> byId = new HashMap<>();
      Stream.concat(newestLive(wanted), goneToo ? lastGone(wanted) : Stream.empty())
          .forEach(job -> byId.put(job.id(), job));
      return wanted.cut(wanted.among(List.copyOf(byId.values()), statuses));
    }
    List<Job> spread =
        spreadTasks(goneToo ? gone(array + "_") : Stream.empty())
            .filter(task -> arrayOf(task).equals(array))
            .toList();
    List<Status> tasks =
        wanted.among(
            spread.isEmpty() ? lookup.tasksOf(lookup.find(uid, array), goneToo) : spread, statuses);
    return wanted.limit() == null ? tasks : wanted.cut(tasks);
  }

  /**
   * Up to the limit in each state. Every array is kept, since its state is known only once its
   * status is made.
   */
  private Stream<Job> newestLive(Selection wanted) {
    Map<State, Integer> counts = new EnumMap<>(State.class);
    return ledger.jobs().stream()
        .filter(job -> Policy.owns(uid, job) && (!job.isTask() || job.state() == State.STUCK))
        .filter(wanted.maySelect())
        .sorted(comparingLong(Job::serial).reversed())
        .filter(
            job -> job.isArray() || counts.merge(job.state(), 1, Integer::sum) <= wanted.most());
  }

  /** With a limit, the records of tasks and of jobs with other names are not read. */
  private Stream<Job> lastGone(Selection wanted) {
    if (wanted.limit() == null) {
      // Nearly all the time goes into parsing the records.
      return gone(null).parallel().filter(job -> !job.isTask()).toList().stream();
    }
    Map<String, Boolean> arrays = new HashMap<>();
    Predicate<TaskId> hasArray =
        task ->
            arrays.computeIfAbsent(
                task.array(), id -> ledger.findJob(id).filter(Job::isArray).isPresent());
    Predicate<@Nullable String> named = wanted.named();
    return ledger
        .past()
        .labels(uid == 0 ? null : uid)
        .filter(label ->
            named.test(label.name()) && TaskId.parse(label.id()).filter(hasArray).isEmpty())
        .flatMap(label -> ledger.findJob(label.id()).stream())
        .filter(job -> Policy.owns(uid, job) && !job.isTask())
        .filter(wanted.maySelect())
        .limit(wanted.most());
  }

  /** The best few of the jobs that an id, a name or the start of an id could mean. */
  List<Match> matches(String text, String node) {
    List<Match> all =
        new Lookup(ledger).matches(uid, text).stream().map(job -> match(job, text, node)).toList();
    return Match.best(all).stream().limit(MOST_MATCHES).toList();
  }

  /** The arrays of this name that are spread over the cluster, and have had a task here. */
  List<Match> spreadArrays(String name) {
    return Match.best(
        spreadTasks(lastTaskOfEachArray())
            .filter(task -> name.equals(task.spec().name()))
            .map(task -> ofArray(task, name))
            .toList());
  }

  /** A task has no name of its own, so its record has to be read for its array's. */
  private Stream<Job> lastTaskOfEachArray() {
    Set<String> arrays = new HashSet<>();
    return ledger
        .past()
        .labels(uid == 0 ? null : uid)
        .limit(MOST_SEARCHED)
        .filter(label -> label.name() == null)
        .filter(
            label -> TaskId.parse(label.id()).filter(task -> arrays.add(task.array())).isPresent())
        .flatMap(label -> ledger.findJob(label.id()).stream());
  }

  private static Match ofArray(Job task, String text) {
    String id = arrayOf(task);
    return new Match(
        id,
        null,
        id,
        Match.By.of(text, id, task.spec().name()),
        task.state() == State.GONE,
        task.admission().at());
  }

  private static Match match(Job job, String text, String node) {
    if (isSpread(job) && arrayOf(job).startsWith(text)) {
      return ofArray(job, text);
    }
    // A gang's member is ID-RANK-SUFFIX.
    String run = job.terms().hold() == null ? job.id() : job.id().replaceFirst("-\\d+-[^-]+$", "");
    Match.By by =
        job.attempt(text).isPresent() ? Match.By.ID : Match.By.of(text, job.id(), job.ownName());
    boolean namesMember = !run.equals(job.id()) && by != Match.By.NAME && !run.startsWith(text);
    return new Match(
        job.id(),
        node,
        isFromCluster(job) && !namesMember ? run : null,
        by,
        job.state() == State.GONE,
        job.admission().at());
  }

  private Stream<Job> spreadTasks(Stream<Job> gone) {
    Map<String, Job> byId = new HashMap<>();
    Stream.concat(new Lookup(ledger).list(uid, false).stream(), gone)
        .filter(OwnJobs::isSpread)
        .forEach(task -> byId.put(task.id(), task));
    return byId.values().stream();
  }

  /** The latest first. */
  private Stream<Job> gone(@Nullable String idPrefix) {
    return ledger.past().select(new LedgerFile.Filter(uid == 0 ? null : uid, null, idPrefix));
  }

  private static boolean isSpread(Job job) {
    return !job.isTask() && job.terms().anyTask() != null;
  }

  private static boolean isFromCluster(Job job) {
    return job.callers().token() != null && !job.callers().predatesTokens();
  }

  private static String arrayOf(Job task) {
    return requireNonNull(task.terms().anyTask()).array();
  }
}
