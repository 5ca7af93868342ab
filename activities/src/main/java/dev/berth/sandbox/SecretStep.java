package dev.berth.sandbox;

import static dev.berth.model.Words.quote;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berth.ledger.Admission;
import dev.berth.ledger.Attempt;
import dev.berth.ledger.Edits;
import dev.berth.ledger.Job;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.Role;
import dev.berth.model.Size;
import dev.berth.model.Spec;
import dev.berth.step.TracelessStep;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * Gives a job the secrets that its spec names, as variables, from the files of the user that it
 * runs as. The values go into the container's edits, which no workflow sees and which end with the
 * job.
 */
public final class SecretStep implements TracelessStep {
  private static final Size LARGEST = new Size(64 << 10);
  private static final Size LARGEST_SUM = new Size(512 << 10);

  private final Path directory;
  private final Ledger ledger;

  /** The secret NAME of the user USER is the file {@code directory/USER/NAME}. */
  public SecretStep(Path directory, Ledger ledger) {
    this.directory = directory;
    this.ledger = ledger;
  }

  @Override
  public String name() {
    return "secrets";
  }

  @Override
  public List<String> needs() {
    return List.of();
  }

  /** A claim gets its own secrets, and not its member's. */
  @Override
  public boolean serves(Role role) {
    return true;
  }

  @Override
  public boolean appliesTo(Spec spec) {
    return !spec.secrets().isEmpty();
  }

  @Override
  public void check(Job job) throws IOException {
    variablesOf(job.admission());
  }

  @Override
  public void apply(Attempt attempt) throws IOException {
    Edits edits = new Edits(List.of(), List.of(), variablesOf(attempt.admission()));
    ledger.note(attempt.id(), now -> now.withEdits(name(), edits));
  }

  private Map<String, String> variablesOf(Admission job) throws IOException {
    String user = job.user().name();
    Map<String, String> variables = new TreeMap<>();
    long sum = 0;
    for (Map.Entry<String, String> secret : job.spec().secrets().entrySet()) {
      String value = read(user, secret.getValue());
      sum += value.getBytes(UTF_8).length;
      if (sum > LARGEST_SUM.bytes()) {
        throw new IOException("the job's secrets come to over " + LARGEST_SUM.rounded());
      }
      variables.put(secret.getKey(), value);
    }
    return variables;
  }

  private String read(String user, String secret) throws IOException {
    String subject = "the secret " + quote(secret) + " of the user " + quote(user);
    if (user.contains("/") || user.startsWith(".")) {
      throw new IOException(subject + ": that user's name cannot be a folder's");
    }
    Path file = directory.resolve(user).resolve(secret);
    try (InputStream input = RootsFiles.open(directory, file)) {
      return value(input.readNBytes((int) LARGEST.bytes() + 1));
    } catch (NoSuchFileException e) {
      throw new IOException(subject + " is missing: there is no " + file, e);
    } catch (IOException e) {
      throw new IOException(subject + ": " + e.getMessage(), e);
    }
  }

  private static String value(byte[] content) throws IOException {
    if (content.length > LARGEST.bytes()) {
      throw new IOException("it is over " + LARGEST.rounded());
    }
    String text = new String(content, UTF_8);
    if (text.contains("\0") || !Arrays.equals(text.getBytes(UTF_8), content)) {
      throw new IOException("it is not text; store it as base64");
    }
    // Editors add a byte-order mark and a last line break, which are no part of the secret.
    String value = text.replaceAll("\\A\uFEFF|\r?\n\\z", "");
    if (value.isEmpty()) {
      throw new IOException("it is empty");
    }
    return value;
  }
}
