package dev.berth.worker.report;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.berth.ledger.Admission;
import dev.berth.ledger.Container;
import dev.berth.ledger.Role;
import dev.berth.model.BerthException;
import dev.berth.model.Finding;
import dev.berth.model.Ids;
import dev.berth.model.Outcome;
import dev.berth.model.Outcome.Reason;
import dev.berth.model.Span;
import dev.berth.model.Spec;
import dev.berth.model.State;
import dev.berth.process.LogReader;
import dev.berth.worker.Machine;
import dev.berth.worker.access.Accounts;
import dev.berth.worker.lifecycle.Launches;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;

/** Launches and destroys a real job, which is the only proof that a node works. */
public final class TrialJob {
  private static final String CHECK = "job";
  private static final String NOBODY = "65534";
  private static final Duration PATIENCE = Duration.ofSeconds(20);
  private static final String OUTPUT = "berth works";

  private final Machine machine;
  private final Launches launches;
  private final BooleanSupplier temporalIsReachable;
  private Finding latest = Finding.fault(CHECK, "none was tried");
  private long latestEnded = System.nanoTime();

  public TrialJob(Machine machine, Launches launches, BooleanSupplier temporalIsReachable) {
    this.machine = machine;
    this.launches = launches;
    this.temporalIsReachable = temporalIsReachable;
  }

  /** Callers that come while one job is being tried share its result. */
  public Finding run() throws IOException, InterruptedException {
    long asked = System.nanoTime();
    synchronized (this) {
      if (latestEnded - asked < 0) {
        latest = attempt();
        latestEnded = System.nanoTime();
      }
      return latest;
    }
  }

  private Finding attempt() throws IOException, InterruptedException {
    if (!temporalIsReachable.getAsBoolean()) {
      return Finding.fault(CHECK, "none can be launched without Temporal");
    }
    long began = System.nanoTime();
    String id = "doctor-" + Ids.random();
    try {
      launches.launch(admit(id));
    } catch (BerthException e) {
      return Finding.fault(CHECK, "the node refuses it: " + e.getMessage());
    }
    Optional<Container> gone =
        machine.changes.await(id, job -> job.state() == State.GONE, PATIENCE);
    if (gone.isEmpty()) {
      State state = machine.ledger.get(id).state();
      machine.stopper.fence(id, Span.ZERO, Reason.STOPPED.outcome("it took too long"));
      return Finding.fault(CHECK, id + " was still " + state + " after " + new Span(PATIENCE));
    }
    Outcome outcome = requireNonNull(gone.get().outcome());
    if (!outcome.succeeded()) {
      return Finding.fault(CHECK, id + " ended: " + outcome.summary());
    }
    return outputOf(id).equals(OUTPUT)
        ? Finding.fine(
            CHECK, "launched and destroyed in " + (System.nanoTime() - began) / 1_000_000 + " ms")
        : Finding.fault(CHECK, "the output of " + id + " was lost");
  }

  /** It asks for nothing and is granted that at once, so it runs on a full or drained node too. */
  private Container admit(String id) throws IOException, InterruptedException {
    Spec spec =
        Spec.reference(id)
            .with(Map.of("command", List.of("printf", OUTPUT), "timeout", new Span(PATIENCE)));
    Admission admission =
        new Admission(id, spec, id, new Accounts().resolve(NOBODY), 0, false, Instant.now());
    Container job = Container.admitted(admission, machine.steps.namesFor(spec, Role.JOB), null);
    return machine.ledger.atomically(
        () -> machine.allocator.grantSpare(machine.admissions.admitMember(job)));
  }

  private String outputOf(String id) throws IOException {
    ByteArrayOutputStream output = new ByteArrayOutputStream();
    try (LogReader reader = new LogReader(machine.sandboxes.logs(id), LogReader.Cursor.START)) {
      reader.next((stderr, bytes, offset, length) -> output.write(bytes, offset, length));
    }
    return output.toString(UTF_8);
  }
}
