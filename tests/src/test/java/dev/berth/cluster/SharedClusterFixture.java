package dev.berth.cluster;

import dev.berth.model.Status;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.extension.AfterTestExecutionCallback;
import org.junit.jupiter.api.extension.RegisterExtension;

/**
 * A cluster is costly to start, so the tests of a class share the one that it starts before them.
 */
abstract class SharedClusterFixture {
  static Cluster cluster;

  /** A test that fails shows the nodes' logs, and leaves no jobs to fail the next. */
  @RegisterExtension
  static final AfterTestExecutionCallback afterFailure =
      context -> {
        if (context.getExecutionException().isPresent()) {
          cluster.printLogs();
          for (Status left : cluster.live()) {
            cluster.worker(left.node()).api.stop(left.id(), "0s");
          }
        }
      };

  @AfterAll
  static void closeCluster() throws Exception {
    cluster.close();
  }
}
