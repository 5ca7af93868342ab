package dev.berth.benchmark;

import static dev.berth.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.model.State;
import dev.berth.testing.Busybox;
import java.util.List;
import java.util.Map;

/** Jobs that share the node's one GPU, and a job that preempts them all. */
record Shares(Berth berth, Growth growth) {
  private static final String SHARE = "100M";

  void measure(int running) throws Exception {
    Work preemption = preemption(running);
    for (int i = berth.api.live().size(); i < running; i++) {
      berth.api.launch(share(List.of("sleep", "86400")));
    }
    preemption.prepare();
    Map<String, Object> share = share(Contender.TRUE);
    growth.often("One more share, API", () -> Berth.ended(berth.api.run(share), 0));
    growth.thrice(
        "One more share, CLI",
        () ->
            berth.cli(
                "run",
                "--priority=low",
                "--gpu-memory",
                SHARE,
                "--image",
                Busybox.NAME,
                "--",
                "true"));
    growth.often("One more share, Temporal", () -> berth.temporal.job(share).await());
    growth.thrice("The overview, dashboard", berth.page("/"));
    growth.thrice("A job that preempts them all, API", preemption);
  }

  /** All are low, since a normal share would preempt the others and not join them. */
  private static Map<String, Object> share(List<String> command) {
    return Berth.unlimited(command, "gpuMemory", SHARE, "priority", "low");
  }

  private Work preemption(int running) {
    return new Work() {
      @Override
      public void prepare() {
        eventually(() ->
            assertThat(berth.api.live())
                .hasSize(running)
                .allMatch(job -> job.state() == State.RUNNING));
      }

      @Override
      public void run() throws Exception {
        Berth.ended(berth.api.run(Berth.unlimited(Contender.TRUE, "gpus", 1)), 0);
      }
    };
  }
}
