package dev.berth.pools;

import static dev.berth.pools.TestPools.pool;
import static dev.berth.pools.TestPools.server;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.linux.Directories;
import dev.berth.testing.Host;
import dev.berth.testing.OnHost;
import dev.berth.testing.TestNode;
import dev.berth.worker.pool.Pools;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What a worker does with a pools.json that it cannot use. */
@OnHost
final class PoolFileIT {
  @Test
  @Tag(OnHost.LONG)
  void aWorkerStartsAndEndsTheMembersOfThePoolsThatItLost() throws Exception {
    TestNode node = new TestNode().open();
    try {
      TestPools pools = new TestPools(node.api());
      pools.fill(pool("lost", 1, server()));
      String member = pools.members("lost").get(0);
      node.killWorker();
      Files.writeString(node.home().resolve("state/pools.json"), "{\"format\":1,\"pools\":[{");

      node.start();

      node.api().awaitGone(member);
      assertThat(node.log()).contains("pools.json.damaged-");
      node.assertNothingLeaked();
    } finally {
      node.close();
    }
  }

  @Test
  void everyKindOfDamageIsSetAside() throws Exception {
    for (String damaged :
        List.of(
            "",
            "\0\0\0\0\0\0\0\0",
            "null",
            "{}",
            "{\"format\":1}",
            "{\"format\":1,\"pools\":[{}]}",
            "{\"format\":1,\"pools\":[{\"pool\":{\"name\":\"a\"}}]}")) {
      Path directory = Host.newDirectory();
      Path file = Files.writeString(directory.resolve("pools.json"), damaged);

      assertThat(new Pools(file).all()).isEmpty();

      assertThat(file).doesNotExist();
      assertThat(Directories.list(directory).get(0)).hasContent(damaged);
    }
  }

  @Test
  void aNewerFormatIsRefusedUntouched() throws Exception {
    for (String newer :
        List.of("{\"format\":2,\"pools\":[]}", "{\"groups\":{\"format\":1},\"format\":2}")) {
      Path file = Files.writeString(Host.newDirectory().resolve("pools.json"), newer);
      assertThatThrownBy(() -> new Pools(file)).hasMessageContaining("needs a newer Berth");
      assertThat(file).hasContent(newer);
    }
  }
}
