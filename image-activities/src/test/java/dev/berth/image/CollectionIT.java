package dev.berth.image;

import static dev.berth.model.BerthException.Kind.CONFLICT;
import static dev.berth.model.BerthException.Kind.INVALID;
import static dev.berth.model.BerthException.Kind.NOT_FOUND;
import static dev.berth.model.BerthException.Kind.NO_CAPACITY;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.image.format.Digests;
import dev.berth.image.store.Image;
import dev.berth.image.store.StoreSettings;
import dev.berth.linux.Directories;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Leases, the disk limit, and what a restart finds. */
class CollectionIT extends StoreFixture {
  private static final long ROOM_FOR_TWO = 5L * MEBIBYTE / 2;

  @Test
  void storesASharedLayerOnceAndDeletesItWithItsLastName() throws Exception {
    byte[] base = Tar.noise("base", MEBIBYTE);
    load("one", CraftedImage.of(base, Tar.noise("one", 10)));
    Image two =
        store
            .importArchive(CraftedImage.of(base, Tar.noise("two", 10)).archive("two"), null, BOB)
            .get(0);
    assertThat(Directories.list(store.layerDirectory())).hasSize(3);
    store.remove("one", ALICE);
    assertThat(store.usedBytes()).isEqualTo(two.size()).isGreaterThan(MEBIBYTE);
    store.remove("two", BOB);
    assertStoreIsEmpty();
  }

  @Test
  void evictsTheLeastRecentlyUsed() throws Exception {
    reopen(ROOM_FOR_TWO);
    Image old = pullMebibyte("old");
    Image idle = pullMebibyte("idle");
    Thread.sleep(2); // Use is recorded in milliseconds.
    store.lease("job", old);
    store.release("job");
    Image fresh = pullMebibyte("fresh");
    assertThat(store.list(ALICE)).containsExactly(fresh, old);
    assertRefused(() -> store.lease("late", idle), NOT_FOUND, "pull it again");
  }

  @Test
  void aLeaseOutlastsRemovalCollectionAndRestart() throws Exception {
    Image image = loadMebibyte("leased");
    store.lease("job", image);
    assertThat(store.lease("job", pullMebibyte("other"))).isEqualTo(image);
    store.remove("leased", ALICE);
    reopen(MEBIBYTE / 2);
    store.collect();
    assertThat(store.leases()).isEqualTo(Map.of("job", image));
    assertThat(store.readFile(store.leaseOf("job").orElseThrow(), "leased")).isPresent();

    store.release("job");
    store.release("job");
    reopen(MEBIBYTE / 2);
    store.collect();
    assertThat(store.leaseOf("job")).isEmpty();
    assertStoreIsEmpty();
  }

  @Test
  void opensWithoutALeaseThatAPowerFailureTore() throws Exception {
    Image image = loadMebibyte("leased");
    store.lease("whole", image);
    Path torn = Files.createFile(store.layerDirectory().resolveSibling("records/leases/torn.json"));

    reopen(ROOM_FOR_TWO);

    assertThat(store.leases()).isEqualTo(Map.of("whole", image));
    assertThat(torn).doesNotExist();
  }

  @Test
  void refusesAnImageThatDoesNotFitBesideThoseInUse() throws Exception {
    reopen(ROOM_FOR_TWO);
    store.lease("a", pullMebibyte("a"));
    store.lease("b", pullMebibyte("b"));
    byte[] large = Tar.noise("large", MEBIBYTE);
    CraftedImage.of(large).push("large");
    try (Proxy proxy = new Proxy(Registries.open())) {
      assertRefused(() -> pull(proxy.host() + "/large"), NO_CAPACITY, "disk limit of 2 MiB");
      assertThat(proxy.requests(Digests.of(large))).isEmpty();
    }
    assertThat(store.list(ALICE)).hasSize(2);
  }

  @Test
  void stopsALayerThatInflatesPastTheLimit() throws Exception {
    reopen(ROOM_FOR_TWO);
    byte[] zeros = new Tar().file("zeros", new byte[8 * MEBIBYTE]).bytes();
    String reference = CraftedImage.of(zeros).withBlobs(Tar.gzip(zeros)).push("inflates");
    assertRefused(() -> pull(reference), NO_CAPACITY, "disk limit");
    assertStoreIsEmpty();
  }

