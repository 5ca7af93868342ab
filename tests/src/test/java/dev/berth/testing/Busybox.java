package dev.berth.testing;

import dev.berth.model.ImageStatus;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** An image with a static busybox, and no C library or /etc. */
public final class Busybox {
  public static final String NAME = "localhost/busybox:1";

  private Busybox() {}

  /** Makes the OCI layout {@code oci} in a directory, with the tag {@code busybox}. */
  public static void layOut(Path directory) throws IOException, InterruptedException {
    Shell.sh(
        """
        cd $1; mkdir -p base/bin; cp $2 base/bin/busybox
        for name in $(base/bin/busybox --list); do [ -e base/bin/$name ] || ln -s busybox base/bin/$name; done
        tar -C base -cf base.tar .
        $3 init --layout oci; $3 new --image oci:busybox; $3 raw add-layer --image oci:busybox base.tar
        $3 config --image oci:busybox --config.env PATH=/bin
        """,
        directory,
        Host.tool("busybox"),
        Host.tool("umoci"));
  }

  public static void importInto(Api node) throws Exception {
    node.send("POST", "/v1/images/import", Files.readAllBytes(archive())).as(ImageStatus[].class);
  }

  /** The image as {@code docker save} would write it, under {@link #NAME}. */
  public static Path archive() throws IOException, InterruptedException {
    Path directory = Host.newDirectory();
    layOut(directory);
    Shell.sh(
        "cd $1; $2 --insecure-policy copy -q oci:oci:busybox docker-archive:image.tar:$3",
        directory,
        Host.tool("skopeo"),
        NAME);
    return directory.resolve("image.tar");
  }
}
