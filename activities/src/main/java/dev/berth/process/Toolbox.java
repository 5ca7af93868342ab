package dev.berth.process;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.util.Objects.requireNonNullElse;

import dev.berth.ledger.Edits;
import dev.berth.linux.Child;
import dev.berth.linux.Directories;
import dev.berth.model.Spec;
import dev.berth.model.SpecRules;
import dev.berth.sandbox.Sandboxes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The programs that Berth itself runs inside a container, before the job's command. They are copied
 * with their loader and libraries, since an image may have another C library or none.
 */
public final class Toolbox {
  static final Path INSIDE = Sandboxes.INSIDE.resolve("bin");

  /** Variables that would load an image's libraries into the host's programs. */
  static final List<String> LOADER_VARIABLES = List.of("LD_PRELOAD", "LD_AUDIT");

  private static final String LOADER = "ld.so";
  private static final Pattern LIBRARY =
      Pattern.compile("(?m)^\\s*(?:([^/\\s]+) => )?(?:\\S+ => )?(/.*) \\(0x");

  private final Path directory;
  private final Set<String> dynamic = new HashSet<>();

  public Toolbox(Path directory, Path tini) throws IOException, InterruptedException {
    this.directory = Files.createDirectories(directory);
    add("tini", tini);
    add("env", Path.of("/usr/bin/env"));
    add("sh", Path.of("/bin/sh"));
    add("rm", Path.of("/bin/rm"));
  }

  Edits.Bind bind() {
    return Edits.Bind.readOnly(directory, INSIDE);
  }

  /**
   * A process's first command line. It enters the working directory itself, as the user and after
   * the volumes are in place; the runtime would do so as root, and create it if missing.
   */
  List<String> commandLine(Spec spec, boolean asInit) {
    List<String> enter = spec.workdir() == null ? List.of() : List.of("-C", spec.workdir());
    List<String> heldBack =
        LOADER_VARIABLES.stream()
            .filter(name -> holdsBack(name, spec))
            .map(name -> name + "=" + spec.env().get(name))
            .toList();
    List<String> words = new ArrayList<>();
    if (asInit) {
      words.addAll(enter.isEmpty() ? List.of() : env(spec, enter, List.of()));
      words.addAll(program("tini", spec));
      words.add("--");
    }
    if (!asInit || !heldBack.isEmpty()) {
      SpecRules.checkStartsThroughEnv(spec);
      words.addAll(env(spec, asInit ? List.of() : enter, heldBack));
    }
    words.addAll(spec.command());
    return words;
  }

  /** A shell under an init of its own, which is not the container's process 1. */
  List<String> waiting(Spec host, String script) {
    return Stream.of(
            program("tini", host), List.of("--"), program("sh", host), List.of("-c", script))
        .flatMap(List::stream)
        .toList();
  }

  List<String> removal(Spec host, List<String> paths) {
    return Stream.of(program("rm", host), List.of("-rf", "--one-file-system", "--"), paths)
        .flatMap(List::stream)
        .toList();
  }

  /** Whether a variable is set only for the command itself. */
  static boolean holdsBack(String variable, Spec spec) {
    return spec.image() != null
        && LOADER_VARIABLES.contains(variable)
        && spec.env().containsKey(variable);
  }

  private List<String> env(Spec spec, List<String> options, List<String> assignments) {
    return Stream.of(program("env", spec), options, List.of("--"), assignments)
        .flatMap(List::stream)
        .toList();
  }

  List<String> program(String name, Spec spec) {
    String path = INSIDE.resolve(name).toString();
    return spec.image() != null && dynamic.contains(name)
        ? List.of(INSIDE.resolve(LOADER).toString(), "--library-path", INSIDE.toString(), path)
        : List.of(path);
  }

  private void add(String name, Path program) throws IOException, InterruptedException {
    install(name, Files.readAllBytes(program));
    Matcher library = LIBRARY.matcher(Child.run(List.of("ldd", program.toString())).output());
    while (library.find()) {
      dynamic.add(name);
      install(
          requireNonNullElse(library.group(1), LOADER),
          Files.readAllBytes(Path.of(library.group(2))));
    }
  }

  private void install(String name, byte[] content) throws IOException {
    Path file = directory.resolve(name);
    if (!Files.isRegularFile(file, NOFOLLOW_LINKS)
        || !Arrays.equals(Files.readAllBytes(file), content)) {
      Directories.replace(file, content);
    }
    Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rwxr-xr-x"));
  }
}
