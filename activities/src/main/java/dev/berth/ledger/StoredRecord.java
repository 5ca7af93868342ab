package dev.berth.ledger;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectReader;
import dev.berth.linux.Identity;
import dev.berth.model.Json;
import java.io.IOException;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Reads a container as Berth stored it, in a row of the ledger or in a rescue copy. */
public final class StoredRecord {
  /** Another release may have added a field, and a job must not die of that. */
  private static final ObjectReader READER =
      Json.MAPPER
          .readerFor(Container.class)
          .without(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);

  private StoredRecord() {}

  /** Throws unless the bytes are a complete record of the container with this id. */
  public static Container parse(String id, byte[] json) throws IOException {
    Container container = READER.readValue(json);
    if (container == null || !isComplete(container)) {
      throw new IOException("a required field is missing");
    } else if (!id.equals(container.id())) {
      throw new IOException("it is the record of another container");
    }
    return container;
  }

  /** The parser leaves a missing field null, which would fail later, far from its cause. */
  private static boolean isComplete(Container container) {
    Grant grant = container.grant();
    Fence fence = container.fence();
    Claim claim = container.claim();
    Warmth warmth = container.warmth();
    return present(container.admission(), container.steps(), container.edits())
        && present(container.notes(), container.counters(), container.survivors())
        && isComplete(container.admission())
        && container.steps().stream()
            .allMatch(step -> present(step.name(), step.phase(), step.status()))
        && container.edits().values().stream().allMatch(StoredRecord::isComplete)
        && (grant == null || isComplete(grant))
        && (fence == null || present(fence.at(), fence.graceEndsAt()))
        && (claim == null || present(claim.revision(), claim.template(), claim.gpus()))
        && (warmth == null || isComplete(warmth))
        && (container.outcome() == null || present(container.outcome().reason()))
        && (container.startedAt() == null
            || fence != null
            || container.goneAt() != null
            || (container.initPid() != null && !container.steps().isEmpty()));
  }

  private static boolean isComplete(Admission admission) {
    Identity user = admission.user();
    return present(admission.id(), admission.spec(), admission.specDigest(), admission.at(), user)
        && present(user.name(), user.groups(), user.home());
  }

  private static boolean isComplete(Edits edits) {
    return present(edits.binds(), edits.devices(), edits.env(), edits.hooks(), edits.groups());
  }

  private static boolean isComplete(Grant grant) {
    return present(grant.at(), grant.bootId(), grant.reserved())
        && present(grant.gpus(), grant.returned(), grant.withheld());
  }

  private static boolean isComplete(Warmth warmth) {
    return present(warmth.membership())
        && present(warmth.membership().pool(), warmth.membership().revision());
  }

  private static boolean present(@Nullable Object... fields) {
    return Arrays.stream(fields).allMatch(Objects::nonNull);
  }
}
