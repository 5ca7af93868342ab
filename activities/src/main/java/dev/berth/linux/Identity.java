package dev.berth.linux;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.annotation.JsonIgnore;
import java.util.List;

/** Whom a process runs as. */
public record Identity(
    int uid, int gid, List<Integer> groups, int umask, String name, String home) {
  public static final int USUAL_UMASK = 0b000_010_010;
  public static final Identity ROOT = new Identity(0, 0, List.of(), USUAL_UMASK, "root", "/root");

  @JsonIgnore
  public boolean isRoot() {
    return uid == 0;
  }

  /** The words that run a command as this user. */
  public List<String> become() {
    // The user cannot trace a process that has a capability, even a harmless one like this.
    return becomeWith("+lease");
  }

  /** As {@link #become}, with some capabilities, such as "+sys_admin,+sys_chroot". */
  public List<String> becomeWith(String capabilities) {
    String supplementary = groups.stream().map(Integer::toUnsignedString).collect(joining(","));
    return List.of(
        "setpriv",
        "--no-new-privs",
        "--inh-caps=" + capabilities,
        "--ambient-caps=" + capabilities,
        "--reuid=" + Integer.toUnsignedString(uid),
        "--regid=" + Integer.toUnsignedString(gid),
        groups.isEmpty() ? "--clear-groups" : "--groups=" + supplementary);
  }
}
