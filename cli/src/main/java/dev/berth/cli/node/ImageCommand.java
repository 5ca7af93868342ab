package dev.berth.cli.node;

import static dev.berth.model.BerthException.Kind.INVALID;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.cli.client.BaseCommand;
import dev.berth.cli.client.LocalNode;
import dev.berth.cli.client.NodeClient;
import dev.berth.cli.client.RegistryLogin;
import dev.berth.cli.client.ReportCommand;
import dev.berth.cli.console.ProgressLine;
import dev.berth.cli.console.Table;
import dev.berth.image.format.Reference;
import dev.berth.model.ImageStatus;
import dev.berth.model.Size;
import java.io.FileInputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

/** {@code berth image}. */
@Command(
    header = "Pull, import, list, remove and share images.",
    subcommands = {
      ImageCommand.Pull.class,
      ImageCommand.Import.class,
      ImageCommand.Ls.class,
      ImageCommand.Rm.class,
      ImageCommand.Share.class,
      ImageCommand.Unshare.class
    })
public final class ImageCommand extends BaseCommand {
  @Override
  public Integer call() {
    throw INVALID.because("say what to do: berth image pull, import, ls, rm, share or unshare");
  }

  private static String sharedPath(String reference) {
    return "/v1/images/shared?name=" + NodeClient.encode(reference);
  }

  private static String table(ImageStatus... images) {
    Table table = new Table().row("NAME", "DIGEST", "SIZE", "FOR");
    for (ImageStatus image : images) {
      table.row(
          image.name(),
          image.digest(),
          new Size(image.sizeBytes()).rounded(),
          image.shared() ? "everyone" : "you");
    }
    return table.toString();
  }

  @Command(
      name = "pull",
      header = "Get an image from its registry, with the login in Docker's config.json.")
  static final class Pull extends ReportCommand {
    @Parameters(
        paramLabel = "REF",
        description = "As in ubuntu:24.04 or ghcr.io/team/train@sha256:...")
    String reference = "";

    @Override
    public Integer call() throws IOException, InterruptedException {
      NodeClient node = RegistryLogin.forPull(node(), Reference.parse(reference).toString());
      LocalNode.ensureRunning(node);
      ImageStatus image;
      try (ProgressLine progress = new ProgressLine()) {
        image =
            node.frames(
                "POST",
                "/v1/images/pull?frames&name=" + NodeClient.encode(reference),
                null,
                frame -> progress.show(frame.text()),
                ImageStatus.class);
      }
      report(image, () -> table(image));
      return 0;
    }
  }

  @Command(name = "import", header = "Take in a docker save or OCI archive.")
  static final class Import extends ReportCommand {
    @Parameters(index = "0", paramLabel = "FILE", description = "The archive, or - for stdin.")
    String file = "";

    @Parameters(
        index = "1",
        arity = "0..1",
        paramLabel = "REF",
        description = "Its name, if not the one in the archive.")
    @Nullable String reference;

    @Override
    public Integer call() throws IOException, InterruptedException {
      try (InputStream archive = file.equals("-") ? System.in : new FileInputStream(file)) {
        NodeClient node = node();
        LocalNode.ensureRunning(node);
        ImageStatus[] images =
            node.call(
                "POST",
                "/v1/images/import"
                    + (reference == null ? "" : "?name=" + NodeClient.encode(reference)),
                archive,
                ImageStatus[].class);
        report(images, () -> table(images));
        return 0;
      } catch (FileNotFoundException e) {
        throw INVALID.because("cannot read " + e.getMessage(), e);
      }
    }
  }

  @Command(name = "ls", aliases = "list", header = "List your images, and the shared ones.")
  static final class Ls extends ReportCommand {
    @Override
    public Integer call() throws IOException {
      ImageStatus[] images = node().get("/v1/images", ImageStatus[].class);
      report(images, () -> table(images));
      return 0;
    }
  }

  @Command(
      name = "rm",
      header = "Forget images. A job that runs from one keeps its layers until it ends.")
  static final class Rm extends BaseCommand {
    @Parameters(paramLabel = "REF", arity = "1..*", description = "The images.")
    List<String> references = new ArrayList<>();

    @Override
    public Integer call() throws IOException {
      for (String reference : references) {
        node()
            .call(
                "DELETE", "/v1/images?name=" + NodeClient.encode(reference), null, JsonNode.class);
      }
      return 0;
    }
  }

  @Command(
      name = "share",
      header =
          "Let every user of this node run one of root's images, which is then never collected.")
  static final class Share extends ReportCommand {
    @Parameters(paramLabel = "REF", description = "An image that root has pulled or imported.")
    String reference = "";

    @Override
    public Integer call() throws IOException {
      ImageStatus image = node().call("PUT", sharedPath(reference), null, ImageStatus.class);
      report(image, () -> table(image));
      return 0;
    }
  }

  @Command(name = "unshare", header = "Stop sharing an image. Jobs that run from it go on.")
  static final class Unshare extends BaseCommand {
    @Parameters(paramLabel = "REF", description = "The image.")
    String reference = "";

    @Override
    public Integer call() throws IOException {
      node().call("DELETE", sharedPath(reference), null, JsonNode.class);
      return 0;
    }
  }
}
