package dev.berth.model;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.joining;

import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.function.Predicate;

/** Small helpers for the words that people read and type. */
public final class Words {
  private static final int LONGEST_QUOTE = 200;

  private Words() {}

  /** As in "train and 2 more". */
  public static String firstOf(List<String> names) {
    return names.getFirst() + (names.size() == 1 ? "" : " and " + (names.size() - 1) + " more");
  }

  /** {@code OUT_OF_MEMORY} as {@code out-of-memory}. */
  public static String of(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  public static String count(long number, String noun) {
    return number + " " + noun + (number == 1 ? "" : "s");
  }

  /** Users' text as part of a one-line message. */
  public static String quote(String text) {
    boolean cut = text.length() > LONGEST_QUOTE;
    return "'" + printable(cut ? text.substring(0, LONGEST_QUOTE) + "..." : text) + "'";
  }

  /** One word of a shell's command line. In zsh, a leading = is expanded too. */
  public static String forShell(String word) {
    return word.matches("(?!=)[\\w@%+=:,./-]+") ? word : "'" + word.replace("'", "'\\''") + "'";
  }

  /** A command line, quoted so that a shell would read the same words. */
  public static String forShell(List<String> words) {
    return words.stream().map(Words::forShell).collect(joining(" "));
  }

  /** Spells out control characters, so that the text cannot steer a terminal or forge a line. */
  public static String printable(String text) {
    StringBuilder result = new StringBuilder();
    text.codePoints()
        .forEach(point -> {
          if (point == '\n') {
            result.append("\\n");
          } else if (Character.isISOControl(point)
              || Character.getType(point) == Character.FORMAT) {
            result.append(String.format("\\u%04x", point));
          } else {
            result.appendCodePoint(point);
          }
        });
    return result.toString();
  }

  /** Says that {@code typed} is unknown, and suggests one of {@code known} if any is near it. */
  public static String unknown(String noun, String typed, Collection<String> known) {
    String start = typed.substring(0, Math.min(typed.length(), LONGEST_QUOTE));
    // An abbreviation is likelier than a slip: --mem is nearer to --net, and means --memory.
    Predicate<String> extendsIt = candidate -> start.length() > 2 && candidate.startsWith(start);
    Predicate<String> isNear =
        candidate -> {
          int slips = distance(start, candidate);
          // The second holds when letters were only left out, as in "src" for "source".
          return slips <= Math.max(2, candidate.length() / 3)
              || (start.length() > 2 && slips == candidate.length() - start.length());
        };
    return "unknown "
        + noun
        + " "
        + quote(typed)
        + known.stream()
            .filter(isNear)
            .min(
                comparing((String candidate) -> !extendsIt.test(candidate))
                    .thenComparingInt(candidate -> distance(start, candidate))
                    .thenComparing(Comparator.naturalOrder()))
            .map(nearest -> "; did you mean " + quote(nearest) + "?")
            .orElse("");
  }

  private static int distance(String from, String to) {
    int[] row = new int[to.length() + 1];
    Arrays.setAll(row, column -> column);
    for (int i = 0; i < from.length(); i++) {
      int diagonal = row[0]++;
      for (int j = 0; j < to.length(); j++) {
        boolean same = Character.toLowerCase(from.charAt(i)) == Character.toLowerCase(to.charAt(j));
        int replaced = diagonal + (same ? 0 : 1);
        diagonal = row[j + 1];
        row[j + 1] = Math.min(replaced, Math.min(row[j], row[j + 1]) + 1);
      }
    }
    return row[to.length()];
  }
}
