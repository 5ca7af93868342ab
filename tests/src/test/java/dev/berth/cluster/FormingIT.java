package dev.berth.cluster;

import static dev.berth.testing.Api.job;
import static dev.berth.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.berth.model.Span;
import dev.berth.model.State;
import dev.berth.model.Status;
import dev.berth.testing.Host;
import dev.berth.testing.OnHost;
import dev.berth.testing.Shell;
import dev.berth.worker.cluster.ClusterStatus;
import dev.berth.worker.temporal.SiteTemporal;
import dev.berth.workflow.Names;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.extension.AfterTestExecutionCallback;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Two machines become a cluster, and part again. Each test goes on from the one before. */
@OnHost
@Tag(OnHost.LONG)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
final class FormingIT {
  private static final List<String> ASK = List.of("operator", "cluster", "health");

  private static Cluster cluster;
  private static Worker first;
  private static Worker second;
  private static String usedToken;
  private static Instant firstExpiry;
  private static boolean broken;

  @RegisterExtension
  static final AfterTestExecutionCallback failures =
      context -> broken |= context.getExecutionException().isPresent();

  @BeforeEach
  void goesOnFromTheLast() {
    assumeFalse(broken, "an earlier step has failed");
  }

  @BeforeAll
  static void start() throws Exception {
    cluster = Cluster.unformed(2);
    first = cluster.worker("n0");
    second = cluster.worker("n1");
  }

  @AfterAll
  static void stop() throws Exception {
    cluster.printLogs();
    cluster.close();
  }

  @Test
  @Order(1)
  void jobsQueuesAndHistoryGoOnThroughInitAndJoin() throws Exception {
    Path go = Host.newDirectory().resolve("go");
    first.api.run(job("true", "id", "earlier"));
    for (Worker worker : cluster.workers) {
      worker.api.launch(job("until [ -e " + go + " ]; do sleep 0.1; done", "id", "a", "gpus", 2));
      worker.api.launch(job("echo waited", "id", "b", "gpus", 2));
    }
    assertThat(first.cliAs(Cluster.MEMBER, "cluster", "init").err()).contains("only root");

    cluster.init();
    usedToken = cluster.token();
    // The token outlives the worker, whose successor issues certificates that soon need renewing.
    first.kill();
    Instant killedAt = Instant.now();
    first.start("--certificate-lifetime=1m");
    first.awaitConnected();
    System.out.println("Measured: Temporal was away for " + Span.between(killedAt, Instant.now()));
    assertThat(second.cli("cluster", "join", usedToken).ok()).contains("10.77.0.10:7443");
    firstExpiry = expiry(second);

    assertThat(cluster.live())
        .extracting(Status::state)
        .containsExactly(State.RUNNING, State.QUEUED, State.RUNNING, State.QUEUED);
    Files.createFile(go);
    for (Worker worker : cluster.workers) {
      assertThat(worker.api.awaitGone("a").outcome().exitCode()).isZero();
      worker.api.awaitGone("b");
      assertThat(worker.api.logs("b")).isEqualTo("waited\n");
      worker.awaitReady();
    }
    assertThat(cluster.temporal("workflow", "show", "-w", Names.launch("n0", "earlier")).ok())
        .contains("WorkflowExecutionCompleted");
    assertThat(first.cli("run", "--node=n1", "--", "id", "-un").ok()).isEqualTo("nobody\n");
    assertThat(Cluster.failure(cluster.run(job("true", "node", "n0", "user", "root"))))
        .as("the first node's policy")
        .startsWith("forbidden");
  }

