package dev.berth.image;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.berth.image.format.Json;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URLDecoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.PrivateKey;
import java.security.Signature;
import java.security.spec.PKCS8EncodedKeySpec;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import java.util.Map;

/** Signs the tokens that docker-registry asks for. Anyone may pull under {@code public/}. */
final class TokenServer implements AutoCloseable {
  static final String IDENTITY_TOKEN = "refresh-me";

  private final HttpServer server =
      HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
  private final String certificate = pemBody(Registries.certificate());
  private final PrivateKey key =
      KeyFactory.getInstance("RSA")
          .generatePrivate(
              new PKCS8EncodedKeySpec(Base64.getDecoder().decode(pemBody(Registries.key()))));

  TokenServer() throws Exception {
    server.createContext("/token", this::answer);
    server.start();
  }

  String realm() {
    return "http://127.0.0.1:" + server.getAddress().getPort() + "/token";
  }

  private void answer(HttpExchange exchange) throws IOException {
    boolean refresh = exchange.getRequestMethod().equals("POST");
    String query =
        refresh
            ? URLDecoder.decode(new String(exchange.getRequestBody().readAllBytes(), UTF_8), UTF_8)
            : exchange.getRequestURI().getQuery();
    String login = exchange.getRequestHeaders().getFirst("Authorization");
    boolean known =
        refresh
            ? query.contains("grant_type=refresh_token&refresh_token=" + IDENTITY_TOKEN)
            : ("Basic " + Base64.getEncoder().encodeToString("alice:open:sesame".getBytes(UTF_8)))
                .equals(login);
    if (!query.contains("service=test") || (!known && (refresh || login != null))) {
      Proxy.reply(exchange, 401, "");
      return;
    }
    String repository = query.replaceAll(".*scope=repository:([^:]+):pull.*", "$1");
    List<String> actions = known || repository.startsWith("public/") ? List.of("pull") : List.of();
    String token =
        sign(
            Map.of(
                "iss",
                "test",
                "aud",
                "test",
                "exp",
                Instant.now().getEpochSecond() + 300,
                "access",
                List.of(Map.of("type", "repository", "name", repository, "actions", actions))));
    Proxy.reply(
        exchange,
        200,
        Json.MAPPER.writeValueAsString(Map.of(refresh ? "access_token" : "token", token)));
  }

  private String sign(Map<String, Object> claims) throws IOException {
    Base64.Encoder encoder = Base64.getUrlEncoder().withoutPadding();
    String content =
        encoder.encodeToString(
                Json.MAPPER.writeValueAsBytes(Map.of("alg", "RS256", "x5c", List.of(certificate))))
            + "."
            + encoder.encodeToString(Json.MAPPER.writeValueAsBytes(claims));
    try {
      Signature signature = Signature.getInstance("SHA256withRSA");
      signature.initSign(key);
      signature.update(content.getBytes(UTF_8));
      return content + "." + encoder.encodeToString(signature.sign());
    } catch (GeneralSecurityException e) {
      throw new IOException(e);
    }
  }

  private static String pemBody(Path file) throws IOException {
    return Files.readString(file).replaceAll("-----.*-----|\\s", "");
  }

  @Override
  public void close() {
    server.stop(0);
  }
}
