package dev.berth.cli.packaging;

import dev.berth.cli.CompletionCommand;
import dev.berth.cli.Main;
import dev.berth.worker.config.Setting;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Writes the files of a package that follow from the commands and settings, under a directory. */
public final class PackageFiles {
  private PackageFiles() {}

  public static void main(String[] arguments) throws IOException {
    Path share = Path.of(arguments[0]);
    write(share.resolve("bash-completion/completions/berth"), CompletionCommand.script());
    write(share.resolve("berth/berth.yaml"), configuration());
    CommandHelp berth = new CommandHelp(Main.commandLine().getCommandSpec());
    for (ManPage page : berth.tree().map(ManPage::new).toList()) {
      write(share.resolve("man/man1/" + page.name() + ".1"), page.toString());
    }
  }

  private static String configuration() {
    StringBuilder text =
        new StringBuilder(
            """
            # Berth's node. After a change: systemctl restart berth. Running jobs are not affected.
            # A value that is shown is the default, and a word in capitals stands for one of yours.
            """);
    for (Setting<?> setting : Setting.all()) {
      if (!setting.equals(Setting.CONFIG)) {
        text.append("\n# " + setting.help() + "\n#" + setting.key() + ": ")
            .append(setting.shownDefault().orElse(setting.label()))
            .append('\n');
      }
    }
    return text.toString();
  }

  private static void write(Path file, String text) throws IOException {
    Files.createDirectories(file.getParent());
    Files.writeString(file, text);
  }
}
