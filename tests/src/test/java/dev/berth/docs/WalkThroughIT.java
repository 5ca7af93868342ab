package dev.berth.docs;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.testing.Host;
import dev.berth.testing.OnHost;
import dev.berth.testing.Shell;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A new user types the README's commands and then those of the first-job page. */
@OnHost
@Tag(OnHost.LONG)
final class WalkThroughIT {
  @Test
  void theTranscriptsAreTrue() throws Exception {
    for (String tool : List.of("sudo", "patchelf", "crun", "conmon", "tini", "temporal")) {
      Host.tool(tool);
    }
    Page readme = Page.at(Host.CHECKOUT.resolve("README.md"));
    Page firstJob = Page.at(Host.CHECKOUT.resolve("docs/using/first-job.md"));
    // The README shows its first command without a transcript.
    List<String> commands = new ArrayList<>(List.of(readme.blocks("").getFirst().strip()));
    StringBuilder shown = new StringBuilder();
    for (Page page : List.of(readme, firstJob)) {
      assertThat(page.typed()).as("the commands of %s", page).isNotEmpty();
      commands.addAll(page.typed());
      page.blocks("console").forEach(shown::append);
    }

    String seen = comparable(type(commands));

    int second = seen.indexOf("\n" + Page.PROMPT) + 1;
    assertThat(seen.substring(0, second)).contains("2 simulated GPUs").endsWith("\nGPU-ID\n");
    assertThat(seen.substring(second)).isEqualTo(comparable(shown.toString()));
  }

  private static String type(List<String> commands) throws Exception {
    List<String> words =
        new ArrayList<>(
            List.of(
                "unshare",
                "--mount",
                Host.CHECKOUT.resolve("tests/bin/walk-through").toString(),
                Host.berth().getParent().getParent().toString(),
                Host.newDirectory().toString()));
    words.addAll(commands);
    return Shell.run(words.toArray(String[]::new)).ok();
  }

  /**
   * Without ids and times, nor the widths of columns, which follow from them. A dash is a time too:
   * a table has one until the GPUs are first sampled.
   */
  private static String comparable(String transcript) {
    return transcript
        .replaceAll("GPU-[\\w-]+", "GPU-ID")
        .replaceAll("\\b[0-9a-f]{12}\\b", "ID")
        .replaceAll("\\b(\\d+(ms|[smh]))+\\b|(?<= )-(?=\\s)", "TIME")
        .replaceAll(" +", " ");
  }
}
