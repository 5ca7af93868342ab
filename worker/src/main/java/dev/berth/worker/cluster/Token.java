package dev.berth.worker.cluster;

import static dev.berth.model.BerthException.Kind.INVALID;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berth.model.BerthException;
import java.security.SecureRandom;
import java.util.Base64;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * All that a node needs to join.
 *
 * @param pin the digest of the authority's certificate, so that the secret goes to no other server
 */
public record Token(Address address, String pin, String secret) {
  static final Base64.Encoder BASE64 = Base64.getUrlEncoder().withoutPadding();

  private static final Pattern FORM =
      Pattern.compile("berth1\\.([\\w-]{1,400})\\.([\\w-]{43})\\.([\\w-]{32})");

  static Token create(Address address, String pin) {
    byte[] secret = new byte[24];
    new SecureRandom().nextBytes(secret);
    return new Token(address, pin, BASE64.encodeToString(secret));
  }

  public static Token parse(String text) {
    Matcher parts = FORM.matcher(text.strip());
    if (!parts.matches()) {
      throw malformed();
    }
    try {
      String address = new String(Base64.getUrlDecoder().decode(parts.group(1)), UTF_8);
      return new Token(Address.parse(address), parts.group(2), parts.group(3));
    } catch (IllegalArgumentException | BerthException e) {
      throw malformed();
    }
  }

  /** One word, which a shell leaves alone. */
  public String text() {
    return String.join(
        ".", "berth1", BASE64.encodeToString(address.toString().getBytes(UTF_8)), pin, secret);
  }

  /** The message does not quote the token, which may hold most of a secret. */
  private static BerthException malformed() {
    return INVALID.because(
        "that is not a whole token; 'berth cluster token' on the first node prints one");
  }
}
