package dev.berth.image;

import static dev.berth.model.BerthException.Kind.NO_CAPACITY;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.image.format.Json;
import dev.berth.image.store.Image;
import dev.berth.linux.Directories;
import java.io.ByteArrayInputStream;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** An imported image cannot be fetched again, so the store never collects it. */
class ImportsIT extends StoreFixture {
  private static final long ROOM_FOR_THREE = 7L * MEBIBYTE / 2;

  @Test
  void neitherImportsNorPullsDisplaceAnImport() throws Exception {
    reopen(ROOM_FOR_THREE);
    Image bobs = importAs(BOB, "bobs");
    importAs(ALICE, "first");
    importAs(ALICE, "second");
    long used = store.usedBytes();

    assertRefused(() -> importAs(ALICE, "third"), NO_CAPACITY, "beside the imported images");
    assertRefused(() -> pull(mebibyte("late").push("imports/late")), NO_CAPACITY, "disk limit");
    assertThat(store.usedBytes()).isEqualTo(used);

    reopen(MEBIBYTE);
    store.collect();
    assertThat(store.list(BOB)).containsExactly(bobs);
    assertThat(store.list(ALICE)).hasSize(2);
    reopen(1L << 30);
  }

  @Test
  void anImportIsKeptEvenIfItsRepositoryServesItsLayers() throws Exception {
    String pulled = mebibyte("same").push("imports/same");
    pull(pulled);
    Image imported = load(pulled.replace(":latest", ":mine"), mebibyte("same"));
    reopen(MEBIBYTE / 2);
    store.collect();
    assertThat(store.list(ALICE)).contains(imported);
    reopen(1L << 30);
  }

  @Test
  void tellsImportsFromPullsWhereNoRecordSaysWhich() throws Exception {
    byte[] base = Tar.noise("base", MEBIBYTE);
    pull(CraftedImage.of(base).push("imports/base"));
    String derived = CraftedImage.of(base, Tar.noise("top", MEBIBYTE)).push("imports/derived");
    pull(derived);
    Image built =
        load(derived.replace(":latest", ":dev"), CraftedImage.of(base, Tar.noise("dev", 10)));
    Image bobs = importAs(BOB, "bobs");
    store.close();
    Directories.delete(directory.resolve("records/sources"));

    reopen(MEBIBYTE);
    store.collect();

    assertThat(store.list(ALICE)).contains(built).noneMatch(image -> image.name().equals(derived));
    assertThat(store.list(BOB)).containsExactly(bobs);
    reopen(1L << 30);
  }

  @Test
  void oneUsersImportsLeaveAQuarterOfTheStore() throws Exception {
    reopen(ROOM_FOR_THREE);
    importAs(ALICE, "first");
    importAs(ALICE, "second");

    assertRefused(() -> importAs(ALICE, "third"), NO_CAPACITY, "one user's imports may take");

    assertThat(Directories.list(store.layerDirectory())).hasSize(2);
    load("second", mebibyte("replacement"));
    importAs(BOB, "bobs");
  }

  @Test
  void anArchiveIsImportedWholeOrNotAtAll() throws Exception {
    reopen(ROOM_FOR_THREE);
    Tar archive = new Tar();
    Map<String, byte[]> layers =
        Map.of(
            "small", Tar.noise("small", 10),
            "large", new Tar().file("zeros", new byte[8 * MEBIBYTE]).bytes());
    for (Map.Entry<String, byte[]> layer : layers.entrySet()) {
      archive.file(layer.getKey(), Tar.gzip(layer.getValue()));
      archive.file(layer.getKey() + ".json", CraftedImage.of(layer.getValue()).config());
    }
    archive.file(
        "manifest.json", Json.MAPPER.writeValueAsBytes(List.of(entry("small"), entry("large"))));

    assertRefused(
        () -> store.importArchive(new ByteArrayInputStream(archive.bytes()), null, ALICE),
        NO_CAPACITY,
        "disk limit");
    assertStoreIsEmpty();
  }

  private static Object entry(String name) {
    return Map.of("Config", name + ".json", "RepoTags", List.of(name), "Layers", List.of(name));
  }

  private Image importAs(long uid, String name) throws Exception {
    return store.importArchive(mebibyte(name).archive(name), null, uid).get(0);
  }

  private static CraftedImage mebibyte(String name) {
    return CraftedImage.of(Tar.noise(name, MEBIBYTE));
  }
}
