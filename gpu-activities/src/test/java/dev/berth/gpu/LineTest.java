package dev.berth.gpu;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.ledger.Admission;
import dev.berth.ledger.Container;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.LedgerFile;
import dev.berth.linux.Identity;
import dev.berth.model.Resources;
import dev.berth.model.Spec;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

final class LineTest {
  private final Random random = new Random(1);

  @Test
  void keptPlacesAreThoseOfAFreshWalk(@TempDir Path directory) throws Exception {
    try (Ledger ledger = new Ledger(new LedgerFile(directory.resolve("ledger.db"), id -> 0))) {
      Line line = new Line(ledger);
      List<Container> queued = new ArrayList<>();
      Line.Supply supply = supply();
      for (int step = 0; step < 300; step++) {
        int change = random.nextInt(5);
        if (change == 0) {
          supply = supply();
        } else if (change == 1 && !queued.isEmpty()) {
          String id = queued.remove(random.nextInt(queued.size())).id();
          ledger.note(id, draft -> draft.queueTurn = null);
        } else {
          Container job = ledger.add(job("job" + step));
          queued.add(ledger.note(job.id(), draft -> draft.queueTurn = line.nextTurn(job)));
        }

        Line fresh = new Line(ledger);
        Container asking =
            queued.isEmpty() || random.nextBoolean()
                ? job("new")
                : queued.get(random.nextInt(queued.size()));
        assertThat(line.placeOf(asking, supply)).isEqualTo(fresh.placeOf(asking, supply));
        if (random.nextBoolean()) {
          assertThat(line.ready(supply)).isEqualTo(fresh.ready(supply));
        }
      }
    }
  }

  private Line.Supply supply() {
    return new Line.Supply(
        new Resources(random.nextInt(4), 1000L * random.nextInt(20), 0),
        new Resources(4, 20_000, 0),
        3,
        4,
        null);
  }

  private Container job(String id) {
    int uid = random.nextInt(3);
    Spec spec =
        Spec.reference(id)
            .with(
                random.nextBoolean()
                    ? Map.of("gpus", 1 + random.nextInt(4))
                    : Map.of("cpus", 1 + random.nextInt(4)));
    Identity user = new Identity(uid, uid, List.of(), Identity.USUAL_UMASK, "user", "/");
    return Container.admitted(
        new Admission(id, spec, "", user, uid, false, Instant.now()), List.of("process"), null);
  }
}
