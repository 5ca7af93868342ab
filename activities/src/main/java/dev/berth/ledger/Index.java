package dev.berth.ledger;

import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A map that the ledger keeps up to date. Each live job has its value there under its keys. */
record Index<K, V>(Map<K, V> map, Function<Job, List<K>> keys, Function<Job, V> value) {
  /** Every index hears of every change, and most are empty, so this does little for those. */
  void track(@Nullable Job before, Job after) {
    List<K> now = after.phase() instanceof JobState.Ended ? List.of() : keys.apply(after);
    for (K key : now) {
      map.put(key, value.apply(after));
    }
    if (before != null && !map.isEmpty()) {
      for (K key : keys.apply(before)) {
        if (!now.contains(key)) {
          map.remove(key);
        }
      }
    }
  }
}
