package dev.berth.benchmark;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berth.ledger.Job;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.LedgerFile;
import dev.berth.ledger.NodeClock;
import dev.berth.model.Ids;
import dev.berth.model.Json;
import java.nio.file.Path;

/** Gives a node a long past without running all of it. */
final class Records {
  /** The name of the real job, which its copies do not take. */
  static final String ORIGINAL = "first";

  private Records() {}

  /** Writes copies of a real record into the ledger of a node that has no worker. */
  static void copy(Path home, String id, int copies) throws Exception {
    try (Ledger ledger =
        new Ledger(new LedgerFile(home.resolve("state/ledger.db"), _ -> 0), NodeClock.system())) {
      String record =
          new String(Json.bytes(ledger.job(id)), UTF_8).replace('"' + ORIGINAL + '"', "\"copy\"");
      for (int i = 0; i < copies; i++) {
        ledger
            .lifecycle()
            .add(Json.MAPPER.readValue(record.replace(id, Ids.random()), Job.class), false);
      }
    }
  }
}
