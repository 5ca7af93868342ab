package dev.berth.ledger;

import dev.berth.model.State;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A map that the ledger keeps up to date, with the entries that each live job gives it. */
record Index<K, V>(Map<K, V> map, Function<Job, Map<K, V>> entries) {
  void track(@Nullable Job before, Job after) {
    Map<K, V> now = after.state() == State.GONE ? Map.of() : entries.apply(after);
    map.putAll(now);
    if (before != null) {
      entries.apply(before).keySet().stream()
          .filter(key -> !now.containsKey(key))
          .forEach(map::remove);
    }
  }
}
