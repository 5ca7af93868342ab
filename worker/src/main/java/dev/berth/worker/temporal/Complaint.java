package dev.berth.worker.temporal;

import java.util.Arrays;
import java.util.Optional;
import java.util.regex.Pattern;

/** What a line of the embedded server's output says is wrong with its database. */
enum Complaint {
  /**
   * A record is lost or cannot be decoded, which only the server can tell. These words end the
   * line, where no text of a user's can stand.
   */
  BAD_RECORD(
      " error-type=serialization\\.DeserializationError operation=\\w+$"
          + "|^Error: .*Failed to lock namespace metadata\\. Error: sql: no rows in result set$"),
  MALFORMED("disk image is malformed|file is not a database|malformed database schema"),
  OTHER_SCHEMA("no such table|no such column|has no column named");

  private final Pattern words;

  Complaint(String words) {
    this.words = Pattern.compile(words);
  }

  static Optional<Complaint> in(String line) {
    return Arrays.stream(values())
        .filter(complaint -> complaint.words.matcher(line).find())
        .findFirst();
  }
}
