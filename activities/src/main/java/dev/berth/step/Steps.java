package dev.berth.step;

import static dev.berth.model.BerthException.Kind.INVALID;
import static dev.berth.model.Words.quote;

import dev.berth.ledger.Attempt;
import dev.berth.ledger.Role;
import dev.berth.model.Spec;
import dev.berth.model.Words;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A node's steps, ordered by their needs. Where needs do not decide, the given order does. */
public final class Steps {
  private final Map<String, Step> ordered = new LinkedHashMap<>();

  public Steps(List<Step> steps) {
    Map<String, Step> byName = new LinkedHashMap<>();
    for (Step step : steps) {
      if (byName.put(step.name(), step) != null) {
        throw INVALID.because("two steps are named " + quote(step.name()));
      }
    }
    steps.forEach(step -> place(step, byName, new ArrayList<>()));
  }

  public List<Step> inOrder() {
    return List.copyOf(ordered.values());
  }

  public Optional<Step> find(String name) {
    return Optional.ofNullable(ordered.get(name));
  }

  public List<String> namesFor(Spec spec, Role role) {
    return ordered.values().stream()
        .filter(step -> step.serves(role) && step.appliesTo(spec))
        .map(Step::name)
        .toList();
  }

  /** Those of the steps that a Launch may apply now which get an activity. The last always does. */
  public List<String> toApply(Attempt attempt) {
    List<String> names = attempt.stepsToApply();
    return names.stream()
        .filter(name ->
            name.equals(names.getLast())
                || find(name).filter(step -> step.onlyNotes(attempt)).isEmpty())
        .toList();
  }

  /** The steps whose undos get an activity, in launch order. */
  public List<String> toUndo(Attempt attempt) {
    return attempt.stepNames().stream()
        .filter(name -> find(name).map(step -> step.needsUndo(attempt)).orElse(true))
        .toList();
  }

  private void place(Step step, Map<String, Step> byName, List<String> path) {
    if (ordered.containsKey(step.name())) {
      return;
    }
    int earlier = path.indexOf(step.name());
    path.add(step.name());
    if (earlier >= 0) {
      throw INVALID.because(
          "steps need each other: " + String.join(" needs ", path.subList(earlier, path.size())));
    }
    for (String need : step.needs()) {
      Step needed = byName.get(need);
      if (needed == null) {
        throw INVALID.because(
            "step "
                + quote(step.name())
                + " needs "
                + Words.unknown("step", need, byName.keySet()));
      }
      place(needed, byName, path);
    }
    path.removeLast();
    ordered.put(step.name(), step);
  }
}
