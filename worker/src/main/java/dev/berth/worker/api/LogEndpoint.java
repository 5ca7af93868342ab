package dev.berth.worker.api;

import dev.berth.ledger.Changes;
import dev.berth.ledger.Container;
import dev.berth.ledger.Ledger;
import dev.berth.model.State;
import dev.berth.process.LogKeeper;
import dev.berth.process.LogReader;
import dev.berth.sandbox.Sandboxes;
import dev.berth.worker.lifecycle.Statuses;
import java.io.IOException;
import java.time.Duration;

/** {@code /v1/containers/ID/logs}: plain output, or frames that keep the streams apart. */
public final class LogEndpoint {
  private static final Duration POLL = Duration.ofMillis(20);

  private final Ledger ledger;
  private final Lookup lookup;
  private final Changes changes;
  private final Statuses statuses;
  private final Sandboxes sandboxes;
  private final LogKeeper keeper;

  public LogEndpoint(
      Ledger ledger,
      Lookup lookup,
      Changes changes,
      Statuses statuses,
      Sandboxes sandboxes,
      LogKeeper keeper) {
    this.keeper = keeper;
    this.ledger = ledger;
    this.lookup = lookup;
    this.changes = changes;
    this.statuses = statuses;
    this.sandboxes = sandboxes;
  }

  public void addTo(Routes routes) {
    routes.add("GET", "/v1/containers/*/logs", this::serve);
  }

  private void serve(Call call) throws IOException, InterruptedException {
    String id = lookup.find(call.peer(), call.subject()).id();
    boolean follow = call.flag("follow");
    LogReader.Cursor from =
        call.query("from").map(LogReader.Cursor::parse).orElse(LogReader.Cursor.START);
    LogOutput output = LogOutput.to(call);
    try (LogReader reader = new LogReader(sandboxes.logs(id), from);
        LogKeeper.Reader attached =
            call.flag("attach") ? keeper.read(ledger.get(id), from) : null) {
      State reported = null;
      while (true) {
        // The state is read first: all output is in the files by the time that it says "gone".
        Container container = ledger.get(id);
        while (reader.next(output)) {
          output.flush(reader.cursor());
          if (attached != null) {
            attached.sent(reader.cursor());
          }
        }
        if (container.state() != reported) {
          reported = container.state();
          output.status(statuses.of(container));
          output.flush(reader.cursor());
        }
        if (!follow || reported == State.GONE) {
          output.end(statuses.of(container));
          if (attached != null) {
            attached.finished();
          }
          return;
        }
        State last = reported;
        changes.await(
            id, now -> now.state() != last, last == State.QUEUED ? Duration.ofSeconds(1) : POLL);
        call.checkStillThere();
      }
    }
  }
}
