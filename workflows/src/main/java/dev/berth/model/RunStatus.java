package dev.berth.model;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How far a job or a gang has come in the cluster.
 *
 * @param waiting why no node has it yet, once that is more than a matter of moments; for an array,
 *     its {@link ArrayStatus#summary}
 * @param members where it runs, by rank; empty until that is final
 * @param ending null until it is over
 */
@JsonIgnoreProperties(ignoreUnknown = true)
public record RunStatus(
    String id, @Nullable String waiting, List<Member> members, @Nullable Ending ending) {
  /** A container on a node. */
  public record Member(String node, String id) {}

  /**
   * Whether it is an array whose tasks are spread over the cluster, and have not all ended. Only
   * the wording of {@code waiting} tells that, so a test pins it.
   */
  public boolean hasOpenTasks() {
    return waiting != null && waiting.matches("(?s)\\d+/\\d+ done.*");
  }
}
