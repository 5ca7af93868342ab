package dev.berth.image;

import static dev.berth.model.BerthException.Kind.INVALID;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.image.format.ImageConfig;
import dev.berth.image.store.Image;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Images made by umoci, skopeo and podman must mount as the tree that umoci unpacks. */
class ToolImagesIT extends StoreFixture {
  private static final String BUILD =
      """
      umoci init --layout layout
      umoci new --image layout:v1
      umoci unpack --image layout:v1 bundle
      layer() { (cd bundle/rootfs; eval "$1"); umoci repack --refresh-bundle --image layout:v1 bundle; }
      layer '
        mkdir -p etc usr/bin gone/deep opaque/old becomes-file home/user tmp
        echo root:x:0:0 >etc/users; echo old >etc/deleted; echo x >gone/deep/file; echo x >opaque/old/file
        echo x >becomes-file/child; echo x >becomes-directory
        echo tool >usr/bin/tool; ln usr/bin/tool usr/bin/same; ln -s usr/bin bin; ln -s //etc/./users odd
        echo su >usr/bin/su; chown 7:8 usr/bin/su; chmod 6755 usr/bin/su; chmod 1777 tmp
        echo ping >usr/bin/ping
        setfattr -n security.capability -v 0x01000002ff200000000000000000000000000000 usr/bin/ping
        chown 3000000:3000001 home/user; chmod 700 home/user; setfattr -n user.note -v 0xff00fe0a home/user
        mkfifo fifo; mknod null c 1 3; mknod disk b 259 70000
        echo x >$(printf "caf\\303\\251"); echo x >$(printf "latin\\351"); echo x >$(printf "%0200d" 1)
        touch -d 2001-02-03 etc/users'
      layer '
        rm -r etc/deleted gone becomes-file becomes-directory
        echo file >becomes-file; mkdir becomes-directory; echo x >becomes-directory/child
        echo user:x:1000:1000 >>etc/users; echo x >home/user/file'
      mkdir -p extra/opaque; touch extra/opaque/.wh..wh..opq extra/opaque/new
      tar -C extra -cf extra.tar opaque
      umoci raw add-layer --image layout:v1 extra.tar
      umoci config --image layout:v1 --config.entrypoint /bin/tool --config.cmd a --config.cmd 'b c' \\
        --config.env K=V --config.workingdir /home --config.user 7:8 --config.stopsignal SIGINT
      umoci raw unpack --image layout:v1 expected
      """;
  private static final String COPY = "skopeo --insecure-policy copy -q --dest-tls-verify=false ";

  @TempDir static Path shared;
  private static String expected;

  /** Not before all: an assumption that fails there hides the tests instead of skipping them. */
  @BeforeEach
  void buildOnce() throws Exception {
    Tools.require("umoci", "skopeo", "setfattr");
    if (expected != null) {
      return;
    }
    Tools.shell(shared, BUILD);
    expected = Tools.describe(shared.resolve("expected"));
    assertThat(expected)
        .contains("./opaque/new", "security.capability=0x01000002ff")
        .doesNotContain("opaque/old", "deleted");
  }

  @ParameterizedTest
  @CsvSource({"gzip, --format oci", "docker, --format v2s2"})
  void pulls(String repository, String options) throws Exception {
    String reference = Registries.open() + "/tools/" + repository + ":v1";
    Tools.shell(shared, COPY + options + " oci:layout:v1 docker://$1", reference);
    Image image = pull(reference);
    assertIsTheImage(image);
    assertThat(image.digest())
        .isEqualTo(
            Tools.shell(
                    shared,
                    "skopeo inspect --tls-verify=false --format '{{.Digest}}' docker://$1",
                    reference)
                .strip());
  }

  @Test
  void pullsZstd() throws Exception {
    String reference = Registries.open() + "/tools/zstd:v1";
    String manifest =
        Tools.shell(
            shared,
            COPY
                + "--dest-compress-format zstd oci:layout:v1 oci:zstd:v1\n"
                + COPY
                + "--preserve-digests oci:zstd:v1 docker://$1\nskopeo inspect --raw --tls-verify=false docker://$1",
            reference);
    assertThat(manifest).contains("tar+zstd").doesNotContain("tar+gzip");
    assertIsTheImage(pull(reference));
  }

  @ParameterizedTest
  @CsvSource({
    "docker-archive, cat",
    "docker-archive, gzip",
    "oci-archive, cat",
    "oci-archive, gzip"
  })
  void imports(String format, String filter) throws Exception {
    Path archive = temporary.resolve("archive");
    Tools.shell(
        shared,
        COPY + "oci:layout:v1 $1:$2.tar:a.example/saved:v1; $3 <$2.tar >$2",
        format,
        archive.toString(),
        filter);
    List<Image> images = store.importArchive(Files.newInputStream(archive), null, ALICE);
    assertThat(images).extracting(Image::name).containsExactly("a.example/saved:v1");
    assertIsTheImage(images.get(0));
  }

  @Test
  void anArchiveWithOnlyATagNeedsAName() throws Exception {
    Path archive = temporary.resolve("archive");
    Tools.shell(shared, "tar -C layout -cf $1 .", archive.toString());
    assertRefused(
        () -> store.importArchive(Files.newInputStream(archive), null, ALICE),
        INVALID,
        "give a name");
    store.importArchive(Files.newInputStream(archive), "mine", ALICE);
    assertIsTheImage(store.find("mine", ALICE).orElseThrow());
  }

  @Test
  void pullsAndImportsWhatPodmanBuilds() throws Exception {
    Tools.require("podman");
    String reference = Registries.open() + "/tools/podman:v1";
    Tools.shell(
        temporary,
        """
        mount -t tmpfs tmpfs /run; mount -t tmpfs tmpfs /dev/shm
        podman() { command podman --root "$PWD/podman" --storage-driver vfs --events-backend none --cgroup-manager cgroupfs "$@"; }
        mkdir -p context/app; echo one >context/app/one; ln context/app/one context/app/two
        printf 'FROM scratch\\nCOPY --chown=5:6 app /opt/app\\nCOPY app/one /opt/three\\nCMD ["/opt/three"]\\n' >context/Containerfile
        podman build -q --layers --network none --pull=never -t "$1" context
        podman push -q --tls-verify=false "$1"
        podman save -q -o saved.tar "$1"
        skopeo --insecure-policy copy -q --src-tls-verify=false "docker://$1" oci:layout:v1
        umoci raw unpack --image layout:v1 expected
        """,
        reference);
    Image pulled = pull(reference);
    assertThat(Tools.describe(store, pulled))
        .contains("./opt/app/two")
        .isEqualTo(Tools.describe(temporary.resolve("expected")));
    Image imported =
        store.importArchive(Files.newInputStream(temporary.resolve("saved.tar")), null, BOB).get(0);
    assertThat(imported.lowerDirectories()).isEqualTo(pulled.lowerDirectories());
    assertThat(imported.config().cmd()).containsExactly("/opt/three");
  }

  private void assertIsTheImage(Image image) throws Exception {
    assertThat(Tools.describe(store, image)).isEqualTo(expected);
    assertThat(image.config())
        .isEqualTo(
            new ImageConfig(
                List.of("/bin/tool"),
                List.of("a", "b c"),
                List.of("K=V"),
                "/home",
                "7:8",
                "SIGINT"));
    assertThat(read(image, "/odd")).isEqualTo("root:x:0:0\nuser:x:1000:1000\n");
  }
}
