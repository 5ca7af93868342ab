package dev.berth.cli.job;

import static java.util.Objects.requireNonNull;

import dev.berth.model.Words;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.IntStream;

/** Fits commands into a column. Of commands that are alike, it keeps the words that differ. */
final class CommandCells {
  private static final int WIDTH = 50;
  private static final String CUT = "...";

  /** The program, and what is usually its script. */
  private static final int LEADING_WORDS = 2;

  private CommandCells() {}

  static List<String> of(List<List<String>> commands) {
    List<List<String>> words =
        commands.stream().map(command -> List.of(Words.forShell(command).split(" ", -1))).toList();
    Map<List<Object>, BitSet> differing = new HashMap<>();
    Map<List<Object>, List<String>> first = new HashMap<>();
    for (List<String> command : words) {
      List<String> other = first.computeIfAbsent(kind(command), _ -> command);
      BitSet places = differing.computeIfAbsent(kind(command), _ -> new BitSet());
      IntStream.range(0, command.size())
          .filter(i -> !command.get(i).equals(other.get(i)))
          .forEach(places::set);
    }
    return words.stream()
        .map(command -> cell(command, requireNonNull(differing.get(kind(command)))))
        .toList();
  }

  private static List<Object> kind(List<String> command) {
    return List.of(command.getFirst(), command.size());
  }

  private static String cell(List<String> command, BitSet differing) {
    String text = String.join(" ", command);
    if (text.length() > WIDTH && !differing.isEmpty()) {
      text = differences(command, differing, LEADING_WORDS);
      text = text.length() <= WIDTH ? text : differences(command, differing, 0);
    }
    int half = (WIDTH - CUT.length()) / 2;
    return text.length() <= WIDTH
        ? text
        : text.substring(0, half) + CUT + text.substring(text.length() - half);
  }

  /** Each word that differs, with the option that it is the value of. */
  private static String differences(List<String> command, BitSet differing, int leading) {
    StringJoiner text = new StringJoiner(" ");
    boolean cut = false;
    for (int i = 0; i < command.size(); i++) {
      boolean kept =
          i < leading
              || differing.get(i)
              || (differing.get(i + 1) && command.get(i).startsWith("-"));
      if (kept || !cut) {
        text.add(kept ? command.get(i) : CUT);
      }
      cut = !kept;
    }
    return text.toString();
  }
}
