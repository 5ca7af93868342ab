package dev.berth.cli.packaging;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.cli.Main;
import dev.berth.cli.client.NodeClient;
import dev.berth.cli.console.Console;
import dev.berth.linux.Libc;
import dev.berth.model.BerthException;
import dev.berth.worker.config.Home;
import dev.berth.worker.config.Settings;
import dev.berth.worker.report.Logging;
import dev.berth.worker.report.NodeMetrics;
import dev.berth.worker.temporal.TemporalRehearsal;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Map;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.unixdomain.server.UnixDomainServerConnector;

/**
 * Uses each of a node's libraries once, so that their classes get archived. Unlike a node, it needs
 * no root and changes nothing outside the JVM's temporary directory.
 */
public final class NodeRehearsal {
  private NodeRehearsal() {}

  public static void main(String[] arguments) {
    int status = 1;
    try {
      Home home = Home.at(Files.createTempDirectory("node"));
      Main.run("node", "--kill-timeout=never");
      Files.writeString(home.configuration(), "temporal: memory");
      new Settings(Map.of("home", home.sockets().toString()), Map.of()).home();
      Logging.toFile(home.sockets().resolve("log"));
      Libc.geteuid();
      new NodeMetrics().scrape();
      useSqlite();
      useJetty(home);
      TemporalRehearsal.run(home);
      loadOwnClasses();
      status = 0;
    } catch (Exception | LinkageError e) {
      Console.say(e.toString());
    }
    // What was started is simply left, and some of it would keep the JVM alive.
    System.exit(status);
  }

  private static void useSqlite() throws SQLException {
    try (Connection database = DriverManager.getConnection("jdbc:sqlite::memory:");
        Statement query = database.createStatement()) {
      query.executeQuery("SELECT 1").close();
    }
  }

  private static void useJetty(Home home) throws Exception {
    Server server = new Server();
    UnixDomainServerConnector connector = new UnixDomainServerConnector(server);
    connector.setUnixDomainPath(home.apiSocket());
    server.addConnector(connector);
    server.start();
    try {
      new NodeClient(home).get("/", JsonNode.class);
    } catch (BerthException expected) {
      // It serves nothing.
    }
  }

  private static void loadOwnClasses() throws IOException, ClassNotFoundException {
    Path libraries = requireNonNull(Path.of(System.getProperty("java.class.path")).getParent());
    try (DirectoryStream<Path> jars = Files.newDirectoryStream(libraries, "berth*.jar")) {
      for (Path jar : jars) {
        try (ZipFile entries = new ZipFile(jar.toFile())) {
          for (String name : entries.stream().map(ZipEntry::getName).toList()) {
            if (name.endsWith(".class")) {
              Class.forName(
                  name.replaceFirst("\\.class$", "").replace('/', '.'),
                  false,
                  NodeRehearsal.class.getClassLoader());
            }
          }
        }
      }
    }
  }
}
