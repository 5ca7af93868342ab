package dev.berth.image;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.berth.image.store.Image;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Other people's programs, which make the images and judge the results. */
final class Tools {
  /** Everything about a tree that an image decides, one fact a line. */
  private static final String DESCRIBE =
      """
      find . -mindepth 1 -printf '%p %y %m %U:%G %T@ %l\\n' | sort
      find . -type f -printf '%p %n links\\n' | sort
      find . -type f -exec sha256sum {} + | sort
      find . \\( -type b -o -type c \\) -exec stat -c '%n %t:%T' {} + | sort
      find . -mindepth 1 -print0 | sort -z | xargs -0 getfattr -h -d -m - -e hex
      """;

  private Tools() {}

  static void require(String... programs) {
    assumeTrue(System.getProperty("user.name").equals("root"), "needs root");
    for (String program : programs) {
      assumeTrue(
          Stream.of(System.getenv("PATH").split(":"))
              .anyMatch(directory -> new File(directory, program).canExecute()),
          "needs " + program + " on PATH");
    }
  }

  /** Runs a script in a private mount namespace, and returns what it printed. */
  static String shell(Path directory, String script, String... arguments)
      throws IOException, InterruptedException {
    List<String> command =
        new ArrayList<>(
            List.of("unshare", "--mount", "bash", "-euo", "pipefail", "-c", script, "-"));
    command.addAll(List.of(arguments));
    Process process =
        new ProcessBuilder(command).directory(directory.toFile()).redirectErrorStream(true).start();
    process.getOutputStream().close();
    String output = new String(process.getInputStream().readAllBytes(), ISO_8859_1);
    assertThat(process.waitFor()).as("%s%n%s", script, output).isZero();
    return output;
  }

  /** Mounts the image as a container would, and runs the script at its root. */
  static String inside(ImageStore store, Image image, String script)
      throws IOException, InterruptedException {
    return shell(
        store.layerDirectory(),
        """
        mount -t tmpfs tmpfs /mnt
        mkdir /mnt/upper /mnt/work /mnt/root
        mount -t overlay overlay -o "lowerdir=$1,upperdir=/mnt/upper,workdir=/mnt/work" /mnt/root
        cd /mnt/root
        """
            + script,
        String.join(":", image.lowerDirectories()));
  }

  static String describe(ImageStore store, Image image) throws IOException, InterruptedException {
    require("getfattr");
    return inside(store, image, DESCRIBE);
  }

  static String describe(Path tree) throws IOException, InterruptedException {
    require("getfattr");
    return shell(tree, DESCRIBE);
  }
}
