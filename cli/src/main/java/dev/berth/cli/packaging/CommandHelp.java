package dev.berth.cli.packaging;

import static java.util.Comparator.comparing;

import java.util.List;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/** A command's help as plain text, from which its man page and its reference are made. */
record CommandHelp(CommandSpec command) {
  /** An option or a parameter, as it is typed, and what it means. */
  record Argument(String term, String meaning) {}

  /** As in {@code berth gpus drain}. */
  String name() {
    return command.qualifiedName();
  }

  String synopsis() {
    return command.commandLine().getHelp().synopsis(0).strip();
  }

  String summary() {
    String header = text(command.usageMessage().header());
    return header.isEmpty() ? description() : header;
  }

  String description() {
    return text(command.usageMessage().description());
  }

  String notes() {
    return text(command.usageMessage().footer());
  }

  /** The options are sorted, since picocli finds some in an order that differs between JVMs. */
  List<Argument> arguments() {
    return Stream.<ArgSpec>concat(
            command.positionalParameters().stream(),
            command.options().stream().sorted(comparing(OptionSpec::longestName)))
        .filter(argument -> !argument.hidden())
        .map(argument -> new Argument(term(argument), String.join(" ", argument.description())))
        .toList();
  }

  List<CommandHelp> children() {
    return command.subcommands().values().stream()
        .map(CommandLine::getCommandSpec)
        .filter(child -> !child.helpCommand() && !child.usageMessage().hidden())
        .distinct()
        .map(CommandHelp::new)
        .toList();
  }

  /** This command and all below it, each before its own subcommands. */
  Stream<CommandHelp> tree() {
    return Stream.concat(Stream.of(this), children().stream().flatMap(CommandHelp::tree));
  }

  private static String term(ArgSpec argument) {
    return argument instanceof OptionSpec option
        ? String.join(", ", option.names())
            + (option.arity().max() > 0 ? " " + option.paramLabel() : "")
        : argument.paramLabel();
  }

  /** Picocli keeps a command's own help as format strings. */
  private static String text(String... lines) {
    return String.join("\n", lines).formatted().strip();
  }
}
