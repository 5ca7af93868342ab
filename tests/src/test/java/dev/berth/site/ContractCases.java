package dev.berth.site;

import static dev.berth.site.SiteIT.site;
import static dev.berth.testing.Api.job;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.faults.DeadMount;
import dev.berth.model.Json;
import dev.berth.testing.Api;
import dev.berth.testing.Busybox;
import dev.berth.testing.Host;
import dev.berth.testing.TestNode;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Requests made from the OpenAPI description, and a real node's answers held to it. */
abstract class ContractCases {
  private final Api api = site.node.api();

  @Test
  void aJobsLife() throws Exception {
    ask("POST /v1/containers", "", job("read line", "id", "described", "gpus", 1, "stdin", true));
    assertThat(ask("GET /v1/containers", "?all", null)).isNotEmpty();
    ask("GET /v1/containers/{id}", "described", null);
    if (Host.hasControllers()) {
      ask("PATCH /v1/containers/{id}", "described", Map.of("cpus", 0.5));
    }
    ask("POST /v1/containers/{id}/exec", "described", Map.of("command", List.of("true")));
    assertThat(ask("GET /v1/load", "", null)).isNotEmpty();
    assertThat(ask("GET /v1/gpus", "", null)).isNotEmpty();
    ask("GET /v1/containers/{id}/use", "described", null);
    assertThat(ask("GET /v1/cluster/gpus", "?use", null).path("items")).isNotEmpty();
    ask("POST /v1/containers/{id}/input", "described?end", null);
    ask("GET /v1/containers/{id}/wait", "described", null);
    ask("GET /v1/containers/{id}/logs", "described?follow&stream=stdout", null);
    ask("DELETE /v1/containers/{id}", "described?grace=0s&exact", null);
  }

  @Test
  void anArray() throws Exception {
    ask(
        "POST /v1/containers",
        "",
        job("exit 1", "id", "swept", "array", "0-1%1", "hold", true, "env", Map.of("A", "b")));
    assertThat(ask("GET /v1/queue", "?limit=1", null)).isNotEmpty();
    assertThat(ask("GET /v1/containers/{id}/tasks", "swept", null).path("waiting").asText())
        .isEqualTo("0-1");
    ask("GET /v1/nodes/{node}/containers/{id}/tasks", TestNode.NAME + "/swept", null);
    ask(
        "POST /v1/containers/{id}/update",
        "swept",
        Map.of("hold", false, "priority", "low", "timeout", "1h"));
    ask("GET /v1/containers/{id}/wait", "swept", null);
    assertThat(ask("GET /v1/containers", "?array=swept&state=gone", null)).hasSize(2);
    ask("POST /v1/containers/{id}/rerun", "swept?failed", Map.of("id", "swept-again"));
    api.awaitGone("swept-again");
    assertThat(ask("GET /v1/usage", "?since=1d&by=day", null)).isNotEmpty();
  }

  @Test
  void aStuckJob() throws Exception {
    try (DeadMount mount = DeadMount.hangingReads()) {
      String id = mount.catchJob(api, "gpus", 1).id();

      assertThat(ask("DELETE /v1/containers/{id}", id + "?grace=0s", null).path("survivors"))
          .isNotEmpty();
      ask("GET /v1/doctor", "", null);

      mount.release();
      api.awaitGone(id);
    }
  }

  @Test
  void theNode() throws Exception {
    String gpu = api.gpus().get(0).uuid();
    ask("PUT /v1/gpus/{uuid}/drain", gpu + "?reason=test", null);
    ask("POST /v1/gpus/{uuid}/reset", gpu, null);
    ask("DELETE /v1/gpus/{uuid}/drain", gpu, null);
    ask("PUT /v1/node/drain", "?reason=test&wait", null);
    ask("DELETE /v1/node/drain", "", null);
    ask("PUT /v1/nodes/{node}/drain", TestNode.NAME + "?reason=test&wait", null);
    ask("DELETE /v1/nodes/{node}/drain", TestNode.NAME, null);
    ask("GET /v1/node", "", null);
    ask("GET /v1/node/settings", "", null);
    ask("GET /v1/ui", "?workflow=a", null);
    ask("POST /v1/dashboard", "", null);
    ask("GET /metrics", "", null);
  }

