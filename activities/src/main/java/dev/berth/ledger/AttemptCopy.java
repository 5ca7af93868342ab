package dev.berth.ledger;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.model.StepStatus;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** An {@link Attempt} in the middle of being copied with a change. */
final class AttemptCopy {
  Admission admission;
  AttemptState phase;
  List<StepStatus> steps;
  Allocation allocation;
  @Nullable MemberState memberState;
  @Nullable Claim claim;
  Map<String, Edits> edits;
  Map<String, JsonNode> stepStates;
  @Nullable Integer initPid;
  @Nullable Integer commandPid;
  @Nullable Moment startedAt;
  Counters counters;
  @Nullable GpuUse gpuUse;

  AttemptCopy(Attempt from) {
    admission = from.admission();
    phase = from.phase();
    steps = from.steps();
    allocation = from.allocation();
    memberState = from.memberState();
    claim = from.claim();
    edits = from.edits();
    stepStates = from.stepStates();
    initPid = from.initPid();
    commandPid = from.commandPid();
    startedAt = from.startedAt();
    counters = from.counters();
    gpuUse = from.gpuUse();
  }

  Attempt finish() {
    return new Attempt(
        admission,
        phase,
        steps,
        allocation,
        memberState,
        claim,
        edits,
        stepStates,
        initPid,
        commandPid,
        startedAt,
        counters,
        gpuUse);
  }
}
