package dev.berth.worker.config;

import static dev.berth.model.BerthException.Kind.INVALID;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.hook.Hook;
import dev.berth.model.BerthException;
import dev.berth.model.Documents;
import dev.berth.model.Json;
import dev.berth.model.Pool;
import dev.berth.model.PoolRules;
import dev.berth.model.Words;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A node's settings. A flag beats a variable, and a variable beats the configuration file. */
public final class Settings {
  /** The keys that only the file has. */
  private static final List<String> LISTS = List.of("hooks", "pools", "users", "groups");

  /** The settings that the file can override for a user or a group. */
  private static final List<Setting<?>> PERSONAL =
      List.of(Setting.GPUS_PER_USER, Setting.DEFAULT_TIMEOUT, Setting.MAX_TIMEOUT);

  private record Lists(
      @Nullable List<Hook> hooks,
      @Nullable List<Pool> pools,
      @Nullable Map<String, Map<String, String>> users,
      @Nullable Map<String, Map<String, String>> groups) {}

  /** What the file says for one user or group. An empty value lifts the node's own. */
  public record Overrides(String name, Map<Setting<?>, Optional<?>> values) {}

  private final Map<String, Object> values = new HashMap<>();
  private final Map<String, String> flags;
  private final Map<String, String> environment;
  private final Optional<Membership> membership;
  private Lists lists = new Lists(null, null, null, null);

  /** Checks every value now, so that a mistake stops the node before it does anything. */
  public Settings(Map<String, String> flags, Map<String, String> environment) {
    this.flags = flags;
    this.environment = environment;
    for (Setting<?> setting : Setting.all()) {
      String variable = environment.getOrDefault(setting.variable(), "");
      offer(setting, "--" + setting.key(), flags.get(setting.key()));
      offer(setting, setting.variable(), variable.isEmpty() ? null : variable);
    }
    Path file = file();
    if (find(Setting.CONFIG).isPresent() || Files.exists(file)) {
      readFile(file);
    }
    boolean hasOwnTemporal = find(Setting.TEMPORAL).orElse("embedded").equals("embedded");
    membership = hasOwnTemporal ? Membership.of(home()) : Optional.empty();
    membership.ifPresent(this::takeFrom);
    Setting.all().forEach(setting -> offer(setting, setting.key(), setting.fallback()));
  }

  /** The cluster that this node has made or joined. A {@code temporal} setting overrides it. */
  public Optional<Membership> membership() {
    return membership;
  }

  /** Whether Temporal is a site's or a cluster's, which other nodes reach too. */
  public boolean hasSharedTemporal() {
    return get(Setting.TEMPORAL).contains(":");
  }

  @SuppressWarnings("unchecked") // Only the setting's own parser fills its slot.
  public <T> Optional<T> find(Setting<T> setting) {
    return Optional.ofNullable((T) values.get(setting.key()));
  }

  /** For a setting that has a default. */
  public <T> T get(Setting<T> setting) {
    return find(setting).orElseThrow();
  }

  public List<Hook> hooks() {
    return requireNonNullElse(lists.hooks(), List.of());
  }

  public List<Pool> pools() {
    return requireNonNullElse(lists.pools(), List.of());
  }

  public List<Overrides> users() {
    return overrides("users", lists.users());
  }

  /** In the file's order. */
  public List<Overrides> groups() {
    return overrides("groups", lists.groups());
  }

  /** The settings that a worker started now, in the same way, would have. */
  public Settings readAgain() {
    return new Settings(flags, environment);
  }

  public Map<String, String> environment() {
    return environment;
  }

  public Home home() {
    return find(Setting.HOME).map(Home::at).orElse(Home.SYSTEM);
  }

  /** The configuration file, which need not exist. */
  public Path file() {
    return find(Setting.CONFIG).orElse(home().configuration());
  }

  /** Who started the node, through sudo or not. That user may run jobs. */
  public int starter() {
    return Integer.parseUnsignedInt(environment.getOrDefault("SUDO_UID", "0"));
  }

  public String nodeName() {
    return find(Setting.NODE_NAME).orElseGet(Settings::hostName);
  }

  public String nodeAddress() {
    return find(Setting.NODE_ADDRESS).orElseGet(Settings::hostName);
  }

