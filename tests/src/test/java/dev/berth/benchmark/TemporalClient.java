package dev.berth.benchmark;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.model.GangStatus;
import dev.berth.model.Ids;
import dev.berth.model.Status;
import dev.berth.testing.TestNode;
import dev.berth.workflow.Names;
import dev.berth.workflow.Payloads;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.temporal.client.WorkflowClient;
import io.temporal.client.WorkflowClientOptions;
import io.temporal.client.WorkflowNotFoundException;
import io.temporal.client.WorkflowOptions;
import io.temporal.client.WorkflowStub;
import io.temporal.serviceclient.WorkflowServiceStubs;
import io.temporal.serviceclient.WorkflowServiceStubsOptions;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeoutException;

/** A scheduler in another process, which has the Java SDK and the embedded server's socket. */
final class TemporalClient implements AutoCloseable {
  private static final String QUEUE = Names.taskQueue(TestNode.NAME);

  private final ManagedChannel channel;
  private final WorkflowClient client;

  TemporalClient(Path socket) {
    channel = channel(socket);
    client =
        WorkflowClient.newInstance(
            WorkflowServiceStubs.newServiceStubs(
                WorkflowServiceStubsOptions.newBuilder().setChannel(channel).build()),
            WorkflowClientOptions.newBuilder().setDataConverter(Payloads.converter()).build());
  }

  static ManagedChannel channel(Path socket) {
    return Grpc.newChannelBuilder("unix://" + socket, InsecureChannelCredentials.create())
        .overrideAuthority("localhost")
        .build();
  }

  Contender launches() {
    return command -> job(Berth.spec(command));
  }

  /**
   * Runs {@code Launch}. The job's end is the result of the {@code Destroy} that the node starts.
   */
  Contender.Job job(Map<String, Object> spec) throws TimeoutException {
    String id = launch(spec).id();
    return () -> Berth.ended(awaitDestroy(id), 0);
  }

  Contender runs() {
    return command -> run(Berth.spec(command));
  }

  Contender.Job run(Map<String, Object> spec) {
    WorkflowStub run = start("Run", QUEUE, Ids.random(), asRoot(spec));
    return () -> Berth.ended(result(run, Status.class), 0);
  }

  Status launch(Map<String, Object> spec) throws TimeoutException {
    String id = Ids.random();
    Map<String, Object> named = asRoot(spec);
    named.put("id", id);
    return result(start("Launch", QUEUE, Names.launch(TestNode.NAME, id), named), Status.class);
  }

  private Status awaitDestroy(String id) throws InterruptedException, TimeoutException {
    WorkflowStub destroy = client.newUntypedWorkflowStub(Names.destroy(TestNode.NAME, id));
    for (int tries = 0; tries < 20_000; tries++) {
      try {
        return result(destroy, Status.class);
      } catch (WorkflowNotFoundException notYet) {
        Thread.sleep(3);
      }
    }
    throw new TimeoutException("the node has not begun to destroy " + id);
  }

  /** Runs a gang of one node to its end. */
  void gang() throws TimeoutException {
    Map<String, Object> gang = Map.of("nodes", 1, "job", asRoot(Berth.spec(Contender.TRUE)));
    GangStatus status =
        result(start("Gang", Names.SHARED_QUEUE, Ids.random(), gang), GangStatus.class);
    assertThat(status.members()).singleElement().satisfies(member -> Berth.ended(member, 0));
  }

  @Override
  public void close() {
    channel.shutdownNow();
  }

  /** As the local API's jobs are, and so that they find root's images and pools. */
  private static Map<String, Object> asRoot(Map<String, Object> spec) {
    Map<String, Object> copy = new HashMap<>(spec);
    copy.put("user", "root");
    return copy;
  }

  private WorkflowStub start(String type, String queue, String id, Object input) {
    WorkflowStub workflow =
        client.newUntypedWorkflowStub(
            type, WorkflowOptions.newBuilder().setTaskQueue(queue).setWorkflowId(id).build());
    workflow.start(input);
    return workflow;
  }

  private static <T> T result(WorkflowStub workflow, Class<T> type) throws TimeoutException {
    return workflow.getResult(2, MINUTES, type);
  }
}
