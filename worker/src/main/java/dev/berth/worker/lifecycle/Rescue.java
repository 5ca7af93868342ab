package dev.berth.worker.lifecycle;

import static java.util.Objects.requireNonNull;

import dev.berth.hook.HookRecords;
import dev.berth.ledger.Claim;
import dev.berth.ledger.Container;
import dev.berth.ledger.Fence;
import dev.berth.ledger.Grant;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.Role;
import dev.berth.ledger.StoredRecord;
import dev.berth.ledger.Warmth;
import dev.berth.linux.Directories;
import dev.berth.model.Outcome;
import dev.berth.model.Outcome.Reason;
import dev.berth.sandbox.Sandboxes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Restores the records that the ledger has lost from their copies. A copy dates from the launch or
 * from a hook call, so whatever may have changed since then is not trusted.
 */
final class Rescue {
  private static final Logger log = LoggerFactory.getLogger(Rescue.class);

  static final Outcome RECORD_LOST = Reason.LOST.outcome("its record was lost");

  private final Sandboxes sandboxes;
  private final HookRecords hookRecords;
  private final Ledger ledger;
  private final Map<String, Container> copies = new HashMap<>();
  private final Map<String, Container> everyone = new HashMap<>();

  Rescue(Sandboxes sandboxes, Ledger ledger) {
    this.sandboxes = sandboxes;
    this.ledger = ledger;
    hookRecords = new HookRecords(sandboxes.state());
  }

  /** Returns the ids that were rescued. {@code rowsAreMissing} says that the file was corrupt. */
  Set<String> run(boolean rowsAreMissing) throws IOException {
    Set<String> ids = new HashSet<>(hookRecords.ids());
    Directories.list(sandboxes.root()).forEach(path -> ids.add(path.getFileName().toString()));
    for (String id : ids) {
      findCopy(id).ifPresent(copy -> copies.put(id, copy));
    }
    ledger.live().forEach(container -> everyone.put(container.id(), container));
    everyone.putAll(copies);
    // A record that is lost for good may be that of a claim, which has used any one of the members.
    if (rowsAreMissing
        || ledger.unreadable().ofLiveContainers().stream()
            .anyMatch(lost -> !copies.containsKey(lost.id()))) {
      for (Container container : List.copyOf(ledger.live())) {
        if (container.role() == Role.MEMBER && container.fence() == null) {
          ledger.restore(retired(container));
        }
      }
    }
    for (Container copy : copies.values()) {
      ledger.restore(distrusted(withoutGpusOfOthers(copy)));
      log.warn("rescued {} from the copy of its record", copy.id());
    }
    hookRecords.ids().stream().filter(id -> !ledger.isLive(id)).forEach(hookRecords::delete);
    return copies.keySet();
  }

  static Container fenced(Container container, Outcome why) {
    return container.with(
        draft -> {
          draft.fence = Fence.raised(Instant.now(), Duration.ZERO);
          draft.outcome = why;
          draft.queueTurn = null;
        });
  }

  private Optional<Container> findCopy(String id) throws IOException {
    Optional<Container> row = ledger.find(id);
    if (row.isPresent()) {
      // A row from before the start means that the last writes were lost. It would start it twice.
      boolean unstarted = row.get().startedAt() == null && row.get().fence() == null;
      return unstarted ? read(id, sandboxes.rescueCopy(id)) : Optional.empty();
    }
    // From newest to oldest: a hook's undo, the start of the command, a hook's apply.
    Optional<Container> started = read(id, sandboxes.rescueCopy(id));
    Optional<Container> hooked = read(id, hookRecords.of(id));
    return hooked.filter(copy -> copy.fence() != null).or(() -> started).or(() -> hooked);
  }

  /** Only a job or a claim that has started goes on as it was. */
  private Container distrusted(Container copy) {
    if (copy.fence() != null) {
      return copy;
    } else if (copy.role() == Role.MEMBER) {
      return retired(copy);
    }
    return copy.startedAt() == null ? fenced(copy, RECORD_LOST) : copy;
  }

  private static Optional<Container> read(String id, Path file) throws IOException {
    if (!Files.exists(file)) {
      return Optional.empty();
    }
    // A failure to read stops the worker, since the next start may find the copy intact.
    byte[] json = Files.readAllBytes(file);
    try {
      return Optional.of(StoredRecord.parse(id, json));
    } catch (IOException e) {
      log.error("cannot rescue {} from {}, which is damaged", id, file);
      return Optional.empty();
    }
  }

  /** A container that was being destroyed may have returned GPUs that others have since got. */
  private Container withoutGpusOfOthers(Container copy) {
    List<String> taken =
        everyone.values().stream()
            .filter(other -> !copies.containsKey(other.id()) || wasGrantedAfter(other, copy))
            .flatMap(other -> other.heldGpus().stream())
            .filter(copy.heldGpus()::contains)
            .toList();
    return copy.with(
        draft -> taken.forEach(uuid -> draft.changeGrant(grant -> grant.returning(uuid))));
  }

  private static boolean wasGrantedAfter(Container one, Container other) {
    Grant first = other.grant();
    Grant second = one.grant();
    return first != null && second != null && second.at().isAfter(first.at());
  }

  /**
   * No one knows whom this member has served, so it serves no one again. If a claim has started in
   * it, the member counts as used up, and the claim's undo destroys it.
   */
  private Container retired(Container member) {
    for (Container other : everyone.values()) {
      Claim claim = other.claim();
      if (claim != null && member.id().equals(claim.member()) && other.startedAt() != null) {
        Warmth warmth = requireNonNull(member.warmth());
        Warmth usedUp =
            new Warmth(
                warmth.membership(),
                requireNonNull(claim.seat()),
                warmth.seatPid(),
                warmth.membership().mostUses() - 1,
                other.admission().user().uid());
        return member.with(draft -> draft.warmth = usedUp);
      }
    }
    return fenced(member, Reason.EVICTED.outcome("the record of whom it has served was lost"));
  }
}
