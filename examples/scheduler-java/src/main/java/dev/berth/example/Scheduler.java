package dev.berth.example;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.model.BerthException;
import dev.berth.model.BerthException.Kind;
import dev.berth.model.NodeStatus;
import dev.berth.model.Outcome;
import dev.berth.model.Span;
import dev.berth.model.Spec;
import dev.berth.model.Status;
import dev.berth.workflow.client.BerthClient;
import dev.berth.workflow.client.KnownNode;
import dev.berth.workflow.client.StuckDestroy;
import dev.berth.workflow.client.Submission;
import io.temporal.envconfig.ClientConfigProfile;
import io.temporal.serviceclient.WorkflowServiceStubs;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CancellationException;

/** Lists the nodes, runs a job, cancels another and lists stuck destroys. */
public final class Scheduler {
  /** After node-lost the job may still run, so leave that out unless a job can run twice. */
  private static final Set<Kind> WORTH_RETRYING =
      Set.of(Kind.NO_CAPACITY, Kind.DRAINED, Kind.NODE_LOST);

  private static final int MOST_ATTEMPTS = 3;

  private final BerthClient berth;

  private Scheduler(BerthClient berth) {
    this.berth = berth;
  }

  /** The server, namespace and credentials come from Temporal's own variables. */
  public static void main(String[] arguments) throws IOException, InterruptedException {
    ClientConfigProfile profile = ClientConfigProfile.load();
    WorkflowServiceStubs connection =
        WorkflowServiceStubs.newServiceStubs(profile.toWorkflowServiceStubsOptions());
    try {
      Scheduler scheduler =
          new Scheduler(
              new BerthClient(connection, requireNonNullElse(profile.getNamespace(), "default")));
      scheduler.listNodes();
      scheduler.run(spec("sh", "-c", "echo hello from $USER"));
      scheduler.startAndCancel(spec("sleep", "600"));
      scheduler.listStuckDestroys();
    } finally {
      connection.shutdownNow();
    }
  }

  private void listNodes() {
    for (KnownNode node : berth.nodes()) {
      NodeStatus status = node.status();
      System.out.printf(
          "node %s is %s, with %d of %d GPUs free%n",
          status.name(), node.state(), status.free().gpus(), status.capacity().gpus());
    }
  }

  private void run(Spec spec) throws InterruptedException {
    for (int attempt = 1; ; attempt++) {
      try {
        // A spec without an id gets a new one for each attempt.
        Status job = berth.run(spec);
        Outcome outcome = requireNonNull(job.outcome());
        System.out.printf(
            "%s ended on %s: %s, with exit code %s%n",
            job.id(), job.node(), outcome.reason(), outcome.exitCode());
        return;
      } catch (BerthException e) {
        if (!WORTH_RETRYING.contains(e.kind()) || attempt == MOST_ATTEMPTS) {
          throw e;
        }
        System.out.printf("trying again after %s: %s%n", e.kind(), e.getMessage());
        Thread.sleep(attempt * 5000L);
      }
    }
  }

  private void startAndCancel(Spec spec) throws InterruptedException {
    Submission<Status> job = berth.start(spec);
    for (int look = 0; look < 300 && job.members().isEmpty(); look++) {
      Thread.sleep(100);
    }
    job.members().forEach(member -> System.out.printf("%s is on %s%n", member.id(), member.node()));

    job.cancel();
    try {
      System.out.printf("%s had ended already%n", job.await().id());
    } catch (CancellationException gone) {
      System.out.printf("%s was cancelled%n", job.id());
    }
  }

  private void listStuckDestroys() {
    for (StuckDestroy stuck : berth.stuckDestroys()) {
      System.out.printf(
          "stuck: %s on %s, since %s%n", stuck.container(), stuck.node(), stuck.since());
    }
  }

  private static Spec spec(String... command) {
    return Spec.builder().command(List.of(command)).grace(Span.seconds(5)).build();
  }
}
