package dev.berth.hook;

import dev.berth.ledger.Attempt;
import dev.berth.ledger.Job;
import dev.berth.linux.Directories;
import dev.berth.model.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import org.slf4j.LoggerFactory;

/**
 * A copy of each container's record as of its latest hook call, with which the hooks are undone if
 * the ledger is lost. It is not in the sandbox, which is deleted while a failed undo is retried.
 */
public record HookRecords(Path state) {
  public Path of(String id) {
    return root().resolve(id);
  }

  public List<String> ids() throws IOException {
    return Directories.list(root()).stream().map(file -> file.getFileName().toString()).toList();
  }

  /** A copy that stays behind does no harm, and the next worker deletes it. */
  public void delete(String id) {
    try {
      Files.deleteIfExists(of(id));
    } catch (IOException e) {
      LoggerFactory.getLogger(HookRecords.class).warn("cannot delete {}", of(id), e);
    }
  }

  /** It is not synced, since no hook runs on after a reboot. */
  void write(Job job, String hook) throws IOException {
    Attempt attempt = job.latest().orElseThrow();
    Files.createDirectories(
        root(), PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    // Two hooks may retry at once. No id has a colon.
    Path draft = of(attempt.id() + ":" + hook);
    try {
      Files.write(draft, Json.bytes(job));
      Files.move(draft, of(attempt.id()), StandardCopyOption.ATOMIC_MOVE);
    } finally {
      Files.deleteIfExists(draft);
    }
  }

  private Path root() {
    return state.resolve("hook-records");
  }
}
