package dev.berth.cgroup;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A plain directory stands in for the cgroup. */
final class CgroupTest {
  @TempDir private Path directory;

  /** A claim's own cgroup appears with its first helper, which may be in the middle of a kill. */
  @Test
  void oneThatAppearsJustAfterItWasMissedIsNoError() throws Exception {
    Cgroup cgroup = new Cgroup(directory);
    FutureTask<Void> comingAndGoing =
        new FutureTask<>(() -> {
          for (int i = 0; i < 3000; i++) {
            Files.delete(Files.createFile(directory.resolve("cgroup.freeze")));
          }
          return null;
        });
    new Thread(comingAndGoing).start();

    while (!comingAndGoing.isDone()) {
      cgroup.writeIfPresent("cgroup.freeze", 0);
      assertThat(cgroup.read("cgroup.freeze")).isIn("", "0");
    }
    comingAndGoing.get();
  }

  @Test
  void aFileThatIsThereAndRefusesIsAnError() throws Exception {
    Files.createDirectory(directory.resolve("cgroup.freeze"));
    Cgroup cgroup = new Cgroup(directory);

    assertThatIOException().isThrownBy(() -> cgroup.read("cgroup.freeze"));
    assertThatIOException()
        .isThrownBy(() -> cgroup.writeIfPresent("cgroup.freeze", 0))
        .withMessageStartingWith("cannot write 0 to " + directory);
  }
}