  @Test
  void aFullDiskFailsThePullAndNotTheNext() throws Exception {
    byte[] zeros = new Tar().file("zeros", new byte[8 * MEBIBYTE]).bytes();
    String inDownload = CraftedImage.of(zeros).push("full/download");
    String inUnpacking = CraftedImage.of(zeros).withBlobs(Tar.gzip(zeros)).push("full/unpacking");
    String fits = CraftedImage.of(Tar.noise("fits", MEBIBYTE)).push("full/fits");
    Path disk = Files.createDirectory(temporary.resolve("disk"));
    String output =
        Tools.shell(
            temporary,
            "mount -t tmpfs -o size=3m tmpfs disk; \"$@\" 2>/dev/null || find disk/scratch disk/downloads -mindepth 1",
            PullProcess.command("64m", disk, inDownload, inUnpacking, fits).toArray(String[]::new));
    String full = "the disk of " + disk + " is too full for it: the node keeps 768KiB free there";
    assertThat(output.lines())
        .containsExactly(
            "no-capacity: cannot pull '" + inDownload + "': " + full,
            "no-capacity: cannot pull '" + inUnpacking + "': layer 1 of 1: " + full,
            "pulled " + fits);
  }

  @Test
  void pullsALayerLargerThanTheHeap() throws Exception {
    String reference =
        CraftedImage.of(new Tar().file("zeros", new byte[48 * MEBIBYTE])).push("streamed");
    assertThat(
            Tools.shell(
                temporary,
                "\"$@\"",
                PullProcess.command("24m", temporary.resolve("other"), reference)
                    .toArray(String[]::new)))
        .contains("pulled " + reference);
  }

  @Test
  void clearsWhatACrashLeft() throws Exception {
    Image named = loadMebibyte("named");
    store.lease("job", loadMebibyte("nameless"));
    store.remove("nameless", ALICE);
    store.release("job");
    store.close();
    Tools.shell(
        directory,
        """
        mkdir -p scratch/half/done layers/unrecorded/file; echo '{' >records/names/draft
        sed -i "s/$(cat /proc/sys/kernel/random/boot_id)/an earlier boot/" records/layers/*
        mkdir downloads/recent downloads/stale; touch -d yesterday downloads/stale
        """);
    reopen(1L << 30);
    store.collect();
    assertThat(store.list(ALICE)).containsExactly(named);
    assertThat(Directories.list(store.layerDirectory()))
        .containsExactly(store.layerDirectory().resolve(named.lowerDirectories().get(0)));
    assertThat(directory.resolve("downloads").toFile().list()).containsExactly("recent");
  }

  @Test
  void opensOnlyADirectoryThatIsItsOwn() throws Exception {
    StoreSettings settings = StoreSettings.withDiskLimit(MEBIBYTE);
    assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(directory)))
        .isEqualTo("rwx------");
    assertRefused(() -> ImageStore.open(directory, settings), CONFLICT, "another worker");
    assertRefused(() -> ImageStore.open(temporary, settings), INVALID, "holds other files");
    Files.writeString(temporary.resolve("format"), "2\n");
    assertRefused(() -> ImageStore.open(temporary, settings), INVALID, "its format is '2'");
  }

  @Test
  void anInterruptStopsAnImportButNotARelease() throws Exception {
    store.lease("job", loadMebibyte("leased"));
    store.remove("leased", ALICE);
    Thread.currentThread().interrupt();
    store.release("job");
    assertThatThrownBy(() -> loadMebibyte("late")).isInstanceOf(InterruptedException.class);
    assertThat(store.leases()).isEmpty();
    assertThat(store.list(ALICE)).isEmpty();
  }

  private Image pullMebibyte(String name) throws Exception {
    return pull(CraftedImage.of(Tar.noise(name, MEBIBYTE)).push("collection/" + name));
  }

  private Image loadMebibyte(String name) throws Exception {
    return load(name, CraftedImage.of(Tar.noise(name, MEBIBYTE)));
  }
}
