package dev.berth.model;

import static dev.berth.model.BerthException.Kind.INVALID;
import static dev.berth.model.Words.quote;

import java.util.List;
import java.util.Locale;

/** Linux signal numbers, by the names that people type. */
public final class Signals {
  public static final int HUP = 1;
  public static final int INT = 2;
  public static final int KILL = 9;
  public static final int TERM = 15;
  public static final int CONT = 18;
  public static final int STOP = 19;
  public static final int TSTP = 20;

  private static final int LAST = 64;
  private static final List<String> NAMES =
      List.of(
          ("HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT"
                  + " STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS")
              .split(" "));

  private Signals() {}

  public static int parse(String text) {
    String name = text.strip().toUpperCase(Locale.ROOT).replaceFirst("^SIG", "");
    int number = NAMES.indexOf(name) + 1;
    if (name.matches("\\d{1,2}")) {
      number = Integer.parseInt(name);
    } else if (name.matches("RTMIN\\+\\d{1,2}")) {
      number = 34 + Integer.parseInt(name.substring("RTMIN+".length()));
    }
    if (number < 1 || number > LAST) {
      throw INVALID.because(quote(text) + " is not a signal; write one like TERM, SIGUSR1 or 2");
    }
    return number;
  }
}
