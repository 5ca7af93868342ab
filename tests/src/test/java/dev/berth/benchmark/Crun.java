package dev.berth.benchmark;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.image.store.Image;
import dev.berth.ledger.Job;
import dev.berth.model.Ids;
import dev.berth.model.Json;
import java.io.IOException;
import java.util.List;
import java.util.Map;

/** The floor: crun on a bundle that is there already, with no daemon, record or log. */
final class Crun extends Peer implements Contender {
  private ObjectNode template;

  Crun() throws IOException {}

  @Override
  Map<Entry, Contender> open(Image image) throws Exception {
    run("crun spec");
    template = (ObjectNode) Json.MAPPER.readTree(directory.resolve("config.json").toFile());
    template.withObject("/root").put("path", image.root().toString());
    template.withObject("/process").put("terminal", false);
    template
        .withArray("/linux/namespaces")
        .removeIf(namespace -> namespace.get("type").asText().equals("network"));
    limit(template);
    return Map.of(Entry.CRUN, this);
  }

  /** Gives an OCI spec the limits, as {@code ctr run} would write them. */
  static void limit(ObjectNode spec) {
    ObjectNode resources = spec.withObject("/linux/resources");
    resources.putObject("cpu").put("quota", (int) (CPUS * 100_000)).put("period", 100_000);
    resources.putObject("memory").put("limit", MEBIBYTES << 20);
  }

  @Override
  String version() throws Exception {
    return run("crun --version").lines().findFirst().orElseThrow();
  }

  @Override
  public Job start(List<String> command) throws IOException {
    String id = Ids.random();
    ObjectNode spec = template.deepCopy();
    spec.withObject("/process").set("args", Json.MAPPER.valueToTree(command));
    write(id, spec.toString());
    return attached("crun run --config " + id, List.of(id), "crun kill " + id + " KILL");
  }
}
