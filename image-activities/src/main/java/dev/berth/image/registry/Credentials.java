package dev.berth.image.registry;

import static dev.berth.model.Words.quote;

/**
 * What a user presents to one registry.
 *
 * @param secret a password, or an identity token if the user name is {@code <token>}, which is how
 *     Docker's credential helpers mark one
 */
public record Credentials(String username, String secret) {
  private static final String TOKEN_USER = "<token>";

  public static Credentials ofIdentityToken(String token) {
    return new Credentials(TOKEN_USER, token);
  }

  boolean holdsIdentityToken() {
    return username.equals(TOKEN_USER);
  }

  @Override
  public String toString() {
    return "credentials of " + quote(username);
  }
}
