package dev.berth.worker.api;

import static dev.berth.model.BerthException.Kind.INVALID;
import static dev.berth.model.BerthException.Kind.NOT_FOUND;
import static dev.berth.model.BerthException.Kind.UNAVAILABLE;
import static dev.berth.model.Words.quote;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.berth.model.BerthException;
import dev.berth.model.Location;
import dev.berth.model.QueueEntry;
import dev.berth.model.RunStatus;
import dev.berth.model.Status;
import dev.berth.model.Survey;
import dev.berth.model.TaskId;
import dev.berth.worker.access.Peer;
import dev.berth.worker.fleet.JobIds;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds the job that a caller means, wherever in the cluster it is. */
record Finder(Answers own, Surveys surveys, JobIds ids) {
  private static final int MOST_NAMED = 5;

  /**
   * Asks no other node if a job here matches and is not gone, or has exactly that id. A match that
   * is gone is not enough, since a later job on another node may have the same name.
   */
  Location find(Peer caller, String text) throws IOException, InterruptedException {
    List<BerthException> refusals = new ArrayList<>();
    List<Match> here = new ArrayList<>();
    try {
      here.addAll(own.jobsOf(caller.uid()).matches(text, own.node()));
    } catch (BerthException anotherUsers) {
      refusals.add(anotherUsers);
    }
    boolean alone = surveys.directory().isAlone();
    if (here.stream().anyMatch(match -> alone || !match.gone() || match.by() == Match.By.ID)) {
      return locate(caller, only(text, here), List.of());
    }
    try {
      if (surveys.temporal().isReachable()) {
        if (ids.status(text, nameOf(caller)).ending() == null) {
          return locate(caller, ofRun(text, Match.By.ID, Instant.EPOCH), List.of());
        }
        // A job that was started on another node may have the same id, and run.
        here.add(new Match(text, null, text, Match.By.ID, /* gone= */ true, Instant.now()));
      }
    } catch (BerthException e) {
      refusals.add(e);
    }
    return search(caller, text, here, refusals);
  }

  /** The jobs in the cluster's queue that are the caller's to see in full. */
  List<QueueEntry> waitingOf(Peer caller, Surveys.Gathering<?> gathering)
      throws IOException, InterruptedException {
    List<QueueEntry> all = gathering.waiting();
    String user = all.isEmpty() ? null : nameOf(caller);
    return all.stream().filter(job -> user == null || user.equals(job.user())).toList();
  }

  /**
   * The queue does not say which jobs are tasks, and any job may have an id like {@code sweep_7}.
   * So this checks whether {@code sweep} is an open array.
   */
  List<Status> statusesOf(List<QueueEntry> waiting) {
    Map<String, Boolean> arrays = new HashMap<>();
    return waiting.stream()
        .map(job ->
            job.asStatus(
                TaskId.parse(job.id())
                    .map(TaskId::array)
                    .filter(array -> arrays.computeIfAbsent(array, this::isOpenArray))
                    .orElse(null)))
        .toList();
  }

  private boolean isOpenArray(String id) {
    try {
      return ids.status(id, null).hasOpenTasks();
    } catch (BerthException noSuchRun) {
      return false;
    }
  }

  @Nullable String nameOf(Peer caller) throws IOException, InterruptedException {
    return own.policy().nameForOtherNodes(caller);
  }

  private Location search(Peer caller, String text, List<Match> here, List<BerthException> refusals)
      throws IOException, InterruptedException {
    Surveys.Gathering<Match> all = surveys.begin();
    all.add(here)
        .add(
            surveys.directory().isAlone() ? List.of() : own.jobsOf(caller.uid()).spreadArrays(text))
        .ask(Surveys::mayHaveJobs, Answers.FIND, new Answers.Search(text, nameOf(caller)));
    List<QueueEntry> waiting =
        waitingOf(caller, all).stream()
            .filter(job -> text.equals(job.name()) || job.id().startsWith(text))
            .toList();
    for (Status job : statusesOf(waiting)) {
      String id = requireNonNullElse(job.taskOf(), job.id());
      if (text.equals(job.name()) || id.startsWith(text)) {
        all.add(List.of(ofRun(id, Match.By.of(text, id, job.name()), job.createdAt())));
      }
    }
    List<Survey.Missing> missing = all.survey().missing();
    if (!all.items().isEmpty()) {
      return locate(caller, only(text, all.items()), missing);
    } else if (!missing.isEmpty()) {
      throw UNAVAILABLE.because(
          "cannot tell where "
              + quote(text)
              + " is: "
              + missing.stream()
                  .limit(MOST_NAMED)
                  .map(Survey.Missing::message)
                  .collect(joining("; ")));
    }
    throw Stream.concat(refusals.stream(), all.refusals().stream())
        .filter(refusal -> refusal.kind() != NOT_FOUND)
        .findFirst()
        .orElseGet(() -> NOT_FOUND.because("no such container: " + quote(text)));
  }

  private Match only(String text, List<Match> matches) {
    List<Match> best = Match.best(matches);
    if (best.size() > 1) {
      boolean allHere = best.stream().allMatch(match -> own.node().equals(match.node()));
      throw INVALID.because(
          quote(text)
              + " could be any of "
              + best.stream()
                  .limit(MOST_NAMED)
                  .map(allHere ? Match::id : Match::describe)
                  .collect(joining(", "))
              + (best.stream().map(Match::id).distinct().count() < best.size()
                  ? "; choose with --node"
                  : ""));
    }
    return best.getFirst();
  }

  private Location locate(Peer caller, Match match, List<Survey.Missing> missing)
      throws IOException, InterruptedException {
    boolean here = own.node().equals(match.node());
    Location container = new Location(match.id(), match.node(), here, null, null, missing);
    if (match.run() == null || (here && !match.gone() && match.id().equals(match.run()))) {
      return container;
    }
    RunStatus run;
    try {
      surveys.requireTemporal();
      run = ids.status(match.run(), nameOf(caller));
    } catch (BerthException e) {
      if (match.node() == null) {
        throw e;
      }
      // Ask the job's node instead, which may keep its record for longer than Temporal does.
      return container;
    }
    boolean isMember =
        match.node() != null
            && run.members().contains(new RunStatus.Member(match.node(), match.id()));
    if (!isMember) {
      return new Location(run.id(), null, false, run.id(), waiting(run), missing);
    }
    boolean staysThere = run.members().size() == 1 && (here || run.ending() != null);
    return staysThere
        ? container
        : new Location(match.id(), match.node(), here, run.id(), null, missing);
  }

  private @Nullable Status waiting(RunStatus run) {
    if (!run.members().isEmpty() || run.ending() != null) {
      return null;
    }
    List<QueueEntry> entry =
        surveys.begin().waiting().stream().filter(job -> job.id().equals(run.id())).toList();
    return entry.isEmpty() ? null : statusesOf(entry).getFirst();
  }

  private static Match ofRun(String id, Match.By by, Instant createdAt) {
    return new Match(id, null, id, by, false, createdAt);
  }
}
