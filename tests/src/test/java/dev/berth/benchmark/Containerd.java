package dev.berth.benchmark;

import static dev.berth.testing.Eventually.eventually;

import dev.berth.image.store.Image;
import dev.berth.ledger.Job;
import dev.berth.model.Ids;
import dev.berth.testing.Busybox;
import java.io.IOException;
import java.util.List;
import java.util.Map;

/** containerd with runc, through {@code ctr} and through its API. */
final class Containerd extends Peer implements Contender {
  private static final String RUN =
      "ctr run --rm --net-host --cpus %s --memory-limit %d %s "
          .formatted(CPUS, MEBIBYTES << 20, Busybox.NAME);

  Containerd() throws IOException {}

  @Override
  Map<Entry, Contender> open(Image image) throws Exception {
    write(
        "containerd.toml",
        """
        version = 2
        root = "%s/root"
        disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt",
          "io.containerd.snapshotter.v1.aufs", "io.containerd.snapshotter.v1.zfs"]
        """
            .formatted(directory));
    daemon("containerd --config containerd.toml");
    eventually(() -> run("ctr version"));
    run("ctr images import", image.archive().toString());
    return Map.of(Entry.CTR, this, Entry.GRPC, new ContainerdApi(this));
  }

  @Override
  String version() throws Exception {
    return run("containerd --version");
  }

  @Override
  public Job start(List<String> command) throws IOException {
    String id = Ids.random();
    return attached(RUN + id, command, "ctr tasks kill --signal KILL " + id);
  }
}
