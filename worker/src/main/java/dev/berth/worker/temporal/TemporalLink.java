package dev.berth.worker.temporal;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.berth.linux.Proc;
import dev.berth.linux.Threads;
import dev.berth.model.BerthException;
import dev.berth.model.Words;
import dev.berth.workflow.NamedSteps;
import dev.berth.workflow.Names;
import dev.berth.workflow.NodeActivities;
import dev.berth.workflow.Payloads;
import dev.berth.workflow.saga.DestroyWorkflow;
import dev.berth.workflow.saga.LaunchWorkflow;
import dev.berth.workflow.saga.RepairWorkflow;
import io.grpc.StatusRuntimeException;
import io.temporal.api.workflowservice.v1.DescribeNamespaceRequest;
import io.temporal.client.WorkflowClient;
import io.temporal.client.WorkflowClientOptions;
import io.temporal.serviceclient.WorkflowServiceStubs;
import io.temporal.worker.NonDeterministicException;
import io.temporal.worker.Worker;
import io.temporal.worker.WorkerFactory;
import io.temporal.worker.WorkerFactoryOptions;
import io.temporal.worker.WorkerOptions;
import io.temporal.worker.WorkflowImplementationOptions;
import java.io.Closeable;
import java.time.Duration;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The node's client and worker. They share one client, without which no start is eager. */
public final class TemporalLink implements Closeable {
  private static final Logger log = LoggerFactory.getLogger(TemporalLink.class);

  /** Well above what launches can hold: see NodeActivityWorker. */
  private static final int SLOTS = 400;

  private final TemporalService service;
  private final WorkflowServiceStubs stubs;
  private final WorkflowClient client;
  private final WorkerFactory factory;
  private final Worker own;
  private final Worker shared;
  private final Thread keeper = Threads.named("temporal-link").newThread(this::keepConnected);
  private final Consumer<BerthException> fatal;
  private volatile @Nullable String failure = "it has not answered yet";

  private volatile Runnable admission = () -> {};

  /** The service's count of new databases when its search attributes were last checked. */
  private volatile int prepared;

  /** {@code fatal} hears if the server is set up in a way that the node cannot work with. */
  public TemporalLink(TemporalService service, String node, Consumer<BerthException> fatal) {
    this.fatal = fatal;
    this.service = service;

    stubs =
        WorkflowServiceStubs.newServiceStubs(
            service.connection().addGrpcClientInterceptor(new PatientPolls()).build());
    client =
        WorkflowClient.newInstance(
            stubs,
            WorkflowClientOptions.newBuilder()
                .setNamespace(service.namespace())
                .setIdentity(Proc.ownPid() + "@" + node)
                .setDataConverter(Payloads.converter())
                .build());
    factory =
        WorkerFactory.newInstance(
            client,
            WorkerFactoryOptions.newBuilder()
                .setMaxWorkflowThreadCount(8192)
                .setWorkflowCacheSize(1024)
                .build());
    own = factory.newWorker(Names.taskQueue(node), options(4, 2));
    shared = factory.newWorker(Names.SHARED_QUEUE, options(2, 1));
  }

  /** The worker of the node's own task queue, for registering more with before {@link #serve}. */
  public Worker own() {
    return own;
  }

  /** Likewise for the queue that all nodes poll. Its slots are apart from the node's own. */
  public Worker shared() {
    return shared;
  }

  /** Runs whenever the server has answered a check, and throws if the node must stay out. */
  public void admitBy(Runnable admission) {
    this.admission = admission;
  }

  /** Starts polling as soon as the server answers. */
  public void serve(NodeActivities activities) {
    // One that no longer replays fails, and is replaced; it would otherwise be retried for ever.
    own.registerWorkflowImplementationTypes(
        WorkflowImplementationOptions.newBuilder()
            .setFailWorkflowExceptionTypes(NonDeterministicException.class)
            .build(),
        LaunchWorkflow.class,
        DestroyWorkflow.class,
        RepairWorkflow.class);
    own.registerActivitiesImplementations(activities, new NamedSteps(activities));
    keeper.start();
  }

  public WorkflowClient client() {
    return client;
  }

  public String description() {
    return service.description();
  }

  public boolean hasVisibility() {
    return service.hasVisibility();
  }

  public boolean isReachable() {
    return failure == null && prepared == service.newDatabases();
  }

  public String whyUnreachable() {
    return "Temporal ("
        + description()
        + ") is unreachable: "
        + service.trouble().orElse(String.valueOf(failure));
  }

  @Override
  public void close() {
    keeper.interrupt();
    factory.shutdownNow();
    stubs.shutdownNow();
  }

  private static WorkerOptions options(int workflowPollers, int activityPollers) {
    return WorkerOptions.newBuilder()
        .setMaxConcurrentWorkflowTaskExecutionSize(SLOTS)
        .setMaxConcurrentLocalActivityExecutionSize(SLOTS)
        .setMaxConcurrentActivityExecutionSize(SLOTS)
        .setMaxConcurrentActivityTaskPollers(activityPollers)
        .setMaxConcurrentWorkflowTaskPollers(workflowPollers)
        // A worker that died leaves its workflows' next tasks waiting this long.
        .setStickyQueueScheduleToStartTimeout(Duration.ofSeconds(2))
        // A cold JVM on a busy machine is slow, not deadlocked.
        .setDefaultDeadlockDetectionTimeout(30_000)
        .build();
  }

  private void keepConnected() {

    try {
      while (true) {
        check();
        long next = System.nanoTime() + service.checkInterval().toNanos();
        do {
          Thread.sleep(100);
        } while (isReachable() && System.nanoTime() - next < 0);
      }
    } catch (InterruptedException e) {
      log.debug("the link to Temporal is closed");
    } catch (BerthException e) {
      failure = e.getMessage();
      fatal.accept(e);
    }
  }

  private void check() {
    int newDatabases = service.newDatabases();
    try {
      stubs
          .blockingStub()
          .withDeadlineAfter(5, SECONDS)
          .describeNamespace(
              DescribeNamespaceRequest.newBuilder().setNamespace(service.namespace()).build());
      service.noteAnswer(true);
      admission.run();
      if (!factory.isStarted() || prepared != newDatabases) {
        SearchAttributeCheck.ensure(service, stubs);
        prepared = newDatabases;
        factory.start();
      }
      if (failure != null) {
        log.info("connected to Temporal ({})", description());
      }
      failure = null;
    } catch (StatusRuntimeException e) {
      service.noteAnswer(false);
      String why = Words.printable(service.explain(e));
      // The node's own server is expected to be away at first, and its keeper says why it is later.

      if (!Thread.currentThread().isInterrupted()
          && (failure == null || (service.isRemote() && !why.equals(failure)))) {
        log.warn("Temporal ({}) is unreachable: {}", description(), why);
      }
      failure = why;
      stubs.getRawChannel().resetConnectBackoff();
    }
  }
}
