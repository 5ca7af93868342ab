package dev.berth.docs;

import static java.nio.file.FileVisitResult.CONTINUE;
import static java.nio.file.FileVisitResult.SKIP_SUBTREE;

import dev.berth.testing.Host;
import java.io.IOException;
import java.nio.file.FileVisitResult;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.SimpleFileVisitor;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A Markdown file of the checkout. */
record Page(Path file, String text) {
  private static final Pattern BLOCK = Pattern.compile("(?ms)^```(\\w*)\n(.*?)^```$");
  private static final Pattern HEADING = Pattern.compile("(?m)^#+ (.+)$");
  private static final Pattern LINK = Pattern.compile("]\\(([^)\\s]+)\\)");

  /** In a transcript, this is in front of what is typed. */
  static final String PROMPT = "$ ";

  static Page at(Path file) throws IOException {
    return new Page(file, Files.readString(file));
  }

  static List<Page> all() throws IOException {
    List<Page> pages = new ArrayList<>();
    Files.walkFileTree(
        Host.CHECKOUT,
        new SimpleFileVisitor<>() {
          @Override
          public FileVisitResult preVisitDirectory(Path directory, BasicFileAttributes unused) {
            return Stream.of("target", "node_modules", ".git").anyMatch(directory::endsWith)
                ? SKIP_SUBTREE
                : CONTINUE;
          }

          @Override
          public FileVisitResult visitFile(Path file, BasicFileAttributes unused)
              throws IOException {
            if (file.toString().endsWith(".md")) {
              pages.add(at(file));
            }
            return CONTINUE;
          }
        });
    return pages;
  }

  /** The text of each fenced block in this language: {@code console} for a transcript. */
  List<String> blocks(String language) {
    return BLOCK
        .matcher(text)
        .results()
        .filter(block -> block.group(1).equals(language))
        .map(block -> block.group(2))
        .toList();
  }

  /** What is typed in the transcripts. */
  List<String> typed() {
    return blocks("console").stream()
        .flatMap(String::lines)
        .filter(line -> line.startsWith(PROMPT))
        .map(line -> line.substring(PROMPT.length()))
        .toList();
  }

  /** The targets of links and pictures that are in the checkout. */
  List<String> relativeLinks() {
    return inProse(LINK).filter(target -> !target.contains("://")).toList();
  }

  /** As GitHub makes them from the headings. */
  List<String> anchors() {
    return inProse(HEADING)
        .map(title -> title.toLowerCase(Locale.ROOT).replaceAll("[^\\w -]", "").replace(' ', '-'))
        .toList();
  }

  private Stream<String> inProse(Pattern pattern) {
    return pattern
        .matcher(BLOCK.matcher(text).replaceAll(""))
        .results()
        .map(match -> match.group(1));
  }

  @Override
  public String toString() {
    return Host.CHECKOUT.relativize(file).toString();
  }
}
