package dev.berth.ledger;

import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import dev.berth.model.Survivor;
import java.util.List;

/** Where an attempt is in its life. Only {@link Lifecycle} changes it. */
@JsonTypeInfo(use = JsonTypeInfo.Id.NAME, property = "is")
@JsonSubTypes({
  @JsonSubTypes.Type(value = AttemptState.Held.class, name = "held"),
  @JsonSubTypes.Type(value = AttemptState.Launching.class, name = "launching"),
  @JsonSubTypes.Type(value = AttemptState.Running.class, name = "running"),
  @JsonSubTypes.Type(value = AttemptState.Unwinding.class, name = "unwinding"),
  @JsonSubTypes.Type(value = AttemptState.Stopping.class, name = "stopping"),
  @JsonSubTypes.Type(value = AttemptState.Stuck.class, name = "stuck"),
  @JsonSubTypes.Type(value = AttemptState.Gone.class, name = "gone")
})
public sealed interface AttemptState {
  /** A gang's member: it is launched up to its last step, and waits there for the others. */
  record Held(Moment until) implements AttemptState {}

  record Launching() implements AttemptState {}

  record Running() implements AttemptState {}

  /** No launch step can have an effect any more. */
  sealed interface Fenced extends AttemptState {
    Fence fence();
  }

  /** Its launch failed, and the Launch workflow is undoing its own steps. */
  record Unwinding(Fence fence) implements Fenced {}

  record Stopping(Fence fence) implements Fenced {}

  /** The kill timeout has passed, and something remains. */
  record Stuck(Fence fence, List<Survivor> survivors) implements Fenced {}

  record Gone(Fence fence, Moment at) implements Fenced {}
}
