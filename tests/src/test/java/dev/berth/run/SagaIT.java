package dev.berth.run;

import static dev.berth.testing.Api.job;
import static dev.berth.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.ledger.Attempt;
import dev.berth.ledger.Role;
import dev.berth.model.Ids;
import dev.berth.model.Json;
import dev.berth.model.Outcome;
import dev.berth.model.Outcome.Reason;
import dev.berth.model.Span;
import dev.berth.model.Spec;
import dev.berth.model.State;
import dev.berth.model.Status;
import dev.berth.model.StepStatus;
import dev.berth.process.ProcessStep;
import dev.berth.step.Step;
import dev.berth.step.TracelessStep;
import dev.berth.testing.Api;
import dev.berth.testing.Busybox;
import dev.berth.testing.Host;
import dev.berth.testing.OnHost;
import dev.berth.testing.TestNode;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Failures and destroys at every point of a launch, and the contract that every step keeps. */
@OnHost
@Tag(OnHost.EVERY_VIEW)
final class SagaIT {
  private enum Moment {
    BEFORE,
    DURING,
    AFTER
  }

  /** What a test does in place of a step's apply. */
  private interface Interference {
    void instead(Step step, Attempt attempt) throws IOException, InterruptedException;
  }

  private static final Map<String, Step> REAL_STEPS = new ConcurrentHashMap<>();
  private static final Map<String, Interference> INTERFERENCES = new ConcurrentHashMap<>();
  private static final Map<String, List<String>> UNDONE = new ConcurrentHashMap<>();

  @RegisterExtension
  static final TestNode node =
      new TestNode("--simulate-gpus=2", "--compact-memory=true")
          .configured(
              """
              hooks: [{name: hook, apply: /bin/true, undo: /bin/true}]
              pools: [{name: cold, size: 0, reuse: 2, template: {command: [sleep, "600"]}}]
              """)
          .inProcess(SagaIT::watched);

  /** The other views run without one, so that both kinds of job are covered. */
  private static final boolean WITH_IMAGE = "as-is".equals(System.getenv("BERTH_TEST_HOST"));

  private final Api api = node.api();

  @BeforeAll
  static void importImage() throws Exception {
    if (WITH_IMAGE) {
      Busybox.importInto(node.api());
    }
  }

  @TestFactory
  Stream<DynamicTest> failureUnwindsInReverseAndLeavesNothing() throws Exception {
    return atEveryStep(
        List.of(Moment.BEFORE, Moment.AFTER),
        (spec, name, moment) -> {
          String id = (String) spec.get("id");
          INTERFERENCES.put(
              id + name,
              (step, attempt) -> {
                if (moment == Moment.AFTER) {
                  step.apply(attempt);
                }
                throw new IOException("injected");
              });

          api.post(spec);
          Status status = api.awaitGone(id);

          assertThat(status.outcome())
              .isEqualTo(new Outcome(Reason.LAUNCH_FAILED, null, "injected"));
          List<String> reversed =
              status.steps().reversed().stream()
                  .map(StepStatus::name)
                  .filter(step -> !(REAL_STEPS.get(step) instanceof TracelessStep))
                  .toList();
          assertThat(UNDONE.get(id).stream().distinct()).containsExactlyElementsOf(reversed);
          assertThat(status.steps()).allMatch(StepStatus::undone);
          if (!(name.equals(ProcessStep.NAME) && moment == Moment.AFTER)) {
            assertThat(started(id)).doesNotExist();
          }
        });
  }

  @TestFactory
  Stream<DynamicTest> destroyWinsAndTheCommandNeverStartsLate() throws Exception {
    return atEveryStep(
        List.of(Moment.values()),
        (spec, name, moment) -> {
          String id = (String) spec.get("id");
          Semaphore reached = new Semaphore(0);
          Semaphore resume = new Semaphore(0);
          INTERFERENCES.put(
              id + name,
              (step, attempt) -> {
                if (moment == Moment.AFTER) {
                  step.apply(attempt);
                }
                reached.release();
                if (moment != Moment.DURING) {
                  // Deaf to the interrupt, so that the effect really comes after the destroy.
                  resume.acquireUninterruptibly();
                  Thread.interrupted();
                }
                if (moment != Moment.AFTER) {
                  step.apply(attempt);
                }
              });
          // Holds a racing launch back from starting its command, unless that is the race.
          INTERFERENCES.putIfAbsent(
              id + ProcessStep.NAME,
              (step, attempt) -> {
                resume.acquireUninterruptibly();
                step.apply(attempt);
              });
          FutureTask<Api.Answer> launch = new FutureTask<>(() -> api.post(spec));
          new Thread(launch).start();
          reached.acquire();

          node.parts().ledger().lifecycle().stop(id, Span.ZERO, Reason.STOPPED.outcome(), "a test");

          eventually(() ->
              assertThat(api.node().free().gpus())
                  .as("the GPU does not wait for the launch")
                  .isEqualTo(2));
          if (moment != Moment.DURING) {
            assertThat(api.status(id).state())
                .as("while an apply has not returned")
                .isEqualTo(State.STOPPING);
          }
          resume.release(2);
          if (spec.containsKey("pool")) {
            // A claim and its member that wait for each other take over ten seconds.
            eventually(
                Duration.ofSeconds(9),
                () -> assertThat(api.status(id).state()).isEqualTo(State.GONE));
          }
          Status status = api.awaitGone(id);
          assertThat(launch.get().code()).isEqualTo(200);
          assertThat(status.outcome().reason()).isEqualTo(Reason.STOPPED);
          if (!name.equals(ProcessStep.NAME) || moment == Moment.BEFORE) {
            assertThat(status.startedAt()).isNull();
            assertThat(started(id)).doesNotExist();
          }
        });
  }

