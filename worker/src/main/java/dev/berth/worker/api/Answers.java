package dev.berth.worker.api;

import static dev.berth.model.BerthException.Kind.INVALID;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import dev.berth.ledger.Job;
import dev.berth.ledger.Ledger;
import dev.berth.model.BerthException;
import dev.berth.model.GpuStatus;
import dev.berth.model.LogPage;
import dev.berth.model.LogRequest;
import dev.berth.model.NodeStatus;
import dev.berth.model.QueueEntry;
import dev.berth.model.SpecRules;
import dev.berth.model.State;
import dev.berth.model.Status;
import dev.berth.model.UserUsage;
import dev.berth.process.JobLog;
import dev.berth.process.LogOptions;
import dev.berth.sandbox.Sandboxes;
import dev.berth.worker.access.Policy;
import dev.berth.worker.fleet.Answer;
import dev.berth.worker.fleet.Question;
import dev.berth.worker.fleet.Topic;
import dev.berth.worker.lifecycle.Lookup;
import dev.berth.worker.lifecycle.Statuses;
import dev.berth.worker.report.RecentUse;
import dev.berth.worker.report.Series;
import dev.berth.worker.schedule.Allocator;
import dev.berth.workflow.client.NodeQuestions;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What other nodes and schedulers may ask this node, and its answers. */
public record Answers(
    Ledger ledger,
    Statuses statuses,
    Sandboxes sandboxes,
    Allocator allocator,
    Policy policy,
    String node,
    Supplier<NodeStatus> status,
    Supplier<List<GpuStatus>> gpus,
    RecentUse recentUse) {
  static final Topic<Question, Answer> JOB = Topic.reading("ask", Question.class, Answer.class);
  static final Topic<LogRequest, LogPage> LOG =
      Topic.reading(NodeQuestions.LOG, LogRequest.class, LogPage.class);
  static final Topic<Search, Match[]> FIND = Topic.reading("find", Search.class, Match[].class);
  static final Topic<Listing, Status[]> LIST = Topic.reading("list", Listing.class, Status[].class);
  static final Topic<Question, Series> USE = Topic.reading("use", Question.class, Series.class);
  static final Topic<Question, TaskStates> TASKS =
      Topic.reading("tasks", Question.class, TaskStates.class);
  static final Topic<Gpus, NodeGpu[]> GPUS = Topic.reading("gpus", Gpus.class, NodeGpu[].class);
  static final Topic<Front, QueueEntry[]> QUEUE =
      Topic.reading("queue", Front.class, QueueEntry[].class);
  static final Topic<UsageQuery, UserUsage[]> USAGE =
      Topic.reading("usage", UsageQuery.class, UserUsage[].class);
  static final Topic<Drain, NodeStatus> DRAIN =
      Topic.changing("Drain", Drain.class, NodeStatus.class);
  static final Topic<Nothing, Draining> DRAINING =
      Topic.reading("draining", Nothing.class, Draining.class);

  /**
   * A page of a log may exceed this by one batch. Even in base64, that is well under Temporal's
   * limit for a payload.
   */
  private static final int MOST_LOG_BYTES = 256 << 10;

  /** The {@code user} is the one who asks, and null for root. */
  @JsonIgnoreProperties(ignoreUnknown = true)
  record Search(String text, @Nullable String user) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  record Listing(Selection wanted, @Nullable String user) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  record Nothing() {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  record Front(@Nullable Integer mostWaiting) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  record Gpus(boolean withUse) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  record Draining(NodeStatus status, boolean complete) {}

  public List<Topic.Handler<?, ?>> handlers() {
    return List.of(
        JOB.answeredBy(this::job),
        LOG.answeredBy(this::log),
        FIND.answeredBy(this::find),
        LIST.answeredBy(this::list),
        USE.answeredBy(question -> recentUse.of(jobIn(question))),
        TASKS.answeredBy(question -> TaskStates.of(jobIn(question), ledger)),
        GPUS.answeredBy(wanted -> gpus(wanted).toArray(NodeGpu[]::new)),
        QUEUE.answeredBy(
            front -> allocator.queue(node, front.mostWaiting()).toArray(QueueEntry[]::new)),
        USAGE.answeredBy(query -> query.rows(ledger).toArray(UserUsage[]::new)),
        DRAIN.answeredBy(this::drain),
        DRAINING.answeredBy(_ -> new Draining(status.get(), Drain.isComplete(ledger))));
  }

  OwnJobs jobsOf(int uid) {
    return new OwnJobs(ledger, statuses, uid);
  }

  List<NodeGpu> gpus(Gpus wanted) {
    return gpus.get().stream()
        .map(gpu -> new NodeGpu(node, gpu, wanted.withUse() ? recentUse.ofGpu(gpu.uuid()) : null))
        .toList();
  }

  private Job jobIn(Question question) throws IOException, InterruptedException {
    return new Lookup(ledger).find(policy.uidOfVisitor(question.user()), question.job());
  }

  private Answer job(Question question) throws IOException, InterruptedException {
    Job job = jobIn(question);
    if (question.logsFrom() == null) {
      return new Answer(statuses.inFull(job), new byte[0], false);
    }
    ByteArrayOutputStream frames = new ByteArrayOutputStream();
    LogOptions options = requireNonNullElse(question.logOptions(), LogOptions.WHOLE);
    LogOutput output = LogOutput.framed(frames, options.timestamps());
    JobLog.Cursor given = JobLog.Cursor.parse(question.logsFrom());
    JobLog.Cursor from = given.equals(JobLog.Cursor.START) ? options.start(sandboxes, job) : given;
    if (!from.equals(given)) {
      output.flush(from);
    }
    read(job, from, output, frames);
    return new Answer(statuses.of(job), frames.toByteArray(), frames.size() >= MOST_LOG_BYTES);
  }

  private LogPage log(LogRequest request) throws IOException {
    SpecRules.checkName("id", requireNonNullElse(request.id(), ""));
    Job job = ledger.job(request.id());
    ByteArrayOutputStream page = new ByteArrayOutputStream();
    JobLog.Cursor next =
        read(
            job,
            request.from() == null ? JobLog.Cursor.START : JobLog.Cursor.parse(request.from()),
            LogOutput.plain(page, requireNonNullElse(request.stream(), "")),
            page);
    boolean more = page.size() >= MOST_LOG_BYTES;
    return new LogPage(
        page.toByteArray(), next.toString(), more, !more && job.state() == State.GONE);
  }

  /** Reads until the page, to which the output goes, is full. Returns where to go on. */
  private JobLog.Cursor read(
      Job job, JobLog.Cursor from, LogOutput output, ByteArrayOutputStream page)
      throws IOException {
    try (JobLog log = new JobLog(sandboxes, job, from, null)) {
      while (page.size() < MOST_LOG_BYTES && log.next(job, output)) {
        output.flush(log.cursor());
      }
      return log.cursor();
    }
  }

  private Match[] find(Search search) throws IOException, InterruptedException {
    OwnJobs jobs = jobsOfVisitor(search.user()).orElse(null);
    if (jobs == null) {
      return new Match[0];
    }
    List<Match> matches = new ArrayList<>(jobs.matches(search.text(), node));
    if (matches.stream().allMatch(match -> match.gone() || match.by() == Match.By.PREFIX)) {
      matches.addAll(jobs.spreadArrays(search.text()));
    }
    return matches.toArray(Match[]::new);
  }

  private Status[] list(Listing listing) throws IOException, InterruptedException {
    return jobsOfVisitor(listing.user()).stream()
        .flatMap(jobs -> jobs.list(listing.wanted()).stream())
        .toArray(Status[]::new);
  }

  /** Someone who has no account here has no jobs here. */
  private Optional<OwnJobs> jobsOfVisitor(@Nullable String user)
      throws IOException, InterruptedException {
    try {
      return Optional.of(jobsOf(policy.uidOfVisitor(user)));
    } catch (BerthException e) {
      if (e.kind() != INVALID) {
        throw e;
      }
      return Optional.empty();
    }
  }

  private NodeStatus drain(Drain order) {
    order.applyTo(ledger);
    return status.get();
  }
}
