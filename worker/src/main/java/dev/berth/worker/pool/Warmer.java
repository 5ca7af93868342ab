package dev.berth.worker.pool;

import static java.util.Objects.requireNonNull;

import dev.berth.cgroup.ContainerCgroups;
import dev.berth.ledger.Container;
import dev.berth.ledger.Warmth;
import dev.berth.linux.Child;
import dev.berth.model.BerthException;
import dev.berth.model.Outcome;
import dev.berth.model.Pool;
import dev.berth.model.Span;
import dev.berth.model.Spec;
import dev.berth.model.State;
import dev.berth.process.Exec;
import dev.berth.worker.Machine;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes a running member to ready: waits until its check passes, then prepares its seat. */
final class Warmer {
  private static final Logger log = LoggerFactory.getLogger(Warmer.class);
  private static final Duration SHORTEST_PAUSE = Duration.ofMillis(25);
  private static final Duration LONGEST_PAUSE = Duration.ofSeconds(1);

  /** A check that fails for less than this is not worth a word. */
  private static final Duration QUIET = Duration.ofSeconds(2);

  /**
   * Why a member's check has not passed so far.
   *
   * @param cannotRun whether its command was not found or is not executable
   * @param since when the first check began, as {@link System#nanoTime}
   */
  record Failure(String why, boolean cannotRun, long since) {}

  private final Map<String, Failure> failures = new ConcurrentHashMap<>();
  private final Machine machine;
  private final Scrubber scrubber;
  private final Executor threads;
  private final Set<String> underWay = ConcurrentHashMap.newKeySet();

  Warmer(Machine machine, Executor threads) {
    this.machine = machine;
    this.threads = threads;
    scrubber = new Scrubber(machine);
  }

  /** Begins, unless it has, or the member's last claim has yet to go. */
  void warmIfDue(String id, Pool pool) {
    if (!underWay.contains(id) && isDue(id) && underWay.add(id)) {
      threads.execute(
          () -> {
            try {
              warm(id, pool);
            } catch (InterruptedException nodeIsStopping) {
              Thread.currentThread().interrupt();
            } catch (IOException | RuntimeException e) {
              giveUp(id, BerthException.describe(e));
            } finally {
              failures.remove(id);
              underWay.remove(id);
            }
          });
    }
  }

  /** The most telling failure of these members' checks. */
  Optional<Failure> failureAmong(List<Container> members) {
    return members.stream()
        .flatMap(member -> Optional.ofNullable(failures.get(member.id())).stream())
        .filter(failure -> System.nanoTime() - failure.since() > QUIET.toNanos())
        .max(Comparator.comparing(Failure::cannotRun));
  }

  private boolean isDue(String id) {
    return machine
            .members
            .findLive(id)
            .filter(
                member ->
                    member.state() == State.RUNNING && !requireNonNull(member.warmth()).ready())
            .isPresent()
        && machine
            .members
            .claimOn(id)
            .filter(claim -> requireNonNull(claim.claim()).seat() != null)
            .isEmpty();
  }

  private void warm(String id, Pool pool) throws IOException, InterruptedException {
    if (!pool.ready().isEmpty()) {
      awaitCheck(id, pool);
      failures.remove(id);
    }
    // Held before the fence is looked at, so that a destroy finds whatever is made here.
    try (Closeable unused = machine.cgroups.of(id).hold()) {
      if (isDue(id)) {
        Container member = machine.ledger.get(id);
        Warmth warmth = requireNonNull(member.warmth());
        if (warmth.uses() == 0 && warmth.outlastsAClaim()) {
          scrubber.takeStock(member);
        }
        ContainerCgroups seat = machine.cgroups.ofSeat(id, warmth.seat());
        seat.create(List.of());
        int pid = machine.supervisor.seats().prepare(member, seat);
        machine.ledger.record(id, draft -> draft.warmth = warmth.seated(pid));
      }
    }
  }

  private void awaitCheck(String id, Pool pool) throws IOException, InterruptedException {
    Container member = machine.ledger.get(id);
    Spec check = pool.readinessCheck().within(member.spec());
    Instant began = Instant.now();
    Instant deadline = began.plus(pool.readyTimeoutOrDefault().duration());
    Failure failure = new Failure("its check has not ended", false, System.nanoTime());
    while (isDue(id)) {
      failures.put(id, failure);
      if (!Instant.now().isBefore(deadline)) {
        throw new IOException(
            "it was not ready within " + pool.readyTimeoutOrDefault() + ": " + failure.why());
      }
      try (Exec exec = machine.supervisor.exec(member, check, machine.cgroups.of(id))) {
        Child.Result result = exec.finish(Duration.between(Instant.now(), deadline));
        if (result.status() == 0) {
          return;
        }
        if (result.status() > 0) {
          failure = failure(result, failure.since());
        }
      }
      Duration tenth = Duration.between(began, Instant.now()).dividedBy(10);
      Thread.sleep(Collections.min(List.of(SHORTEST_PAUSE.plus(tenth), LONGEST_PAUSE)).toMillis());
    }
  }

  private static Failure failure(Child.Result result, long since) {
    // Many programs follow a complaint about their arguments with a line that points to --help.
    String output = result.output().strip();
    int lastLine = output.lastIndexOf('\n');
    if (lastLine > 0 && output.indexOf("--help", lastLine) > 0) {
      output = output.substring(0, lastLine);
    }
    return new Failure(
        "its check exited with "
            + result.status()
            + new Child.Result(result.status(), output).lastWords(),
        result.status() == 126 || result.status() == 127,
        since);
  }

  private void giveUp(String id, String why) {
    try {
      // One that is dying of itself has a better reason coming.
      if (!Thread.currentThread().isInterrupted()
          && machine
              .changes
              .await(id, member -> member.fence() != null, Duration.ofMillis(200))
              .isEmpty()) {
        machine.stopper.fence(id, Span.ZERO, Outcome.Reason.LAUNCH_FAILED.outcome(why));
      }
    } catch (IOException | InterruptedException | BerthException e) {
      log.debug("cannot give up on {}", id, e);
    }
  }
}
