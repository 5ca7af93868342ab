package dev.berth.cli.cluster;

import static dev.berth.model.BerthException.Kind.CONFLICT;
import static dev.berth.model.BerthException.Kind.INVALID;
import static dev.berth.model.Words.quote;

import dev.berth.cli.client.BaseCommand;
import dev.berth.cli.client.NodeClient;
import dev.berth.cli.console.Console;
import dev.berth.linux.Directories;
import dev.berth.model.SpecRules;
import dev.berth.model.Times;
import dev.berth.model.Words;
import dev.berth.worker.cluster.ClusterStatus;
import dev.berth.worker.cluster.Credentials;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

/** {@code berth cluster certificate}. */
@Command(
    name = "certificate",
    header = "Let a scheduler or the temporal command in. For the first node.",
    description =
        "%nWrites ca.crt, tls.crt and tls.key, and prints the variables that Temporal's clients read."
            + " An earlier certificate of that name is revoked.%n")
final class CertificateCommand extends BaseCommand {
  @Parameters(index = "0", paramLabel = "NAME", description = "The client's name.")
  String name = "";

  @Parameters(index = "1", paramLabel = "DIR", description = "A new directory for the files.")
  Path directory = Path.of("");

  @Override
  public Integer call() throws IOException {
    NodeClient node = node();
    String path = pathOf(name);
    String address = node.get(ClusterCommand.PATH, ClusterStatus.class).address();
    // First, so that no working certificate is revoked for one that cannot be saved.
    Path folder = create(directory.toAbsolutePath().normalize());
    try {
      Credentials issued = node.call("PUT", path, null, Credentials.class);
      Console.print(
          String.join(
              "\n",
              variable("TEMPORAL_ADDRESS", String.valueOf(address)),
              variable(
                  "TEMPORAL_TLS_SERVER_CA_CERT_PATH", save(folder, "ca.crt", issued.authority())),
              variable(
                  "TEMPORAL_TLS_CLIENT_CERT_PATH", save(folder, "tls.crt", issued.certificate())),
              variable("TEMPORAL_TLS_CLIENT_KEY_PATH", save(folder, "tls.key", issued.key()))));
      Console.say("the certificate is good until " + Times.local(issued.expiresAt()));
    } catch (IOException | RuntimeException e) {
      Directories.delete(folder);
      throw e;
    }
    return 0;
  }

  /** The directory must be new, since another user could have left links in an existing one. */
  private static Path create(Path folder) throws IOException {
    try {
      return Files.createDirectory(
          folder,
          PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    } catch (FileAlreadyExistsException e) {
      throw CONFLICT.because(quote(folder.toString()) + " exists; name a new directory", e);
    } catch (FileSystemException e) {
      throw INVALID.because("cannot make the directory " + quote(folder.toString()), e);
    }
  }

  private static String save(Path folder, String name, String pem) throws IOException {
    Path file =
        Files.createFile(
            folder.resolve(name),
            PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
    return Files.writeString(file, pem).toString();
  }

  /** As a shell reads it. */
  private static String variable(String name, String value) {
    return name + "=" + Words.forShell(value);
  }

  private static String pathOf(String name) {
    SpecRules.checkName("the name", name);
    return ClusterCommand.PATH + "/clients/" + name;
  }

  @Command(name = "revoke", header = "Shut a client out, and close its connections.")
  static final class Revoke extends BaseCommand {
    @Parameters(paramLabel = "NAME", description = "The name in its certificate.")
    String name = "";

    @Override
    public Integer call() throws IOException {
      node().call("DELETE", pathOf(name), null, ClusterStatus.class);
      return 0;
    }
  }
}
