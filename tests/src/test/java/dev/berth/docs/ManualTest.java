package dev.berth.docs;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.cli.Main;
import dev.berth.cli.job.Spellings;
import dev.berth.cli.packaging.Reference;
import dev.berth.model.BerthException;
import dev.berth.testing.Host;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import picocli.CommandLine;

/** What can be checked of the manual without a node. */
final class ManualTest {
  private static final String WORD = "(?:'[^']*'|\"[^\"]*\"|[^\\s'\"|&;<>)#])+";

  /** Where a shell would take {@code berth} for a command, with the words that it would get. */
  private static final Pattern CALL =
      Pattern.compile("(?m)(?:^|[(|;&] ?|sudo |\\$ |\\./)berth((?: +" + WORD + ")+)");

  @Test
  void theReferenceIsCurrent() throws IOException {
    for (Map.Entry<String, String> page : Reference.pages().entrySet()) {
      assertThat(Files.readString(Host.CHECKOUT.resolve(page.getKey())))
          .withFailMessage("%s is stale: run %s", page.getKey(), Reference.WRITER)
          .isEqualTo(page.getValue());
    }
  }

  @Test
  void everyLinkLeadsToAFileAndAHeading() throws IOException {
    List<String> broken = new ArrayList<>();
    int links = 0;
    for (Page page : Page.all()) {
      for (String link : page.relativeLinks()) {
        links++;
        if (!resolves(page, link)) {
          broken.add(page + ": " + link);
        }
      }
    }

    assertThat(links).isPositive();
    assertThat(broken).isEmpty();
  }

  @Test
  void theIndexListsEveryPage() throws IOException {
    Page index = Page.at(Host.CHECKOUT.resolve("docs/README.md"));
    Path docs = Host.CHECKOUT.resolve("docs");

    assertThat(index.relativeLinks())
        .containsAll(
            Page.all().stream()
                .filter(page -> page.file().startsWith(docs) && !page.equals(index))
                .map(page -> docs.relativize(page.file()).toString())
                .toList());
  }

  @Test
  void theCommandLineAcceptsEveryExample() throws IOException {
    List<String> refused = new ArrayList<>();
    int examples = 0;
    for (Page page : Page.all()) {
      for (List<String> words : calls(page)) {
        examples++;
        try {
          parse(words);
        } catch (CommandLine.ParameterException | BerthException e) {
          refused.add(page + ": " + words + ": " + e.getMessage());
        }
      }
    }

    assertThat(examples).isPositive();
    assertThat(refused).isEmpty();
  }

  private static boolean resolves(Page page, String link) throws IOException {
    String[] parts = link.split("#", 2);
    Path target = parts[0].isEmpty() ? page.file() : page.file().resolveSibling(parts[0]);
    return Files.exists(target)
        && (parts.length == 1 || Page.at(target).anchors().contains(parts[1]));
  }

  private static List<List<String>> calls(Page page) {
    return Stream.of(page.blocks("sh"), page.blocks(""), page.typed())
        .flatMap(List::stream)
        .flatMap(script -> CALL.matcher(script.replace("\\\n", " ")).results())
        .map(call ->
            Pattern.compile(WORD)
                .matcher(call.group(1))
                .results()
                .map(word -> word.group().replaceAll("['\"]", ""))
                .toList())
        .toList();
  }

  private static void parse(List<String> typed) {
    List<String> words = new ArrayList<>(typed.subList(0, 1));
    List<String> rest = typed.subList(1, typed.size());
    CommandLine berth = Main.commandLine(typed.getFirst());
    if (typed.getFirst().equals("run")) {
      CommandLine run = requireNonNull(berth.getSubcommands().get("run"));
      rest = Spellings.rewrite(rest, run.getCommandSpec().optionsMap());
    }
    words.addAll(rest);
    berth.parseArgs(words.toArray(String[]::new));
  }
}
