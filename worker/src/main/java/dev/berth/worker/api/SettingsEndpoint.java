package dev.berth.worker.api;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berth.worker.access.Policy;
import dev.berth.worker.config.Setting;
import dev.berth.worker.config.Settings;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;

/** {@code /v1/node/settings}: what the worker was started with. */
public record SettingsEndpoint(Settings settings) {
  public void addTo(Routes routes) {
    routes.add("GET", "/v1/node/settings", this::serve);
  }

  /** Equal settings give equal text. The file's lists may hold secrets, so they are digests. */
  public static Map<String, String> describe(Settings settings) {
    Map<String, String> all = new TreeMap<>();
    for (Setting<?> setting : Setting.all()) {
      settings.find(setting).ifPresent(value -> all.put(setting.key(), value.toString()));
    }
    // A caller that reached this socket has the same home, though perhaps by another path.
    all.remove(Setting.HOME.key());
    all.put("hooks", digest(settings.hooks()));
    all.put("pools", digest(settings.pools()));
    all.put("users", digest(settings.users().stream().map(SettingsEndpoint::describe).toList()));
    all.put("groups", digest(settings.groups().stream().map(SettingsEndpoint::describe).toList()));
    return all;
  }

  private void serve(Call call) throws IOException {
    Policy.requireRoot(call.peer(), "read the node's settings");
    call.reply(describe(settings));
  }

  private static String describe(Settings.Overrides overrides) {
    Map<String, Object> byKey = new TreeMap<>();
    overrides.values().forEach((setting, value) -> byKey.put(setting.key(), value));
    return overrides.name() + byKey;
  }

  private static String digest(List<?> list) {
    return UUID.nameUUIDFromBytes(list.toString().getBytes(UTF_8)).toString();
  }
}
