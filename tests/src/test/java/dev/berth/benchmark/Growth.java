package dev.berth.benchmark;

import static dev.berth.benchmark.Report.figure;

import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The same operations at a small size and then at a large one. */
final class Growth {
  private final Map<String, List<Samples>> rows = new LinkedHashMap<>();

  /** The first call for a row gives its small size, and the second its large one. */
  void add(String row, Samples samples) {
    rows.computeIfAbsent(row, _ -> new ArrayList<>()).add(samples);
  }

  void add(String row, double milliseconds) {
    Samples one = new Samples();
    one.add(milliseconds);
    add(row, one);
  }

  /** Something quick, after some rounds for the compiler. */
  void often(String row, Work work) throws Exception {
    for (int i = 0; i < Options.FEW_ROUNDS; i++) {
      work.prepare();
      work.run();
    }
    add(row, work.sample(Math.max(1, Options.ROUNDS / 3)));
  }

  void thrice(String row, Work work) throws Exception {
    add(row, work.sample(Math.min(3, Options.ROUNDS)));
  }

  /** One run of something that takes so many jobs, as the time for each. */
  void each(String row, int jobs, Work work) throws Exception {
    add(row + ", for each job", work.sample(1).median() / jobs);
  }

  double ratio(String row) {
    return rows.get(row).get(1).median() / rows.get(row).get(0).median();
  }

  void print(Report report, String title, String small, String large) throws IOException {
    report.table(title, small + ", p50", "p99", large + ", p50", "p99", "Growth");
    for (String row : rows.keySet()) {
      List<String> cells = new ArrayList<>(List.of(row));
      for (Samples size : rows.get(row)) {
        cells.add(figure(size.median(), " ms"));
        cells.add(size.count() == 1 ? "" : figure(size.percentile(99), " ms"));
      }
      cells.add(figure(ratio(row), "×"));
      report.row(cells.toArray(String[]::new));
    }
  }
}
