package dev.berth.image;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.image.registry.Requester;
import dev.berth.image.store.Image;
import dev.berth.image.store.StoreSettings;
import dev.berth.linux.Directories;
import dev.berth.linux.Disk;
import dev.berth.linux.Threads;
import dev.berth.model.BerthException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;

/** A store whose limit is far larger than its disk: 16 MiB and 400 files, a quarter in reserve. */
class DiskReserveIT extends StoreFixture {
  @Test
  void collectsAndThenRefusesRatherThanTakeTheReserve() throws Exception {
    byte[] zeros = new Tar().file("zeros", new byte[13 * MEBIBYTE]).bytes();
    Tar many = new Tar();
    for (int i = 0; i < 330; i++) {
      many.file("file" + i, "");
    }
    List<String> sources =
        List.of(
            saved("kept", CraftedImage.of(Tar.noise("kept", MEBIBYTE))),
            CraftedImage.of(Tar.noise("old", 4 * MEBIBYTE)).push("reserve/old"),
            CraftedImage.of(zeros).push("reserve/download"),
            CraftedImage.of(zeros).withBlobs(Tar.gzip(zeros)).push("reserve/unpacking"),
            saved("archive", CraftedImage.of(zeros)),
            CraftedImage.of(Tar.noise("new", 4 * MEBIBYTE)).push("reserve/new"),
            saved("twice", CraftedImage.of(Tar.noise("twice", 6 * MEBIBYTE))),
            CraftedImage.of(many).push("reserve/files"));
    Path disk = Files.createDirectory(temporary.resolve("disk"));

    String output =
        Tools.shell(
            temporary,
            "mount -t tmpfs -o size=16m,nr_inodes=400 tmpfs disk; \"$@\" 2>/dev/null",
            PullProcess.command(Filler.class, "64m", disk, sources.toArray(String[]::new))
                .toArray(String[]::new));

    assertThat(output.lines())
        .containsExactly(
            "stored: [kept]",
            "stored: [old, kept]",
            "refused: [old, kept]",
            "refused: [old, kept]",
            "refused: [old, kept]",
            "stored: [new, kept]",
            "refused: [new, kept]",
            "refused: [kept]");
  }

  private String saved(String name, CraftedImage image) throws IOException {
    Files.copy(image.archive(name), temporary.resolve(name));
    return temporary.resolve(name).toString();
  }

  /** Pulls each reference and imports each file, and prints the outcome and all that is amiss. */
  static final class Filler {
    private Filler() {}

    public static void main(String[] arguments) throws Exception {
      Path disk = Path.of(arguments[0]);
      AtomicBoolean wasShort = new AtomicBoolean();
      Thread watcher = Threads.named("watcher").newThread(() -> watch(disk, wasShort));
      watcher.setDaemon(true);
      watcher.start();
      try (ImageStore store = ImageStore.open(disk, StoreSettings.withDiskLimit(200L << 30))) {
        for (String source : List.of(arguments).subList(1, arguments.length)) {
          String outcome = add(store, source, disk);
          List<Image> images = store.list(ALICE);
          boolean tidy =
              Directories.list(disk.resolve("scratch")).isEmpty()
                  && Directories.list(disk.resolve("downloads")).isEmpty()
                  && Directories.list(disk.resolve("layers")).size() == images.size();
          System.out.println(
              outcome
                  + ": "
                  + images.stream().map(image -> image.name().replaceAll(".*/|:\\w+$", "")).toList()
                  + (tidy ? "" : ", with leftovers")
                  + (wasShort.getAndSet(false) ? ", in the reserve" : ""));
        }
      }
    }

    private static String add(ImageStore store, String source, Path disk) throws Exception {
      try {
        if (source.startsWith("/")) {
          store.importArchive(Files.newInputStream(Path.of(source)), null, ALICE);
        } else {
          store.pull(source, new Requester(ALICE, null), progress -> {});
        }
        return "stored";
      } catch (BerthException e) {
        return e.kind() == BerthException.Kind.NO_CAPACITY
                && e.getMessage().contains("the disk of " + disk)
            ? "refused"
            : e.getMessage();
      }
    }

    private static void watch(Path disk, AtomicBoolean wasShort) {
      try {
        while (true) {
          wasShort.compareAndSet(false, Disk.of(disk).isShort());
          LockSupport.parkNanos(200_000);
        }
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }
}
