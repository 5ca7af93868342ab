package dev.berth.workflow.saga;

import dev.berth.model.Outcome;
import dev.berth.model.Spec;
import dev.berth.model.State;
import dev.berth.model.Status;
import dev.berth.workflow.Names;
import io.temporal.common.SearchAttributeKey;
import io.temporal.common.SearchAttributeUpdate;
import io.temporal.workflow.Workflow;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A workflow's search attributes. Those of a closed run can never be changed, so a run closes with
 * no {@code BerthState} but {@code gone}, the only one that stays true.
 */
final class Labels {
  private static final String GONE = State.GONE.toString();

  private Labels() {}

  /** For a workflow that follows the container until it is gone. */
  static void follow(Status status) {
    if (!status.state().toString().equals(state())) {
      show(status, status.state().toString());
    }
  }

  /** For a workflow that is about to close, while its container may run on. */
  static void closeWith(Status status) {
    show(status, status.state() == State.GONE ? GONE : null);
  }

  /** Sets the job's id, name and user, with {@code more}. */
  static void identify(String id, Spec job, SearchAttributeUpdate<?>... more) {
    List<SearchAttributeUpdate<?>> updates = new ArrayList<>(List.of(more));
    updates.addAll(
        List.of(
            Names.CONTAINER.valueSet(id),
            update(Names.NAME, job.name()),
            update(Names.USER, job.user())));
    upsert(updates);
  }

  /** Before a run closes. */
  static void dropPassingState() {
    if (state() != null && !GONE.equals(state()) && Versions.hasPlainPages()) {
      Workflow.upsertTypedSearchAttributes(Names.STATE.valueUnset());
    }
  }

  static SearchAttributeUpdate<?> outcome(@Nullable Outcome outcome) {
    return update(Names.OUTCOME, outcome == null ? null : outcome.word());
  }

  private static void show(Status status, @Nullable String state) {
    upsert(
        List.of(
            Names.NODE.valueSet(status.node()),
            Names.CONTAINER.valueSet(status.id()),
            update(Names.NAME, status.name()),
            update(Names.USER, status.user()),
            update(Names.STATE, state),
            outcome(status.state() == State.GONE ? status.outcome() : null)));
  }

  /**
   * Sends the updates that change something, and the id, so that there is always an event to
   * replay. Temporal would show one that is unset without need as "null".
   */
  private static void upsert(List<SearchAttributeUpdate<?>> updates) {
    Map<SearchAttributeKey<?>, Object> now = Workflow.getTypedSearchAttributes().getUntypedValues();
    Workflow.upsertTypedSearchAttributes(
        updates.stream()
            .filter(one ->
                one.getKey().equals(Names.CONTAINER)
                    || !Objects.equals(one.getValue().orElse(null), now.get(one.getKey())))
            .toArray(SearchAttributeUpdate<?>[]::new));
  }

  private static @Nullable String state() {
    return Workflow.getTypedSearchAttributes().get(Names.STATE);
  }

  private static SearchAttributeUpdate<?> update(
      SearchAttributeKey<String> key, @Nullable String value) {
    return value == null ? key.valueUnset() : key.valueSet(value);
  }
}
