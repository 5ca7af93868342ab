package dev.berth.machines;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.testing.Host;
import dev.berth.testing.OnHost;
import dev.berth.testing.Shell;
import dev.berth.worker.config.Setting;
import dev.berth.worker.config.Settings;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The tarball, unpacked outside the checkout. */
@OnHost
@Tag(OnHost.LONG)
final class TarballIT {
  private static Path root;

  @BeforeAll
  static void unpack() throws Exception {
    root = Packages.unpack(Packages.build("tarball", Host.newDirectory()));
  }

  @Test
  void runsAJobWithItsOwnTools() throws Exception {
    String script =
        """
        export BERTH_HOME=$2 BERTH_SIMULATE_GPUS=1
        ln -s $1/bin/berth $2/link
        trap '$2/link down --force' EXIT
        $2/link run --gpus 1 -- sh -c 'echo GPU $CUDA_VISIBLE_DEVICES ${LD_LIBRARY_PATH-}'
        $2/link run -d -- sleep 600 >/dev/null
        cat /proc/$(pidof conmon)/maps
        """;

    assertThat(Shell.sh("unset LD_LIBRARY_PATH; " + script, root, Host.newDirectory()))
        .startsWith("GPU 0\n")
        .contains(root + "/libexec/conmon.d/conmon");
    assertThat(Shell.sh("readelf -d $1/libexec/*.d/* $1/libexec/tini", root))
        .doesNotContain("RPATH", "RUNPATH");
    assertThat(root.resolve("lib/cli.jsa")).as("made when the first node starts").exists();
  }

  @Test
  void documentsAndCompletesTheCommands() throws Exception {
    Host.tool("man");
    Path pages = root.resolve("share/man/man1");
    assertThat(
            Shell.sh("for page in $1/*; do man --warnings -l $page 2>&1 >/dev/null; done", pages))
        .isEmpty();
    assertThat(Shell.sh("man -l $1/berth-gpus-drain.1", pages))
        .contains("Take a GPU out of service", "--reason TEXT");
    assertThat(Shell.sh("man -l $1/berth.1", pages)).contains("berth-run(1)", "berth-node(1)");

    String complete =
        "source $0; COMP_LINE='berth run --gp' COMP_WORDS=(berth run --gp) COMP_CWORD=2; _complete_berth; echo ${COMPREPLY[*]}";
    assertThat(
            Shell.run("bash", "-c", complete, root + "/share/bash-completion/completions/berth")
                .out()
                .split("\\s"))
        .containsExactlyInAnyOrder("--gpus", "--gpu-model", "--gpu-memory");
  }

  @Test
  void carriesEveryFileThatItsDocsReferTo() throws Exception {
    Path share = root.resolve("share/berth");
    Pattern reference =
        Pattern.compile("]\\((?<link>[^)#:]+)[)#]|(?<path>\\b(ops|examples)/[\\w./-]*\\w)");
    List<String> pages =
        Shell.sh(
                "find $1/README.md $1/docs $1/docker-compose-temporal.yml -name '*.md' -o -name '*.yml'",
                share)
            .lines()
            .toList();

    for (String name : pages) {
      Path page = Path.of(name);
      assertThat(reference.matcher(Files.readString(page)).results())
          .map(match ->
              match.group("link") != null
                  ? page.resolveSibling(match.group("link"))
                  : share.resolve(match.group("path")))
          .as(name)
          .allMatch(Files::exists);
    }
    assertThat(share.resolve("ops/temporal/certify")).isExecutable();
    assertThat(Shell.sh("find $1 -name node_modules -o -name target", share)).isEmpty();
  }

  @Test
  void theConfigurationIsValidAndShowsEverySetting() throws Exception {
    Path file = root.resolve("share/berth/berth.yaml");

    assertThat(new Settings(Map.of("config", file.toString()), Map.of()).get(Setting.TEMPORAL))
        .isEqualTo("embedded");
    assertThat(Files.readAllLines(file))
        .contains("#kill-timeout: 60s", "#infiniband: gpu-jobs", "#node-name: NAME");
  }
}
