package dev.berth.machines;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.testing.Host;
import dev.berth.testing.Shell;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What a script printed inside {@code tests/bin/vm}. */
record Guest(String console) {
  /**
   * Boots a VM, runs a script of {@code tests/bin} in it, and keeps its console in the build
   * folder.
   */
  static Guest run(List<String> options, String script, Path... arguments) throws Exception {
    Path vm = Host.tool("vm");
    List<String> command = new ArrayList<>(List.of(vm.toString()));
    command.addAll(options);
    command.add(
        vm.resolveSibling(script)
            + Arrays.stream(arguments).map(path -> " " + path).collect(joining()));
    ProcessBuilder builder = new ProcessBuilder(command);
    builder.environment().put("VM_TIMEOUT", "1200");
    // Failsafe points it at tests/bin/java, which would hide the guest's /run from the launcher.
    builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
    Shell guest = Shell.start(builder);
    guest.process.waitFor();
    String console = guest.out() + guest.err();
    Files.writeString(Host.CHECKOUT.resolve("tests/target/" + script + ".txt"), console);
    assertThat(guest.process.exitValue()).as(console).isZero();
    return new Guest(console);
  }

  String fact(String name) {
    Matcher line = Pattern.compile("(?m)^fact " + name + ": (.*)$").matcher(console);
    assertThat(line.find()).as("%s in:%n%s", name, console).isTrue();
    return line.group(1);
  }

  void assertOnlyTheGreedyJobsEnded() {
    assertThat(List.of(fact("hog"), fact("storm"), fact("neighbour")))
        .containsExactly("out-of-memory", "out-of-pids", "done exited 7");
  }
}
