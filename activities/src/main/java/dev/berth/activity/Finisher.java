package dev.berth.activity;

import dev.berth.ledger.Attempt;
import dev.berth.ledger.Ledger;
import dev.berth.process.Stopper;
import dev.berth.process.Survivors;
import dev.berth.step.ProcessTrees;
import dev.berth.step.StepRunner;
import java.io.IOException;

/** Finds out whether a destroy is complete, or stuck. */
final class Finisher {
  private final Ledger ledger;
  private final StepRunner runner;
  private final Stopper stopper;
  private final ProcessTrees trees;
  private final Survivors survivors = new Survivors();

  Finisher(Ledger ledger, StepRunner runner, Stopper stopper, ProcessTrees trees) {
    this.ledger = ledger;
    this.runner = runner;
    this.stopper = stopper;
    this.trees = trees;
  }

  void finish(String id) throws IOException, InterruptedException {
    Attempt attempt = ledger.findLive(id).orElse(null);
    if (attempt == null || attempt.fence() == null) {
      return;
    }
    if (runner.isAllUndone(id)) {
      ledger.lifecycle().gone(id);
    } else if (stopper.isOverdue(attempt)) {
      ledger.lifecycle().stuck(id, survivors.describe(trees.of(id)));
    }
  }
}
