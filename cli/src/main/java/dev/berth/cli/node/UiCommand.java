package dev.berth.cli.node;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.cli.client.ReportCommand;
import java.io.IOException;
import picocli.CommandLine.Command;

/** {@code berth ui}. */
@Command(
    header = "Print the address of the Temporal UI's list of stuck destroys.",
    description =
        "%nThe address holds a token that is as powerful as root, so only root may ask.%n")
public final class UiCommand extends ReportCommand {
  @Override
  public Integer call() throws IOException {
    JsonNode answer = node().get("/v1/ui", JsonNode.class);
    report(answer, () -> answer.path("url").asText());
    return 0;
  }
}
