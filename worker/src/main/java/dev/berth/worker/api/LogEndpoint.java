package dev.berth.worker.api;

import dev.berth.ledger.Attempt;
import dev.berth.ledger.Job;
import dev.berth.ledger.Ledger;
import dev.berth.model.State;
import dev.berth.process.JobLog;
import dev.berth.process.LogKeeper;
import dev.berth.sandbox.Sandboxes;
import dev.berth.worker.lifecycle.Lookup;
import dev.berth.worker.lifecycle.Statuses;
import java.io.IOException;
import java.time.Duration;

/** {@code /v1/containers/ID/logs}: plain output, or frames that keep the streams apart. */
public record LogEndpoint(Ledger ledger, Statuses statuses, Sandboxes sandboxes, LogKeeper keeper) {
  private static final Duration POLL = Duration.ofMillis(20);

  public void addTo(Routes routes) {
    routes.add("GET", "/v1/containers/*/logs", this::serve);
  }

  private void serve(Call call) throws IOException, InterruptedException {
    Job job = new Lookup(ledger).find(call.peer(), call.subject());
    boolean follow = call.flag("follow");
    JobLog.Cursor from = call.logCursor();
    if (from.equals(JobLog.Cursor.START)) {
      from = call.logOptions().start(sandboxes, job);
    }
    LogOutput output = LogOutput.to(call, call.flag("timestamps"));
    try (JobLog log = new JobLog(sandboxes, job, from, call.flag("attach") ? keeper : null)) {
      boolean warned = false;
      for (State reported = null; ; job = ledger.job(job.id())) {
        while (log.next(job, output)) {
          output.flush(log.cursor());
        }
        boolean isWarned =
            job.active().filter(attempt -> attempt.has(Attempt.IDLE_STOP)).isPresent();
        if (job.state() != reported || isWarned != warned) {
          reported = job.state();
          warned = isWarned;
          output.status(statuses.of(job));
          output.flush(log.cursor());
        }
        if (!follow || reported == State.GONE) {
          output.end(statuses.of(job));
          log.finished();
          return;
        }
        State last = reported;
        ledger.awaitJob(
            job.id(),
            now -> now.state() != last,
            last == State.QUEUED ? Duration.ofSeconds(1) : POLL);
        call.checkStillThere();
      }
    }
  }
}
