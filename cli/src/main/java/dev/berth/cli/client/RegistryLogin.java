package dev.berth.cli.client;

import dev.berth.cli.console.Console;
import dev.berth.image.format.Reference;
import dev.berth.image.registry.DockerConfig;
import dev.berth.model.BerthException;
import dev.berth.model.ImageStatus;
import dev.berth.model.Json;
import dev.berth.worker.api.ImageEndpoints;
import java.io.IOException;
import java.util.Arrays;
import java.util.Base64;
import org.jspecify.annotations.Nullable;

/**
 * Sends the login in Docker's config.json to the node. The worker cannot read it, since it never
 * touches a user's files.
 */
public final class RegistryLogin {
  private RegistryLogin() {}

  /**
   * A client for launching a job: with the caller's login, unless the job has no image or the node
   * has it already.
   */
  public static NodeClient forJob(NodeClient node, @Nullable String reference)
      throws IOException, InterruptedException {
    if (reference == null) {
      return node;
    }
    DockerConfig config = new DockerConfig(System.getenv());
    if (!config.exists()) {
      return node;
    }
    Reference wanted = Reference.parse(reference);
    return Arrays.stream(node.acrossRestarts(() -> node.get("/v1/images", ImageStatus[].class)))
            .anyMatch(image -> wanted.means(image.name(), image.digest()))
        ? node
        : loggedIn(node, config, reference);
  }

  /** A client for pulling an image: with the caller's login, if they have one for its registry. */
  public static NodeClient forPull(NodeClient node, String reference) throws InterruptedException {
    return loggedIn(node, new DockerConfig(System.getenv()), reference);
  }

  private static NodeClient loggedIn(NodeClient node, DockerConfig config, String reference)
      throws InterruptedException {
    try {
      return config
          .credentialsFor(reference)
          .map(credentials ->
              node.withHeader(
                  ImageEndpoints.CREDENTIALS_HEADER,
                  Base64.getEncoder().encodeToString(Json.bytes(credentials))))
          .orElse(node);
    } catch (BerthException e) {
      // Most images need no login, and the pull of one that does will say so.
      Console.say(e.getMessage() + "; pulling without them");
      return node;
    }
  }
}
