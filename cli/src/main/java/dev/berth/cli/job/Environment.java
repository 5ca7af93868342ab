package dev.berth.cli.job;

import static dev.berth.model.BerthException.Kind.INVALID;
import static dev.berth.model.Words.quote;

import dev.berth.cli.console.Console;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The variables that a caller gives a job. */
public final class Environment {
  /** The launcher sets LC_ALL so that Java reads UTF-8, and keeps the caller's own here. */
  private static final String CALLER_LOCALE = "BERTH_CALLER_LC_ALL";

  /** The shell's bookkeeping, and what the node sets for each job. */
  private static final Set<String> NOT_INHERITED =
      Set.of("_", "SHLVL", "OLDPWD", "PWD", "TMPDIR", CALLER_LOCALE);

  private static final Pattern LINE =
      Pattern.compile(
          "(?:export\\s+)?([^\\s=]+)\\s*(?:=\\s*(.*))?", Pattern.UNICODE_CHARACTER_CLASS);

  private Environment() {}

  public static Map<String, String> inherited() {
    Map<String, String> variables = new TreeMap<>(System.getenv());
    variables.computeIfPresent(
        "LC_ALL",
        (name, value) ->
            Optional.of(variables.getOrDefault(CALLER_LOCALE, value))
                .filter(text -> !text.isEmpty())
                .orElse(null));
    variables.keySet().removeAll(NOT_INHERITED);
    for (String name : List.copyOf(variables.keySet())) {
      if ((name + variables.get(name)).contains("\uFFFD")) {
        Console.say("leaving out the variable " + quote(name) + ", which is not UTF-8 text");
        variables.remove(name);
      }
    }
    return variables;
  }

  /** Takes NAME=VALUE, or NAME for the caller's own value. */
  public static void put(Map<String, String> variables, String assignment) {
    String[] parts = assignment.split("=", 2);
    String value = parts.length == 2 ? parts[1] : System.getenv(parts[0]);
    if (value != null) {
      variables.put(parts[0], value);
    }
  }

  /** A file of assignments, as Docker Compose reads one, but with nothing expanded. */
  static Map<String, String> parseFile(String text) {
    Map<String, String> variables = new TreeMap<>();
    List<String> lines = text.lines().map(String::strip).toList();
    for (int i = 0; i < lines.size(); i++) {
      Matcher line = LINE.matcher(lines.get(i));
      if (lines.get(i).isEmpty() || lines.get(i).startsWith("#")) {
        continue;
      } else if (!line.matches()) {
        throw INVALID.because("line " + (i + 1) + " is not NAME=VALUE");
      }
      put(
          variables,
          line.group(2) == null
              ? line.group(1)
              : line.group(1) + "=" + unquote(line.group(2), i + 1));
    }
    return variables;
  }

  private static String unquote(String value, int line) {
    if (!value.startsWith("\"") && !value.startsWith("'")) {
      return value.replaceFirst("\\s#.*", "").stripTrailing();
    }
    Matcher quoted = Pattern.compile("([\"'])(.*?)\\1(\\s+#.*)?").matcher(value);
    if (!quoted.matches()) {
      throw INVALID.because("line " + line + " has a quote that does not close at its end");
    }
    return quoted.group(2);
  }
}
