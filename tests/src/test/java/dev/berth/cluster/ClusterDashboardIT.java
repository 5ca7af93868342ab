package dev.berth.cluster;

import static dev.berth.testing.Api.job;
import static dev.berth.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.model.Outcome;
import dev.berth.testing.Host;
import dev.berth.testing.OnHost;
import dev.berth.ui.Browser;
import java.net.URI;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** One node's dashboard shows the whole cluster, and says which part of it is missing. */
@OnHost
@Tag(OnHost.LONG)
final class ClusterDashboardIT {
  @Test
  void followsTheClusterAsItLosesANodeAndThenTemporal() throws Exception {
    Cluster cluster = Cluster.onSiteTemporal(2, "--node-timeout=10s");
    try {
      Worker near = cluster.worker("n0");
      Worker far = cluster.worker("n1");
      String user = "" + Cluster.MEMBER;
      String id =
          far.api
              .launch(job("echo from afar; sleep 600", "name", "remote", "user", user, "gpus", 2))
              .id();
      far.api.launch(job("sleep 600", "name", "kept", "user", "" + Cluster.OTHER_MEMBER));
      near.api.launch(job("sleep 600", "name", "local", "user", user, "gpus", 2));
      String waiting =
          near.cliAs(Cluster.MEMBER, "run", "-d", "--any", "--name=unplaced", "--gpus=1", "true")
              .ok()
              .strip();
      String root = near.cli("ui").ok().strip();
      String member = near.cliAs(Cluster.MEMBER, "ui").ok().strip();

      try (Tunnel ssh = new Tunnel(near.name, URI.create(root).getPort());
          Browser browser = new Browser()) {
        browser.open(ssh.reach(member));
        browser.awaitText("n0", "n1", "0 of 4", "remote", "local", "unplaced");
        browser.follow("unplaced");
        browser.awaitText(waiting, "queued");
        browser.click("button", "Stop it");
        eventually(() -> assertThat(cluster.waiting()).isEmpty());
        browser.follow("Jobs");
        assertThat(browser.awaitText(id)).doesNotContain("kept");
        browser.follow("remote");
        browser.awaitText("Log", "from afar\n", "GPU use");
        browser.click("button", "Stop it");
        assertThat(far.api.awaitGone(id).outcome().reason()).isEqualTo(Outcome.Reason.STOPPED);

        far.shell.signal("STOP");
        try {
          eventually(() -> assertThat(cluster.state(far.name)).isEqualTo("lost"));
          for (String address : List.of(member, root)) {
            browser.open(ssh.reach(address));
            assertThat(browser.awaitText("the node n1 is lost", "Last heard", "0 of 2", "local"))
                .doesNotContain("kept");
            browser.saveScreenshot(Host.CHECKOUT.resolve("tests/target/dashboard-cluster.png"));
            for (String page : List.of("Queue", "Jobs", "Usage")) {
              browser.follow(page);

              browser.awaitText("the node n1 is lost");
            }
            browser.open(ssh.reach(address.replace("/?", "/jobs/kept?")));
            browser.awaitText("cannot tell where", "n1 is lost");
          }
        } finally {
          far.shell.signal("CONT");
        }

        cluster.stopTemporal();
        try {
          eventually(() -> assertThat(near.api.node().temporalReachable()).isFalse());
          for (String address : List.of(member, root)) {
            for (String page : List.of("/", "/queue", "/jobs", "/jobs/local", "/usage")) {
              browser.open(ssh.reach(address.replace("/?", page + "?")));
              browser.awaitText(
                  "Live", "Temporal is unreachable", page.equals("/usage") ? user : "local");
            }
          }
        } finally {
          cluster.startTemporal();
        }
      }
    } catch (Exception | AssertionError e) {
      cluster.printLogs();
      throw e;
    } finally {
      cluster.close();
    }
  }
}
