package dev.berth.benchmark;

import static dev.berth.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.model.Ids;
import dev.berth.model.Status;
import dev.berth.testing.Busybox;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Arrays, batch scripts and dependencies, through each interface. */
record Sweeps(Berth berth, Growth growth) {
  /** Tasks that run to their end. */
  void run(int tasks) throws Exception {
    String range = "1-" + tasks;
    growth.each("An array, API", tasks, () -> berth.array(tasks).await());
    growth.each(
        "An array, CLI",
        tasks,
        () -> berth.cli("run", "--array", range + "%8", "--image", Busybox.NAME, "--", "true"));
    growth.each(
        "An array, Temporal",
        tasks,
        () -> berth.temporal.run(Berth.spec(Contender.TRUE, "array", range)).await());
    growth.each("A chain of dependencies, API", tasks, () -> chain(tasks));
    growth.thrice("`usage`, API", () -> berth.get("/v1/usage"));
    growth.thrice("`usage`, CLI", () -> berth.cli("usage"));
    growth.thrice("Usage, dashboard", berth.page("/usage"));
  }

  /** Tasks that are on hold, so that only the bookkeeping is timed. */
  void hold(int tasks) throws Exception {
    String range = "0-" + (tasks - 1);
    Map<String, Object> array = Berth.spec(Contender.TRUE, "array", range, "hold", true);
    String id = berth.api.launch(array).id();
    growth.thrice("`inspect`, API", () -> berth.api.status(id));
    growth.thrice("`inspect`, CLI", () -> berth.cli("inspect", id));
    growth.thrice("`queue`, API", () -> berth.get("/v1/queue"));
    growth.thrice("`queue`, CLI", () -> berth.cli("queue"));
    growth.thrice("The array's page, dashboard", berth.page("/jobs/" + id));
    growth.add("`stop`, API", ((Work) () -> berth.api.stop(id, "0s")).sample(1));

    growth.thrice("Submit and stop, API", () -> stop(berth.api.launch(array)));
    growth.thrice("Submit and stop, Temporal", () -> stop(berth.temporal.launch(array)));
    Path script =
        Files.writeString(
            Part.newDirectory().resolve("sweep.sh"),
            "#!/bin/sh\n#SBATCH --array=%s\n#SBATCH --hold\ntrue\n".formatted(range));
    growth.thrice("`batch`, CLI", () -> berth.cli("batch", script.toString()));
    for (Status job : berth.api.live()) {
      stop(job);
    }
    eventually(() -> assertThat(berth.api.live()).isEmpty());
  }

  private void stop(Status job) throws Exception {
    berth.api.stop(job.id(), "0s");
  }

  private void chain(int jobs) throws Exception {
    List<String> ids = IntStream.range(0, jobs).mapToObj(_ -> Ids.random()).toList();
    for (int i = 0; i < jobs; i++) {
      List<String> after = ids.subList(Math.max(0, i - 1), i);
      berth.api.launch(Berth.spec(Contender.TRUE, "id", ids.get(i), "after", after));
    }
    berth.job(ids.getLast()).await();
  }
}
