package dev.berth.image;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.jna.Function;
import dev.berth.image.format.Digests;
import dev.berth.image.registry.Requester;
import org.junit.jupiter.api.Test;

/** Any user can listen on a loopback port, so its number alone does not name a registry. */
class LoopbackIT extends StoreFixture {
  @Test
  void aPortsNextOwnerMustSupplyTheLayersItself() throws Exception {
    byte[] layer = Tar.noise("private", 1000);
    CraftedImage.of(layer).push("loopback");
    int port;
    try (Proxy alices = listenAs(ALICE, 0)) {
      port = Integer.parseInt(alices.host().replaceAll(".*:", ""));
      pull(alices.host() + "/loopback");
      pull(alices.host() + "/loopback", new Requester(0, null));
      assertThat(alices.requests(Digests.of(layer))).hasSize(1);
    }
    try (Proxy bobs = listenAs(BOB, port)) {
      pull(bobs.host() + "/loopback", new Requester(BOB, null));
      assertThat(bobs.requests(Digests.of(layer))).hasSize(1);
    }
  }

  /** A socket belongs to the file system uid of the thread that makes it. */
  private static Proxy listenAs(long uid, int port) throws Exception {
    String upstream = Registries.open();
    new Proxy(upstream).close(); // Loads the classes while their files can be read.
    Function setfsuid = Function.getFunction("c", "setfsuid");
    setfsuid.invokeInt(new Object[] {(int) uid});
    try {
      return new Proxy(upstream, port);
    } finally {
      setfsuid.invokeInt(new Object[] {0});
    }
  }
}