  @Test
  void theCluster() throws Exception {
    String there = TestNode.NAME + "/placed";
    assertThat(ask("GET /v1/nodes", "", null)).isNotEmpty();
    ask("GET /v1/stuck", "", null);
    ask("POST /v1/runs", "", job("sleep 600", "id", "placed"));
    ask("GET /v1/runs/{id}", "placed?until=placed", null);
    ask("GET /v1/cluster/containers/{id}", "placed", null);
    ask("GET /v1/containers/{id}/room", "placed", null);
    assertThat(ask("GET /v1/cluster/containers", "?all", null).path("items")).isNotEmpty();
    assertThat(ask("GET /v1/cluster/queue", "", null).path("items")).isNotEmpty();
    ask("GET /v1/cluster/usage", "?node=" + TestNode.NAME, null);
    ask("GET /v1/nodes/{node}/containers/{id}", there, null);
    ask("GET /v1/nodes/{node}/containers/{id}/use", there, null);
    ask("GET /v1/nodes/{node}/containers/{id}/logs", there + "?stream=stdout", null);
    ask("DELETE /v1/nodes/{node}/containers/{id}", there + "?grace=0s", null);
    ask("GET /v1/nodes/{node}/containers/{id}/wait", there, null);
    ask(
        "POST /v1/gangs",
        "",
        Map.of("id", "ganged", "nodes", 1, "job", job("sleep 600", "grace", 0)));
    ask("DELETE /v1/runs/{id}", "ganged", null);
    assertThat(ask("GET /v1/runs/{id}", "ganged?until=ended", null).path("ending")).isNotEmpty();
  }

  @Test
  void pools() throws Exception {
    Map<String, Object> pool =
        Map.of("name", "warm", "size", 1, "reuse", true, "template", job("sleep 600"));
    ask("POST /v1/pools", "", pool);
    ask("PUT /v1/pools/{name}", "warm", pool);
    JsonNode claim = ask("POST /v1/containers", "", job("true", "pool", "warm"));
    assertThat(claim.path("pool")).isNotEmpty();
    api.awaitGone(claim.path("id").asText());
    assertThat(ask("GET /v1/pools", "", null)).isNotEmpty();
    assertThat(ask("GET /v1/node", "", null).path("pools")).isNotEmpty();
    ask("GET /v1/pools/{name}", "warm", null);
    ask("DELETE /v1/pools/{name}", "warm", null);
  }

  @Test
  void images() throws Exception {
    Busybox.importInto(api);

    assertThat(ask("GET /v1/images", "", null)).isNotEmpty();
    ask("PUT /v1/images/shared", "?name=" + Busybox.NAME, null);
    ask("DELETE /v1/images/shared", "?name=" + Busybox.NAME, null);
    ask("DELETE /v1/images", "?name=" + Busybox.NAME, null);
  }

  @Test
  void errors() throws Exception {
    assertThat(ask("GET /v1/containers/{id}", "unheard-of", null, 404).path("error").asText())
        .isEqualTo("not-found");
    ask("POST /v1/containers", "", job("true", "gpus", 99), 409);
  }

  private JsonNode ask(String operation, String subjectAndQuery, Object body) throws Exception {
    return ask(operation, subjectAndQuery, body, 200);
  }

  private JsonNode ask(String name, String subjectAndQuery, Object body, int code)
      throws Exception {
    JsonNode operation = Contract.operations().get(name);
    String[] words = name.split(" ", 2);
    String[] parts = subjectAndQuery.split("[?&]", -1);
    assertThat(
            operation
                .path("parameters")
                .valueStream()
                .map(Contract::follow)
                .map(parameter -> parameter.path("name").asText()))
        .containsAll(Stream.of(parts).skip(1).map(pair -> pair.replaceFirst("=.*", "")).toList());
    if (body != null) {
      check(name, operation.path("requestBody"), Json.bytes(body));
    }

    String path = words[1];
    for (String subject : parts[0].split("/", -1)) {
      path = path.replaceFirst("\\{\\w+}", subject);
    }
    Api.Answer answer =
        api.send(
            words[0],
            path + subjectAndQuery.substring(parts[0].length()),
            body == null ? null : Json.bytes(body));

    assertThat(answer.code()).as(answer.body()).isEqualTo(code);
    JsonNode response =
        Contract.follow(operation.path("responses").path(code == 200 ? "200" : "default"));
    return response.path("content").has("application/json")
        ? check(name, response, answer.body().getBytes(UTF_8))
        : null;
  }

  private static JsonNode check(String name, JsonNode message, byte[] body) throws IOException {
    JsonNode value = Json.MAPPER.readTree(body);
    assertThat(Contract.problems(message.requiredAt("/content/application~1json/schema"), value))
        .as("%s: %s", name, value)
        .isEmpty();
    return value;
  }
}
