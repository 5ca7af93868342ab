package dev.berth.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.linux.Directories;
import dev.berth.testing.OnHost;
import dev.berth.testing.Shell;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Two nodes on a site's Temporal that asks for no credentials. */
@OnHost
@Tag(OnHost.LONG)
final class SiteNodesIT {
  @Test
  void doctorFailsAndANameIsOneNodesAtATime() throws Exception {
    Cluster cluster = Cluster.onSiteTemporal(2);
    try {
      Worker holder = cluster.worker("n0");
      Worker twin = cluster.worker("n1");
      Shell.Result doctor = holder.cli("doctor");
      assertThat(doctor.status()).isOne();
      assertThat(doctor.out()).containsPattern("FAULT +temporal .* asks for no credentials");
      assertThat(holder.cli("nodes", "remove", "n1").err()).contains("n1 is alive");
      twin.cli("down").ok();

      twin.start("--node-name=n0");
      Shell.Result refused = twin.shell.finish();
      assertThat(refused.status()).isOne();
      assertThat(refused.err()).contains("another node, at " + holder.address + ", is named n0");

      // The record still says that the killed worker is ready.
      holder.kill();
      holder.start();
      holder.awaitReady();

      // The name of a node that has stopped is free, even for a machine that was reinstalled.
      Directories.delete(twin.home.resolve("state"));
      twin.start();
      twin.awaitReady();
    } finally {
      cluster.close();
    }
  }
}
