package dev.berth.cli.packaging;

import static java.util.stream.Collectors.joining;

import dev.berth.model.Version;
import java.util.Locale;

/** A command's help, in roff. */
record ManPage(CommandHelp help) {
  String name() {
    return help.name().replace(' ', '-');
  }

  @Override
  public String toString() {
    return ".TH "
        + name().toUpperCase(Locale.ROOT)
        + " 1 \"\" \"Berth "
        + Version.CURRENT
        + "\"\n"
        + section("NAME", name() + " \\- " + roff(help.summary()))
        + section("SYNOPSIS", roff(help.synopsis()))
        + section("DESCRIPTION", roff(help.description()))
        + section(
            "OPTIONS",
            help.arguments().stream()
                .map(argument -> entry(argument.term(), argument.meaning()))
                .collect(joining("\n")))
        + section(
            "COMMANDS",
            help.children().stream()
                .map(child -> entry(new ManPage(child).name() + "(1)", child.summary()))
                .collect(joining("\n")))
        + section("NOTES", roff(help.notes()));
  }

  private static String entry(String term, String body) {
    return ".TP\n\\fB" + roff(term) + "\\fR\n" + roff(body);
  }

  private static String section(String title, String body) {
    return body.isEmpty() ? "" : ".SH " + title + "\n" + body + "\n";
  }

  private static String roff(String text) {
    return text.replace("\\", "\\e")
        .replace("-", "\\-")
        // A long list may break after any comma.
        .replaceAll(",(?=\\S)", ",\\\\:")
        .replaceAll("(?m)^([.'])", "\\\\&$1");
  }
}
