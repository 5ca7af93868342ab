package dev.berth.cli.packaging;

import static java.util.stream.Collectors.joining;

import dev.berth.cli.Main;
import dev.berth.worker.config.Setting;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The pages of the manual that are made from the commands' and the settings' own help. */
public final class Reference {
  /** The command that rewrites the pages. */
  public static final String WRITER = "packaging/write-reference";

  private static final String NOTICE = "<!-- Written by " + WRITER + ". Do not edit. -->\n";

  private static final String COMMANDS =
      """
      # Commands

      This is the text of `berth help COMMAND` and of the man pages. Wherever `ID` stands, a job's name or the
      start of its id works too. A `SIZE` or a duration, `D`, is written [as in a spec](spec.md#sizes-and-durations).
      """;

  private static final String SETTINGS =
      """
      # Settings

      Each setting is a flag of `berth node`, a variable, and a key in the [configuration file](../operating/node.md#change-a-setting):
      `--kill-timeout 90s`, `BERTH_KILL_TIMEOUT=90s` or `kill-timeout: 90s`. The flag wins, and then the variable. Separate the
      items of a list with commas, or use a YAML list in the file.

      The file also takes [`users` and `groups`](../operating/policy.md), [`hooks`](../operating/hooks.md) and
      [`pools`](../using/pools.md#define-a-pool).
      """;

  private Reference() {}

  /** Writes the pages into the checkout that is named. */
  public static void main(String[] arguments) throws IOException {
    for (Map.Entry<String, String> page : pages().entrySet()) {
      Files.writeString(Path.of(arguments[0], page.getKey()), page.getValue());
    }
  }

  /** The text of each page, by its path in a checkout. */
  public static Map<String, String> pages() {
    return Map.of(
        "docs/reference/commands.md", NOTICE + commands(),
        "docs/reference/settings.md", NOTICE + settings());
  }

  private static String settings() {
    return paragraphs(
        SETTINGS,
        table(
            List.of("Setting", "Default", "Meaning"),
            Setting.all().stream()
                .map(setting ->
                    List.of(
                        code(setting.key() + ": " + setting.label()),
                        setting.shownDefault().map(Reference::values).orElse(""),
                        prose(setting.help())))));
  }

  private static String commands() {
    CommandHelp berth = new CommandHelp(Main.commandLine().getCommandSpec());
    return paragraphs(
        COMMANDS,
        table(
            List.of("Command", "Purpose"),
            berth.children().stream().map(child -> List.of(link(child), prose(child.summary())))),
        "## Common options",
        "Every command that talks to a node takes the first, and every command that reports takes the second.",
        options(common(berth).stream()),
        berth.tree().skip(1).map(command -> section(command, berth)).collect(joining("\n")));
  }

  private static List<CommandHelp.Argument> common(CommandHelp berth) {
    return Stream.of("--home", "--json")
        .map(name ->
            berth
                .tree()
                .flatMap(command -> command.arguments().stream())
                .filter(argument -> argument.term().startsWith(name))
                .findFirst()
                .orElseThrow())
        .toList();
  }

  private static String section(CommandHelp command, CommandHelp berth) {
    List<CommandHelp.Argument> common = common(berth);
    List<CommandHelp.Argument> own =
        command.arguments().stream().filter(argument -> !common.contains(argument)).toList();
    // The settings have a page of their own.
    List<CommandHelp.Argument> shown =
        command.name().equals("berth node")
            ? own.stream().filter(argument -> !isSetting(argument)).toList()
            : own;
    return paragraphs(
        "## " + command.name(),
        code(command.synopsis()),
        prose(command.summary()),
        prose(command.description()),
        shown.isEmpty() ? "" : options(shown.stream()),
        shown.equals(own) ? "" : "Every [setting](settings.md) is an option too.",
        prose(command.notes()));
  }

  private static boolean isSetting(CommandHelp.Argument option) {
    return Setting.all().stream()
        .anyMatch(setting -> option.term().startsWith("--" + setting.key() + " "));
  }

  private static String options(Stream<CommandHelp.Argument> arguments) {
    return table(
        List.of("Argument", "Meaning"),
        arguments.map(argument -> List.of(code(argument.term()), prose(argument.meaning()))));
  }

  private static String link(CommandHelp command) {
    return "[" + code(command.name()) + "](#" + command.name().replace(' ', '-') + ")";
  }

  private static String table(List<String> heading, Stream<List<String>> rows) {
    return row(heading)
        + "|---".repeat(heading.size())
        + "|\n"
        + rows.map(Reference::row).collect(joining());
  }

  private static String row(List<String> cells) {
    return cells.stream()
        .map(cell -> cell.replace("|", "\\|"))
        .collect(joining(" | ", "| ", " |\n"));
  }

  private static String paragraphs(String... texts) {
    return Stream.of(texts)
        .map(String::strip)
        .filter(text -> !text.isEmpty())
        .collect(joining("\n\n", "", "\n"));
  }

  /** Apart, so that a long list can wrap. */
  private static String values(String list) {
    return Stream.of(list.split(",")).map(Reference::code).collect(joining(", "));
  }

  private static String code(String text) {
    return "`" + text + "`";
  }

  /** Help is plain text, so nothing in it may be taken for markup. */
  private static String prose(String text) {
    return text.replaceAll("[*<$]", "\\\\$0");
  }
}
