package dev.berth.benchmark;

import static dev.berth.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.model.State;
import dev.berth.model.Status;
import dev.berth.testing.Busybox;
import java.util.List;
import java.util.Map;

/** A queue of jobs that each want every CPU, behind one that has them. */
final class Backlog {
  private final Berth berth;
  private final Growth growth;
  private final double cpus;

  Backlog(Berth berth, Growth growth) throws Exception {
    this.berth = berth;
    this.growth = growth;
    cpus = berth.api.node().capacity().milliCpus() / 1000.0;
  }

  /** At each size, only as many drain as the smallest has. The rest of the last stay queued. */
  void measure(List<Integer> sizes) throws Exception {
    int drained = sizes.get(0);
    for (int size : sizes) {
      eventually(() -> assertThat(berth.api.live()).isEmpty());
      try (Beacon head = new Beacon();
          Beacon marker = new Beacon()) {
        berth.api.launch(spec(head.command()));
        head.awaitJob();
        Work submit = () -> queued(berth.api.launch(spec(Contender.TRUE)));
        double seconds = submit.repeat(drained);
        queued(berth.api.launch(spec(marker.command())));
        seconds += submit.repeat(size - drained);
        growth.add("Submitting 8 at once, for each job, API", seconds * 1000 / size);
        growth.thrice("`ps`, API", () -> assertThat(berth.api.live()).hasSizeGreaterThan(size));
        growth.thrice(
            "`ps`, CLI", () -> assertThat(berth.cli("ps").lines().count()).isGreaterThan(size));
        growth.thrice("`queue`, API", () -> berth.get("/v1/queue"));
        growth.thrice("`queue`, CLI", () -> berth.cli("queue"));
        growth.thrice("Queue, dashboard", berth.page("/queue"));
        growth.thrice("Overview, dashboard", berth.page("/"));
        growth.add("One more, API", submit.sample(Options.FEW_ROUNDS));
        growth.thrice(
            "One more, CLI",
            () ->
                berth.cli("run", "-d", "--image", Busybox.NAME, "--cpus", "" + cpus, "--", "true"));
        growth.add(
            "One more, Temporal",
            ((Work) () -> queued(berth.temporal.launch(spec(Contender.TRUE))))
                .sample(Options.FEW_ROUNDS));
        Work drain =
            () -> {
              head.release();
              marker.awaitJob();
            };
        growth.add("Draining, for each job", drain.sample(1).median() / (drained + 1));
      }
    }
  }

  private Map<String, Object> spec(List<String> command) {
    return Berth.spec(command, "cpus", cpus);
  }

  private static void queued(Status status) {
    assertThat(status.state()).isEqualTo(State.QUEUED);
  }
}
