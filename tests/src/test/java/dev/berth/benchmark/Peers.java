package dev.berth.benchmark;

import dev.berth.testing.Busybox;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** The peers that are running, and the ways to run a job on them. */
final class Peers {
  final Map<Entry, Contender> contenders = new EnumMap<>(Entry.class);

  private final List<Peer> running = new ArrayList<>();
  private final Report report;
  private final Peer.Image image;

  Peers(Report report) throws IOException, InterruptedException {
    this.report = report;
    Path layout = Part.newDirectory();
    Busybox.layOut(layout);
    image = new Peer.Image(Busybox.archive(), layout.resolve("base"));
    report.line("");
  }

  /** Starts a peer if one of its entries is wanted. One that does not work is reported. */
  void open(Peer peer, Entry... entries) throws IOException {
    if (Collections.disjoint(List.of(entries), Options.ENTRIES)) {
      return;
    }
    try {
      Map<Entry, Contender> ways = peer.open(image);
      for (Contender way : ways.values()) {
        Trial.run(way);
      }
      report.line("- " + peer.version());
      contenders.putAll(ways);
      running.add(peer);
    } catch (Exception | AssertionError e) {
      report.line(
          "- %s is missing: %s"
              .formatted(peer.getClass().getSimpleName(), e.toString().replaceAll("\\s+", " ")));
      peer.close();
    }
  }

  void stop() {
    running.forEach(Peer::close);
  }
}