  @Test
  @Order(2)
  void noUserJobOrOtherAuthorityReachesTemporal() throws Exception {
    Path open = Host.newDirectory();
    Shell.sh(
        """
        cd $1; cp $2 temporal; cp $3 ca.crt
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj '/CN=Berth cluster authority' \
          -keyout other.key -out other.crt 2>&1
        openssl req -x509 -key $4 -subj /CN=tests -CA other.crt -CAkey other.key -out forged.crt
        chmod a+r ca.crt
        """,
        open,
        Host.tool("temporal"),
        cluster.server.variables().get("TEMPORAL_TLS_SERVER_CA_CERT_PATH"),
        cluster.server.variables().get("TEMPORAL_TLS_CLIENT_KEY_PATH"));
    // Root's job has the most that any job can have.
    for (Worker worker : cluster.workers) {
      String tries =
          """
          try() { %1$s/temporal --command-timeout 5s "$@" operator cluster health >/dev/null 2>&1 && echo "in: $*"; }
          try --address unix://%2$s/temporal.sock &
          try --address 10.77.0.10:7233 &
          try --address 10.77.0.10:7443 &
          try --address 10.77.0.10:7443 --tls-ca-path %1$s/ca.crt &
          wait; cat %2$s/state/cluster/credentials.json 2>/dev/null; %1$s/temporal --version | cut -c-8
          """
              .formatted(open, worker.home);
      List<String> asUser = new ArrayList<>(List.of("nsenter", "--net=/run/netns/" + worker.name));
      asUser.addAll(Host.asUser(Cluster.MEMBER, Cluster.GROUP));
      asUser.addAll(List.of("env", "HOME=" + open, "sh", "-c", tries));

      assertThat(Shell.run(asUser.toArray(String[]::new)).out()).isEqualTo("temporal\n");
      assertThat(worker.api.logs(worker.api.run(job(tries)).id())).isEqualTo("temporal\n");
      assertThat(ask(Map.of("TEMPORAL_ADDRESS", "unix://" + worker.home + "/temporal.sock")).ok())
          .as("root")
          .contains("SERVING");
    }
    Map<String, String> forged = new HashMap<>(cluster.server.variables());
    assertThat(ask(forged).ok()).contains("SERVING");
    assertThat(new SiteTemporal("10.77.0.10:7443", forged).admitsAnyone()).isFalse();
    forged.put("TEMPORAL_TLS_CLIENT_CERT_PATH", open + "/forged.crt");
    assertThat(ask(forged).status()).isOne();
    for (String request : List.of("cluster token", "nodes remove n1")) {
      assertThat(first.cliAs(Cluster.MEMBER, request.split(" ")).err()).contains("only root");
    }
    assertThat(second.cli("cluster", "token").err()).contains("on the cluster's first node");
  }

  @Test
  @Order(3)
  void aCertificateRenewsItselfWithNoRestart() throws Exception {
    eventually(Duration.ofMinutes(1), () -> assertThat(expiry(second)).isAfter(firstExpiry));

    assertThat(second.shell.err().split("is listening on", -1)).as("two starts").hasSize(3);
    assertThat(second.cli("doctor").ok()).containsPattern("ok +temporal +10.77.0.10:7443");
  }

  @Test
  @Order(4)
  void nodesComeBackToATemporalThatWasAway() throws Exception {
    cluster.stopTemporal();
    for (Worker worker : cluster.workers) {
      eventually(() -> assertThat(worker.api.node().temporalReachable()).isFalse());
    }
    cluster.startTemporal();

    assertThat(second.api.run(job("true")).outcome().exitCode()).isZero();
    cluster.assertNothingLeaked();
  }

  @Test
  @Order(5)
  void aRemovedNodeIsShutOutAndNoSpentTokenLetsItBackIn() throws Exception {
    String expired = first.cli("cluster", "token", "--ttl=1ms").ok().strip();
    assertThat(second.cli("nodes", "remove", "n0").err()).contains("cannot be removed");

    first.cli("nodes", "remove", "n1").ok();

    eventually(() -> assertThat(second.api.node().temporalReachable()).isFalse());
    eventually(() -> assertThat(second.api.get("/v1/doctor").body()).contains("been removed"));
    eventually(() -> assertThat(cluster.state("n1")).isEqualTo("unknown"));
    for (String token : List.of(usedToken, expired)) {
      Shell.Result refused = second.cli("cluster", "join", token);
      assertThat(refused.status()).isOne();
      assertThat(refused.err()).contains("has been used or has expired").hasLineCount(1);
    }
    second.cli("cluster", "leave").ok();
    assertThat(second.home.resolve("state/cluster")).doesNotExist();
    assertThat(second.api.run(job("true")).outcome().exitCode()).isZero();
  }

  private static Shell.Result ask(Map<String, String> variables) throws Exception {
    return ClusterTemporal.cli(variables, ASK.toArray(String[]::new));
  }

  private static Instant expiry(Worker worker) throws Exception {
    return worker.api.get("/v1/cluster").as(ClusterStatus.class).certificateExpiresAt();
  }
}
