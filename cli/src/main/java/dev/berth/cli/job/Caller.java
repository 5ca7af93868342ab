package dev.berth.cli.job;

import static dev.berth.model.BerthException.Kind.INVALID;
import static dev.berth.model.Words.quote;

import dev.berth.cli.console.Console;
import dev.berth.linux.Proc;
import dev.berth.model.Spec;
import dev.berth.model.Ulimit;
import java.io.IOException;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * What a command would inherit if the caller ran it directly. The launcher changes some of that for
 * the JVM's sake, and notes how it was: see {@code libexec/shield}.
 */
public final class Caller {
  private static final String NOTED = "BERTH_CALLER_";
  private static final String LIMITS = "BERTH_LIMITS_OF_CALLER";
  private static final String NOT_TEXT = "\uFFFD";

  private static final Set<String> SET_BY_LAUNCHER =
      Set.of("LC_ALL", "_JAVA_SR_SIGNUM", "MALLOC_ARENA_MAX", LIMITS);

  /** The shell's bookkeeping, and what the node sets for each job. */
  private static final Set<String> NOT_INHERITED = Set.of("_", "SHLVL", "OLDPWD", "PWD", "TMPDIR");

  /** RDMA needs the node's memlock. The others are the worker's to allow. */
  private static final Set<String> LIMITS_OF_THE_NODE = Set.of("memlock", "nice", "rtprio");

  /** A worker has no other limit unless its operator gave it one. */
  private static final Set<String> USUALLY_LIMITED =
      Set.of("stack", "core", "nproc", "nofile", "sigpending", "msgqueue");

  /** Of the fields of {@code /proc/PID/stat} that follow the program's name. */
  private static final int NICE_FIELD = 16;

  private Caller() {}

  /** Every variable, as the caller had it. */
  private static Map<String, String> environment() {
    Map<String, String> variables = new TreeMap<>(System.getenv());
    removeLauncherVariables(variables);
    for (Map.Entry<String, String> variable : System.getenv().entrySet()) {
      if (variable.getKey().startsWith(NOTED)) {
        variables.put(variable.getKey().substring(NOTED.length()), variable.getValue());
      }
    }
    return variables;
  }

  /** Removes the launcher's notes, and what it set for this JVM alone. */
  public static void removeLauncherVariables(Map<String, String> variables) {
    variables.keySet().removeIf(name -> name.startsWith(NOTED) || SET_BY_LAUNCHER.contains(name));
  }

  /** The variables that a job inherits. */
  public static Map<String, String> variables() {
    Map<String, String> variables = environment();
    variables.keySet().removeAll(NOT_INHERITED);
    for (String name : List.copyOf(variables.keySet())) {
      if ((name + variables.get(name)).contains(NOT_TEXT)) {
        Console.say("leaving out the variable " + quote(name) + ", which is not UTF-8 text");
        variables.remove(name);
      }
    }
    return variables;
  }

  /** The value of one variable, or null. */
  static @Nullable String variable(String name) {
    String value = environment().get(name);
    if (value != null && value.contains(NOT_TEXT)) {
      throw INVALID.because("the variable " + quote(name) + " is not UTF-8 text");
    }
    return value;
  }

  /** A path for the node, where a relative one starts in the current directory. */
  public static Path resolve(Path path) {
    return path.isAbsolute() ? path : Path.of(directory()).resolve(path);
  }

  static String directory() {
    String directory = System.getProperty("user.dir");
    if (directory.contains(NOT_TEXT)) {
      throw INVALID.because(
          "the current directory's name is not UTF-8 text; rename it, or cd to another");
    } else if (directory.endsWith(" (deleted)") && !Files.exists(Path.of(directory))) {
      throw INVALID.because("the current directory has been deleted; cd to another");
    }
    return directory;
  }

  /** PWD, if the caller's shell has another name than this for the directory, through a link. */
  static Map<String, String> pwdVariable(String directory) {
    String name = System.getenv().getOrDefault(NOTED + "PWD", directory);
    try {
      return !name.equals(directory)
              && name.startsWith("/")
              && Files.isSameFile(Path.of(name), Path.of(directory))
          ? Map.of("PWD", name)
          : Map.of();
    } catch (IOException stale) {
      return Map.of();
    }
  }

  /** The job with the caller's resource limits and niceness, except where it sets its own. */
  public static Spec withLimits(Spec spec) {
    Map<String, String> limits = new TreeMap<>();
    for (Map.Entry<String, Ulimit> entry : limits().entrySet()) {
      String name = entry.getKey();
      if (!LIMITS_OF_THE_NODE.contains(name)
          && (USUALLY_LIMITED.contains(name) || entry.getValue().soft() != Ulimit.UNLIMITED)) {
        long most = entry.getValue().hard();
        String asked = spec.ulimits().get(name);
        limits.put(
            name,
            (asked == null ? entry.getValue() : Ulimit.parse(name, asked).atMost(most)).toString());
      }
    }
    spec.ulimits().forEach(limits::putIfAbsent);
    int nice = niceness();
    return spec.toBuilder()
        .ulimits(limits)
        .nice(spec.nice() == null && nice > 0 ? Integer.valueOf(nice) : spec.nice())
        .build();
  }

  /** Refuses a word that would mean something else to the job. */
  public static void checkArguments(List<String> command) throws IOException {
    try {
      Files.readString(Path.of("/proc/self/cmdline"));
    } catch (CharacterCodingException e) {
      // Java replaces such bytes silently.
      throw INVALID.because("an argument is not UTF-8 text", e);
    }
    for (String word : command) {
      // The numbers that bash and zsh give to <(...).
      if (word.contains("/fd/") && word.matches("(.*=)?/(dev|proc/self)/fd/[1-9]\\d")) {
        throw INVALID.because(
            quote(word) + " is not open in a job; use a file, or -i and a pipe into /dev/stdin");
      }
    }
  }

  private static Map<String, Ulimit> limits() {
    return Ulimit.table(System.getenv().getOrDefault(LIMITS, ""));
  }

  private static int niceness() {
    String stat = Proc.read(Proc.ownPid(), "stat");
    return Integer.parseInt(stat.substring(stat.lastIndexOf(')') + 2).split(" ", -1)[NICE_FIELD]);
  }
}
