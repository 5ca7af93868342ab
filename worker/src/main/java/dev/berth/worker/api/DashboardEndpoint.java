package dev.berth.worker.api;

import dev.berth.worker.access.Peer;
import java.io.IOException;
import java.time.Instant;

/**
 * {@code /v1/dashboard}: gives the caller a URL with a token that signs them in to the dashboard.
 */
public record DashboardEndpoint(Door door) {
  /** Lets a member in. */
  public interface Door {
    Address admit(Peer member) throws IOException, InterruptedException;
  }

  /** The {@code url} has the member's token. */
  public record Address(String url, Instant expiresAt) {}

  public void addTo(Routes routes) {
    routes.add("POST", "/v1/dashboard", call -> call.reply(door.admit(call.peer())));
  }
}
