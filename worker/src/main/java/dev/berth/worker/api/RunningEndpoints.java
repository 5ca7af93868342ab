package dev.berth.worker.api;

import static dev.berth.model.BerthException.Kind.NOT_FOUND;
import static dev.berth.model.Words.quote;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.berth.cgroup.JobLimits;
import dev.berth.ledger.Container;
import dev.berth.linux.Threads;
import dev.berth.model.ExecRequest;
import dev.berth.model.Frame;
import dev.berth.model.GpuStatus;
import dev.berth.model.JobLoad;
import dev.berth.model.ResizeRequest;
import dev.berth.model.Spec;
import dev.berth.model.State;
import dev.berth.process.Exec;
import dev.berth.process.Input;
import dev.berth.process.JobInput;
import dev.berth.worker.Machine;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;

/** What can be done to a job while it runs: enter it, feed it, resize it and watch it. */
public final class RunningEndpoints {
  private static final Duration LOOK_UP = Duration.ofMillis(250);
  private static final int CHUNK = 64 << 10;

  private record Session(int caller, Exec exec) {}

  private final Machine machine;
  private final Lookup lookup;
  private final Resizer resizer;
  private final Map<String, Session> sessions = new ConcurrentHashMap<>();
  private final Executor pumps = Threads.onDemand("exec-output");

  public RunningEndpoints(Machine machine, Lookup lookup) {
    this.machine = machine;
    this.lookup = lookup;
    resizer = new Resizer(machine);
  }

  public void addTo(Routes routes) {
    routes.add("POST", "/v1/containers/*/exec", this::exec);
    routes.add("POST", "/v1/containers/*/input", call -> feed(call, inputOf(call)));
    routes.add("POST", "/v1/execs/*/input", call -> feed(call, sessionOf(call)));
    routes.add(
        "PATCH",
        "/v1/containers/*",
        call ->
            call.reply(
                machine.statuses.of(
                    resizer.resize(find(call).id(), call.body(ResizeRequest.class)))));
    routes.add("GET", "/v1/load", this::load);
  }

  private Container find(Call call) {
    return lookup.find(call.peer(), call.subject());
  }

  private void exec(Call call) throws IOException, InterruptedException {
    Container container = Lookup.requireRunning(find(call));
    Spec spec = call.body(ExecRequest.class).within(container.spec());
    String session = UUID.randomUUID().toString();
    FrameStream frames = new FrameStream(call);
    try (Exec exec = machine.supervisor.exec(container, spec, machine.cgroups.of(container.id()))) {
      sessions.put(session, new Session(call.peer().uid(), exec));
      frames.send(Frame.Type.SESSION, session.getBytes(UTF_8));
      Pump output = new Pump(exec.stdout(), Frame.Type.STDOUT, frames);
      Pump errors = new Pump(exec.stderr(), Frame.Type.STDERR, frames);
      pumps.execute(output);
      pumps.execute(errors);
      OptionalInt status = exec.awaitExit(LOOK_UP);
      for (; status.isEmpty(); status = exec.awaitExit(LOOK_UP)) {
        call.checkStillThere();
        // A shell ignores SIGTERM, and would make the job sit out its whole grace period.
        if (spec.terminal() != null && machine.ledger.get(container.id()).fence() != null) {
          exec.hangUp();
        }
      }
      output.awaitDrained();
      errors.awaitDrained();
      frames.end(status.getAsInt());
    } finally {
      sessions.remove(session);
    }
  }

  private Input inputOf(Call call) throws IOException, InterruptedException {
    Container container =
        call.await(
            machine.changes,
            find(call).id(),
            now -> now.state() != State.QUEUED && now.state() != State.LAUNCHING);
    return new JobInput(container, machine.sandboxes, machine.cgroups.of(container.id()));
  }

  private Input sessionOf(Call call) {
    Session session = sessions.get(call.subject());
    if (session == null || session.caller() != call.peer().uid()) {
      throw NOT_FOUND.because("no such exec: " + quote(call.subject()));
    }
    return session.exec();
  }

  private static void feed(Call call, Input input) throws IOException, InterruptedException {
    Optional<String> size = call.query("size");
    if (size.isPresent()) {
      input.resize(Spec.Terminal.parse(size.get()));
    }
    InputStream body = call.bodyStream();
    byte[] chunk = new byte[CHUNK];
    boolean suspended = false;
    for (int count = body.read(chunk); count >= 0; count = body.read(chunk)) {
      byte[] bytes = Arrays.copyOf(chunk, count);
      input.write(bytes, () -> !call.peer().hasHungUp());
      suspended |= input.wasSuspendedBy(bytes);
    }
    if (call.flag("end")) {
      input.end();
    }
    call.reply(suspended ? Map.of("suspended", true) : Map.of());
  }

  private void load(Call call) throws IOException {
    List<GpuStatus> gpus = machine.gpus.statuses();
    List<JobLoad> loads = new ArrayList<>();
    for (Container container : lookup.list(call.peer(), false)) {
      Spec spec = container.spec();
      JobLimits limits = machine.cgroups.of(container.id()).limits();
      if (container.startedAt() != null) {
        loads.add(
            new JobLoad(
                container.id(),
                spec.name(),
                container.admission().user().name(),
                Instant.now(),
                limits.counters().cpuSeconds(),
                spec.cpus(),
                limits.memoryInUse().orElse(null),
                spec.memory() == null ? null : spec.memory().bytes(),
                gpus.stream().filter(gpu -> container.id().equals(gpu.owner())).toList()));
      }
    }
    call.reply(loads);
  }

  /** Copies one of an exec's streams to its caller. */
  private static final class Pump implements Runnable {
    /** A process that the command left in the background may keep the stream open for good. */
    private static final Duration QUIET = Duration.ofMillis(500);

    private final InputStream from;
    private final Frame.Type type;
    private final FrameStream to;
    private final CountDownLatch ended = new CountDownLatch(1);
    private final AtomicLong moves = new AtomicLong();

    Pump(InputStream from, Frame.Type type, FrameStream to) {
      this.from = from;
      this.type = type;
      this.to = to;
    }

    @Override
    public void run() {
      byte[] chunk = new byte[CHUNK];
      try (from) {
        for (int count = from.read(chunk); count >= 0; count = from.read(chunk)) {
          moves.incrementAndGet();
          to.send(type, Arrays.copyOf(chunk, count));
          moves.incrementAndGet();
        }
      } catch (IOException callerHasGone) {
        // Closing the stream tells the process so.
      } finally {
        ended.countDown();
      }
    }

    /** An odd count means that it is writing to a slow caller, and not idle. */
    void awaitDrained() throws InterruptedException {
      long seen;
      do {
        seen = moves.get();
      } while (!ended.await(QUIET.toMillis(), MILLISECONDS)
          && (seen % 2 == 1 || moves.get() != seen));
    }
  }
}
