package dev.berth.image;

import static dev.berth.model.BerthException.Kind.INVALID;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.image.format.Reference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ReferenceTest {
  private static final String DIGEST = "sha256:" + "ab".repeat(32);

  @ParameterizedTest
  @CsvSource({
    "ubuntu, docker.io/library/ubuntu:latest",
    "ubuntu:22.04, docker.io/library/ubuntu:22.04",
    "nvidia/cuda:12.4.0-base, docker.io/nvidia/cuda:12.4.0-base",
    "index.docker.io/ubuntu, docker.io/library/ubuntu:latest",
    "localhost/a, localhost/a:latest",
    "localhost:5000, docker.io/library/localhost:5000",
    "host:5000/a__b/c--d.e:V_1, host:5000/a__b/c--d.e:V_1",
    "Registry/a, registry/a:latest",
    "[::1]:5000/a, [::1]:5000/a:latest"
  })
  void resolvesNamesAsDockerDoes(String typed, String full) {
    assertThat(Reference.parse(typed)).hasToString(full);
  }

  @Test
  void aDigestOverridesATag() {
    assertThat(Reference.parse("a.example/b:1@" + DIGEST)).hasToString("a.example/b@" + DIGEST);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "Ubuntu",
        "a:",
        "a:-b",
        "a//b",
        "a/../b",
        "a b",
        "a\nb",
        "a@sha256:12",
        "https://a.example/b",
        "a.example:99999/b",
        "a.example/",
        "a?b"
      })
  void refusesWhatIsNotAReference(String typed) {
    StoreFixture.assertRefused(() -> Reference.parse(typed), INVALID, "is not an image reference");
  }

  @Test
  void refusesALongName() {
    StoreFixture.assertRefused(() -> Reference.parse("a/".repeat(100_000)), INVALID, "too long");
  }
}
