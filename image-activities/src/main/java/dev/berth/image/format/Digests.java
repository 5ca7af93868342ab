package dev.berth.image.format;

import static dev.berth.model.BerthException.Kind.INVALID;
import static dev.berth.model.Words.quote;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.regex.Pattern;

/** Content digests, in their written form {@code sha256:HEX}. */
public final class Digests {
  private static final String PREFIX = "sha256:";
  private static final Pattern FORM = Pattern.compile(PREFIX + "[0-9a-f]{64}");

  private Digests() {}

  static boolean isValid(String digest) {
    return FORM.matcher(digest).matches();
  }

  /** Digests become file names and parts of URLs, so each one read from an image passes here. */
  static String checked(String digest) {
    if (!isValid(digest)) {
      throw INVALID.because(quote(digest) + " is not a sha256 digest");
    }
    return digest;
  }

  public static MessageDigest start() {
    try {
      return MessageDigest.getInstance("SHA-256");
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError("every Java runtime has SHA-256", e);
    }
  }

  public static String finish(MessageDigest hash) {
    return PREFIX + HexFormat.of().formatHex(hash.digest());
  }

  public static String of(byte[] content) {
    MessageDigest hash = start();
    hash.update(content);
    return finish(hash);
  }

  public static String of(String text) {
    return of(text.getBytes(UTF_8));
  }

  public static String hex(String digest) {
    return digest.substring(PREFIX.length());
  }

  public static void verify(String what, String expected, String actual) {
    if (!expected.equals(actual)) {
      throw INVALID.because(
          what + " has the wrong digest: expected " + expected + ", got " + actual);
    }
  }
}