  @Test
  void everyApplyAndUndoCanBeRepeated() throws Exception {
    String id = "twice";
    for (String name : REAL_STEPS.keySet()) {
      INTERFERENCES.put(
          id + name,
          (step, attempt) -> {
            step.apply(attempt);
            step.apply(node.parts().ledger().get(id));
          });
    }
    api.launch(spec(id));
    eventually(() -> assertThat(started(id)).hasContent("started"));
    assertThat(holding(id))
        .contains("allocation", "cgroup", "sandbox", "gpu", "container", "process");

    api.stop(id, "0s");

    Attempt gone = node.parts().ledger().get(id);
    for (int i = gone.steps().size() - 1; i >= 0; i--) {
      REAL_STEPS.get(gone.stepNames().get(i)).undo(gone);
    }
    assertThat(holding(id)).isEmpty();
    assertThat(started(id)).as("run once").hasContent("started");
  }

  @Test
  void stepsListNothingOfALiveContainerAndAllOfAForgottenOne() throws Exception {
    String id = api.launch(spec("listed")).id();

    for (Step step : REAL_STEPS.values()) {
      assertThat(step.leftovers(id::equals)).as(step.name()).isEmpty();
    }
    for (String name : List.of("cgroup", "sandbox")) {
      assertThat(REAL_STEPS.get(name).leftovers(other -> false))
          .isNotEmpty()
          .allMatch(leftover -> leftover.description().contains(id));
    }
  }

  private interface Scenario {
    void run(Map<String, Object> spec, String step, Moment moment) throws Exception;
  }

  private Stream<DynamicTest> atEveryStep(List<Moment> moments, Scenario scenario)
      throws Exception {
    List<DynamicTest> tests = new ArrayList<>();
    Set<String> covered = new HashSet<>();
    for (Role role : WITH_IMAGE ? List.of(Role.JOB, Role.CLAIM) : List.of(Role.JOB)) {
      for (String name :
          node.parts().steps().namesFor(Json.convert(spec("any"), Spec.class), role)) {
        // A claim's other steps are a job's too.
        boolean differs =
            covered.add(name) || name.equals("allocation") || name.equals(ProcessStep.NAME);
        for (Moment moment : differs ? moments : List.<Moment>of()) {
          tests.add(
              DynamicTest.dynamicTest(
                  moment + " " + name + " of a " + role,
                  () -> {
                    scenario.run(
                        role == Role.JOB ? spec(Ids.random()) : claim(Ids.random()), name, moment);
                    eventually(
                        () -> assertThat(api.live()).as("a member that no claim needs").isEmpty());
                    node.assertNothingLeaked();
                  }));
        }
      }
    }
    assertThat(covered)
        .contains(
            "allocation",
            "cgroup",
            "sandbox",
            "gpu",
            "volumes",
            "usage",
            "container",
            "mounts",
            "hook",
            "process");
    assertThat(covered.containsAll(List.of("attach", "seat"))).isEqualTo(WITH_IMAGE);
    return tests.stream();
  }

  /** A claim that has to wait for its member, resizes it and adds a GPU. */
  private static Map<String, Object> claim(String id) throws IOException {
    Map<String, Object> claim =
        job("echo started >>" + started(id) + "; sleep 600", "id", id, "pool", "cold", "gpus", 1);
    if (Host.hasControllers()) {
      claim.put("memory", "64M");
    }
    return claim;
  }

  /** A job that needs every step. */
  private static Map<String, Object> spec(String id) throws IOException {
    Map<String, Object> spec =
        job(
            "echo started >>/volume/" + id + "; sleep 600",
            "id",
            id,
            "gpus",
            1,
            "volumes",
            List.of(Map.of("source", Host.scratch().toString(), "target", "/volume")));
    if (WITH_IMAGE) {
      spec.put("image", Busybox.NAME);
    }
    if (Host.hasControllers()) {
      spec.putAll(Map.of("memory", "64M", "cpus", 0.5, "cpusetMems", "0"));
    }
    return spec;
  }

  private static Path started(String id) throws IOException {
    return Host.scratch().resolve(id);
  }

  private static List<String> holding(String id) throws IOException {
    List<String> names = new ArrayList<>();
    for (Step step : REAL_STEPS.values()) {
      if (step.holds(node.parts().ledger().get(id))) {
        names.add(step.name());
      }
    }
    return names;
  }

  private static Step watched(Step real) {
    REAL_STEPS.put(real.name(), real);
    return (Step)
        Proxy.newProxyInstance(
            Step.class.getClassLoader(),
            new Class<?>[] {Step.class},
            (self, method, arguments) -> {
              if (method.getName().equals("apply")) {
                Attempt attempt = (Attempt) arguments[0];
                INTERFERENCES
                    .getOrDefault(attempt.id() + real.name(), Step::apply)
                    .instead(real, attempt);
                return null;
              } else if (method.getName().equals("undo")) {
                UNDONE
                    .computeIfAbsent(
                        ((Attempt) arguments[0]).id(), id -> new CopyOnWriteArrayList<>())
                    .add(real.name());
              }
              try {
                return method.invoke(real, arguments);
              } catch (InvocationTargetException e) {
                throw e.getCause();
              }
            });
  }
}
