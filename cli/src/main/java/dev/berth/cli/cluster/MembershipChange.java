package dev.berth.cli.cluster;

import static dev.berth.model.BerthException.Kind.FORBIDDEN;
import static dev.berth.model.BerthException.Kind.UNAVAILABLE;

import dev.berth.cli.client.LocalNode;
import dev.berth.cli.client.NodeClient;
import dev.berth.linux.Libc;
import dev.berth.model.BerthException;
import dev.berth.model.NodeStatus;
import dev.berth.worker.cluster.ClusterStatus;
import java.io.IOException;
import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Has the node make, join or leave a cluster, and waits for the worker that follows. */
final class MembershipChange {
  private static final Duration RESTARTING = Duration.ofMinutes(2);
  private static final Duration PAUSE = Duration.ofMillis(100);

  private MembershipChange() {}

  static ClusterStatus make(NodeClient node, String method, String path, @Nullable Object body)
      throws IOException, InterruptedException {
    // The node checks this too, but a node should not be started only to refuse.
    if (Libc.geteuid() != 0) {
      throw FORBIDDEN.because("only root may change who is in a cluster; use sudo");
    }
    LocalNode.ensureRunning(node);
    ClusterStatus next = node.call(method, path, body, ClusterStatus.class);
    long began = System.nanoTime();
    while (!hasArrived(node, next)) {
      if (System.nanoTime() - began > RESTARTING.toNanos()) {
        throw UNAVAILABLE.because(
            "the change is saved, but no new worker has reached Temporal; 'berth doctor' says why");
      }
      Thread.sleep(PAUSE);
    }
    return next;
  }

  private static boolean hasArrived(NodeClient node, ClusterStatus next) {
    try {
      return Objects.equals(
              node.get(ClusterCommand.PATH, ClusterStatus.class).address(), next.address())
          && node.get("/v1/node", NodeStatus.class).temporalReachable();
    } catch (IOException | BerthException betweenWorkers) {
      return false;
    }
  }
}