  /** A program from its setting, or else the one that the launcher found or installed. */
  public Path program(Setting<Path> setting, String name) {
    Path program =
        find(setting)
            .or(() -> Optional.ofNullable(System.getProperty("berth.found." + name)).map(Path::of))
            .orElseThrow(() ->
                INVALID.because(
                    "the node needs " + name + ": install it, or set " + setting.variable()));
    if (!Files.isExecutable(program)) {
      throw INVALID.because(setting.key() + ": cannot run " + program);
    }
    return program;
  }

  public static String hostName() {
    try {
      return Files.readString(Path.of("/proc/sys/kernel/hostname")).strip();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void takeFrom(Membership cluster) {
    values.put(Setting.TEMPORAL.key(), cluster.address());
    values.putIfAbsent(Setting.NODE_NAME.key(), cluster.name());
    if (!nodeName().equals(cluster.name())) {
      throw INVALID.because(
          "node-name: the cluster knows this node as "
              + cluster.name()
              + "; to rename it, start it under that name and run 'berth cluster leave'");
    }
    // Whoever may run a job here may send one here. A job that names no user runs as nobody.
    String group = find(Setting.GROUP).orElse(Setting.GROUP.fallback());
    String starter = starter() == 0 ? "" : Integer.toUnsignedString(starter());
    offer(Setting.REMOTE_USERS, Setting.REMOTE_USERS.key(), "nobody," + starter + ",@" + group);
  }

  private void readFile(Path file) {
    ObjectNode fields = Documents.read(file, ObjectNode.class, Json.MAPPER.createObjectNode());
    Map<String, Setting<?>> known =
        Setting.all().stream().collect(toMap(Setting::key, setting -> setting));
    try {
      for (Map.Entry<String, JsonNode> field : fields.properties()) {
        Setting<?> setting = known.get(field.getKey());
        if (setting == null && !LISTS.contains(field.getKey())) {
          throw INVALID.because(
              Words.unknown(
                  "key",
                  field.getKey(),
                  Stream.concat(known.keySet().stream(), LISTS.stream()).toList()));
        } else if (setting != null && !field.getValue().isNull()) {
          offer(setting, field.getKey(), text(field.getKey(), field.getValue()));
        }
      }
      lists = Json.convert(fields.retain(LISTS), Lists.class);
      checkPools();
      users();
      groups();
    } catch (BerthException e) {
      throw INVALID.because(file + ": " + e.getMessage(), e);
    }
  }

  private void checkPools() {
    Set<String> names = new HashSet<>();
    for (Pool pool : pools()) {
      PoolRules.check(pool);
      if (!names.add(pool.name())) {
        throw INVALID.because("two pools are named " + pool.name());
      }
    }
  }

  private static List<Overrides> overrides(
      String kind, @Nullable Map<String, Map<String, String>> byName) {
    List<Overrides> all = new ArrayList<>();
    requireNonNullElse(byName, Map.<String, Map<String, String>>of())
        .forEach((name, fields) -> {
          Map<Setting<?>, Optional<?>> parsed = new HashMap<>();
          try {
            fields.forEach((key, text) -> {
              Setting<?> setting =
                  PERSONAL.stream()
                      .filter(one -> one.key().equals(key))
                      .findFirst()
                      .orElseThrow(() ->
                          INVALID.because(
                              Words.unknown(
                                  "key", key, PERSONAL.stream().map(Setting::key).toList())));
              parsed.put(
                  setting,
                  text.strip().equals("none")
                      ? Optional.empty()
                      : Optional.of(setting.parser().apply(text.strip())));
            });
          } catch (BerthException e) {
            throw INVALID.because(kind + ": " + Words.printable(name) + ": " + e.getMessage(), e);
          }
          all.add(new Overrides(name, parsed));
        });
    return all;
  }

  private static String text(String key, JsonNode value) {
    if (value.isObject() && key.equals(Setting.LABELS.key())) {
      return value
          .propertyStream()
          .map(label -> label.getKey() + "=" + text(label.getKey(), label.getValue()))
          .collect(joining(","));
    } else if (value.isObject()) {
      throw INVALID.because(key + ": expected a value, not more keys");
    }
    return value.isArray()
        ? value.valueStream().map(item -> text(key, item)).collect(joining(","))
        : value.asText();
  }

  private void offer(Setting<?> setting, String source, @Nullable String text) {
    try {
      if (text != null) {
        values.putIfAbsent(setting.key(), setting.parser().apply(text.strip()));
      }
    } catch (BerthException e) {
      throw INVALID.because(source + ": " + e.getMessage(), e);
    }
  }
}
