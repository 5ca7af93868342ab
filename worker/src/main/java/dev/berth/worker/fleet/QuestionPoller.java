package dev.berth.worker.fleet;

import static dev.berth.model.BerthException.Kind.INVALID;
import static dev.berth.model.Words.quote;

import dev.berth.linux.Threads;
import dev.berth.model.ApiError;
import dev.berth.model.Json;
import dev.berth.worker.temporal.TemporalLink;
import dev.berth.workflow.client.NodeQuestions;
import io.grpc.StatusRuntimeException;
import io.temporal.api.command.v1.Command;
import io.temporal.api.command.v1.CompleteWorkflowExecutionCommandAttributes;
import io.temporal.api.common.v1.Payloads;
import io.temporal.api.enums.v1.CommandType;
import io.temporal.api.enums.v1.QueryResultType;
import io.temporal.api.query.v1.WorkflowQuery;
import io.temporal.api.query.v1.WorkflowQueryResult;
import io.temporal.api.taskqueue.v1.TaskQueue;
import io.temporal.api.workflowservice.v1.PollWorkflowTaskQueueRequest;
import io.temporal.api.workflowservice.v1.PollWorkflowTaskQueueResponse;
import io.temporal.api.workflowservice.v1.RespondQueryTaskCompletedRequest;
import io.temporal.api.workflowservice.v1.RespondWorkflowTaskCompletedRequest;
import io.temporal.api.workflowservice.v1.WorkflowServiceGrpc.WorkflowServiceBlockingStub;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Takes the questions and orders that {@link NodeQuestions} sends. Answering reads files, which
 * workflow code must not do, so this polls their task queue itself.
 */
public final class QuestionPoller implements Closeable {
  private static final Logger log = LoggerFactory.getLogger(QuestionPoller.class);

  private final TemporalLink temporal;
  private final String namespace;
  private final String node;
  private final Parcels parcels = new Parcels();
  private final List<Topic.Handler<?, ?>> handlers;
  private final Thread poller = Threads.named("questions").newThread(this::keepPolling);
  private final Executor threads = Executors.newFixedThreadPool(8, Threads.named("answer"));

  public QuestionPoller(TemporalLink temporal, String node, List<Topic.Handler<?, ?>> handlers) {
    this.temporal = temporal;
    this.node = node;
    this.handlers = new ArrayList<>(handlers);
    this.handlers.add(Parcels.REST.answeredBy(parcels::rest));
    namespace = temporal.client().getOptions().getNamespace();
  }

  public void start() {
    poller.start();
  }

  @Override
  public void close() {
    poller.interrupt();
  }

  private void keepPolling() {
    try {
      while (true) {
        Thread.sleep(poll().toMillis());
      }
    } catch (InterruptedException e) {
      log.debug("no more questions");
    }
  }

  /** Waits for one task, which takes up to a minute. Returns how long to pause before the next. */
  private Duration poll() {
    try {
      if (temporal.isReachable()) {
        PollWorkflowTaskQueueResponse task =
            service()
                .pollWorkflowTaskQueue(
                    PollWorkflowTaskQueueRequest.newBuilder()
                        .setNamespace(namespace)
                        .setIdentity(temporal.client().getOptions().getIdentity())
                        .setTaskQueue(TaskQueue.newBuilder().setName(NodeQuestions.taskQueue(node)))
                        .build());
        if (!task.getTaskToken().isEmpty()) {
          threads.execute(() -> respond(task));
        }
        return Duration.ZERO;
      }
    } catch (StatusRuntimeException e) {
      log.debug("cannot poll for questions: {}", e.toString());
    }
    return Duration.ofMillis(100);
  }

  private void respond(PollWorkflowTaskQueueResponse task) {
    try {
      if (task.hasQuery()) {
        service()
            .respondQueryTaskCompleted(
                RespondQueryTaskCompletedRequest.newBuilder()
                    .setNamespace(namespace)
                    .setTaskToken(task.getTaskToken())
                    .setCompletedType(QueryResultType.QUERY_RESULT_TYPE_ANSWERED)
                    .setQueryResult(answer(task.getQuery()))
                    .build());
        return;
      }
      RespondWorkflowTaskCompletedRequest.Builder end =
          RespondWorkflowTaskCompletedRequest.newBuilder()
              .setNamespace(namespace)
              .setTaskToken(task.getTaskToken())
              .addCommands(
                  Command.newBuilder()
                      .setCommandType(CommandType.COMMAND_TYPE_COMPLETE_WORKFLOW_EXECUTION)
                      .setCompleteWorkflowExecutionCommandAttributes(obey(task)));
      task.getQueriesMap()
          .forEach((id, query) ->
              end.putQueryResults(
                  id,
                  WorkflowQueryResult.newBuilder()
                      .setResultType(QueryResultType.QUERY_RESULT_TYPE_ANSWERED)
                      .setAnswer(answer(query))
                      .build()));
      service().respondWorkflowTaskCompleted(end.build());
    } catch (RuntimeException e) {
      log.warn("cannot answer a question: {}", e.toString());
    }
  }

  /** The workflow that takes the queries has no input, and needs only to end. */
  private CompleteWorkflowExecutionCommandAttributes.Builder obey(
      PollWorkflowTaskQueueResponse task) {
    Payloads order =
        task.getHistory().getEvents(0).getWorkflowExecutionStartedEventAttributes().getInput();
    var end = CompleteWorkflowExecutionCommandAttributes.newBuilder();
    return order.getPayloadsCount() == 0
        ? end
        : end.setResult(answer(task.getWorkflowType().getName(), true, order));
  }

  private Payloads answer(WorkflowQuery query) {
    return answer(query.getQueryType(), false, query.getQueryArgs());
  }

  private Payloads answer(String topic, boolean isOrder, Payloads input) {
    Object answer;
    try {
      Topic.Handler<?, ?> handler =
          handlers.stream()
              .filter(
                  one -> one.topic().name().equals(topic) && one.topic().changesNode() == isOrder)
              .findAny()
              .orElseThrow(
                  () -> INVALID.because("the node " + node + " cannot answer " + quote(topic)));
      answer = parcels.pack(apply(handler, input));
    } catch (IOException | InterruptedException | RuntimeException e) {
      answer = Map.of("error", ApiError.of(e));
    }
    return temporal.client().getOptions().getDataConverter().toPayloads(answer).orElseThrow();
  }

  private static <Q, A> A apply(Topic.Handler<Q, A> handler, Payloads input)
      throws IOException, InterruptedException {
    byte[] json =
        input.getPayloadsCount() == 0 ? new byte[0] : input.getPayloads(0).getData().toByteArray();
    return handler.answer(Json.read(json, handler.topic().question()));
  }

  private WorkflowServiceBlockingStub service() {
    return temporal.client().getWorkflowServiceStubs().blockingStub();
  }
}
