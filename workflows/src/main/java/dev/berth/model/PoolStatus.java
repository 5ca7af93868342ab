package dev.berth.model;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A warm pool as its node sees it.
 *
 * @param ready how many members a claim of the caller could have at once, up to {@code size}
 * @param user whom its members run as, and who may claim them unless it is shared
 * @param gpus how many each member holds
 * @param variables the names of those that the template sets
 * @param problem why it is not full, if that is more than a matter of time
 * @param check the last failure of a warming member's check, which may yet pass
 */
@JsonIgnoreProperties(ignoreUnknown = true)
public record PoolStatus(
    String name,
    int size,
    int ready,
    int warming,
    int claimed,
    String user,
    boolean shared,
    int reuse,
    @Nullable String image,
    int gpus,
    List<String> variables,
    @Nullable String problem,
    @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable String check) {
  /** Without what only the pool's users may know. */
  public PoolStatus advertised() {
    return new PoolStatus(
        name,
        size,
        ready,
        warming,
        claimed,
        user,
        shared,
        reuse,
        /* image= */ null,
        gpus,
        /* variables= */ List.of(),
        /* problem= */ null,
        /* check= */ null);
  }
}
