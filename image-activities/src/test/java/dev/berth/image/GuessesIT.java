package dev.berth.image;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.image.layer.Guesses;
import dev.berth.image.layer.LayerWriter;
import dev.berth.image.layer.TarReader;
import dev.berth.image.store.DiskReserve;
import dev.berth.image.store.Layout;
import dev.berth.model.BerthException;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A layer that begins before those below it comes out as one that waits for them. */
class GuessesIT {
  private static final int STACKS = 150;

  @TempDir Path temporary;

  @Test
  void guessChangesNothingOrIsFoundWrong() throws Exception {
    Tools.require();
    int wrong = 0;
    int right = 0;
    try (Layout layout = new Layout(temporary.resolve("store"))) {
      DiskReserve reserve = new DiskReserve(layout, null, () -> {});
      for (int seed = 0; seed < STACKS; seed++) {
        Random random = new Random(seed);
        List<Path> lower = new ArrayList<>();
        while (lower.size() < 3) {
          byte[] layer = randomLayer(random);
          Path waited = Files.createTempDirectory(temporary, "");
          Object expected = unpack(layer, waited, lower, reserve, false);
          try {
            Path guessed = Files.createTempDirectory(temporary, "");
            assertThat(unpack(layer, guessed, lower, reserve, true))
                .as("seed %d, layer %d", seed, lower.size())
                .isEqualTo(expected);
            right++;
          } catch (Guesses.WrongException _) {
            wrong++;
          }
          lower.addFirst(waited);
        }
      }
    }
    assertThat(wrong).isPositive().isLessThan(right);
  }

  @Test
  void aLayerWithTooMuchToRememberWaitsForThoseBelowBeforeItsEnd() throws Exception {
    Tools.require();
    Tar tar = new Tar();
    String deep = "/directory".repeat(100) + "/file";
    for (int i = 0; i < 60; i++) {
      tar.file(i + deep, "");
    }
    ByteArrayInputStream layer = new ByteArrayInputStream(tar.bytes());
    List<Integer> unreadAtEachWait = new ArrayList<>();
    LayerWriter.Lower lower =
        () -> {
          unreadAtEachWait.add(layer.available());
          return List.of();
        };

    Path tree = Files.createTempDirectory(temporary, "");
    try (Layout layout = new Layout(temporary.resolve("store"))) {
      new LayerWriter(tree, lower, _ -> {}, new DiskReserve(layout, null, () -> {}))
          .write(new TarReader(layer), true);
    }

    assertThat(unreadAtEachWait).singleElement().matches(bytes -> bytes > 20_000);
    assertThat(tree.resolve("59" + deep)).exists();
  }

  /** Returns all that it made, or why it refused. */
  private static Object unpack(
      byte[] layer, Path tree, List<Path> lower, DiskReserve reserve, boolean mayGuess)
      throws IOException, InterruptedException {
    try {
      new LayerWriter(tree, () -> lower, _ -> {}, reserve)
          .write(new TarReader(new ByteArrayInputStream(layer)), mayGuess);
    } catch (BerthException e) {
      return e.getMessage();
    }
    Map<Path, Object> files = new TreeMap<>();
    try (Stream<Path> all = Files.walk(tree)) {
      for (Path file : all.toList()) {
        // A whiteout has the time at which it was made.
        boolean isWhiteout =
            Files.readAttributes(file, BasicFileAttributes.class, NOFOLLOW_LINKS).isOther();
        String compared = isWhiteout ? "unix:mode" : "unix:mode,uid,gid,size,lastModifiedTime";
        files.put(tree.relativize(file), Files.readAttributes(file, compared, NOFOLLOW_LINKS));
      }
    }
    return files;
  }

  private static byte[] randomLayer(Random random) {
    Tar tar = new Tar();
    for (int entries = random.nextInt(1, 6); entries > 0; entries--) {
      String path = randomPath(random);
      int owner = random.nextInt(100);
      switch (random.nextInt(12)) {
        case 0, 1 -> tar.link(path, (random.nextBoolean() ? "/" : "") + randomPath(random));
        case 2 -> tar.hardLink(path, randomPath(random));
        case 3 -> tar.file(path.replaceFirst("(\\w+)$", ".wh.$1"), "");
        case 4 -> tar.directory(".", entry -> entry.setIds(owner, owner));
        case 5, 6, 7 -> tar.file(path, "x".repeat(owner));
        default -> tar.directory(path, entry -> entry.setIds(owner, owner));
      }
    }
    return tar.bytes();
  }

  /** Few names, one the start of another, so that entries and layers often meet. */
  private static String randomPath(Random random) {
    return random
        .ints(random.nextInt(1, 4), 0, 3)
        .mapToObj(List.of("a", "ab", "c")::get)
        .collect(Collectors.joining("/"));
  }
}
