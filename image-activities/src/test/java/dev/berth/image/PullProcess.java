package dev.berth.image;

import dev.berth.image.registry.Requester;
import dev.berth.image.store.StoreSettings;
import dev.berth.model.BerthException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** {@code PullProcess STORE REFERENCE...} pulls in a JVM of its own, and prints each outcome. */
final class PullProcess {
  private PullProcess() {}

  public static void main(String[] arguments) throws InterruptedException {
    int failures = 0;
    try (ImageStore store =
        ImageStore.open(Path.of(arguments[0]), StoreSettings.withDiskLimit(1L << 40))) {
      for (String reference : List.of(arguments).subList(1, arguments.length)) {
        try {
          System.out.println(
              "pulled " + store.pull(reference, new Requester(0, null), progress -> {}).name());
        } catch (BerthException e) {
          System.out.println(e.kind() + ": " + e.getMessage());
          failures++;
        }
      }
    }
    System.exit(failures);
  }

  static List<String> command(String heap, Path store, String... references) {
    return command(PullProcess.class, heap, store, references);
  }

  static List<String> command(Class<?> main, String heap, Path store, String... references) {
    return Stream.concat(
            Stream.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx" + heap,
                "-XX:TieredStopAtLevel=1",
                "-cp",
                System.getProperty("java.class.path"),
                main.getName(),
                store.toString()),
            Stream.of(references))
        .toList();
  }
}
