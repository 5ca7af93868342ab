package dev.berth.model;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;

/** A piece of a framed stream: a letter, a four-byte big-endian length, then the content. */
@SuppressWarnings("ArrayRecordComponent") // Frames are passed on, never compared.
public record Frame(Type type, byte[] content) {
  private static final int LONGEST = 4 << 20;

  /** What a frame carries. */
  public enum Type {
    STDOUT('o'),
    STDERR('e'),
    /** Output may be missing here, because of the log limit. */
    GAP('g'),
    /** The output of a later attempt follows. It has that attempt's number. */
    ATTEMPT('a'),
    /** The container's status, as JSON. */
    STATUS('s'),
    /** Where to resume after the frames so far. */
    CURSOR('c'),
    /** The id under which an exec takes its input. */
    SESSION('i'),
    /** A line about how far a pull is. */
    PROGRESS('p'),
    /** The last frame of a failure, with the error as JSON. */
    ERROR('!'),
    /** The last frame, with any result as JSON. */
    END('z');

    private final char letter;

    Type(char letter) {
      this.letter = letter;
    }
  }

  public static Frame readFrom(DataInputStream input) throws IOException {
    int letter = input.readUnsignedByte();
    int length = input.readInt();
    for (Type type : Type.values()) {
      if (type.letter == letter && length >= 0 && length <= LONGEST) {
        byte[] content = new byte[length];
        input.readFully(content);
        return new Frame(type, content);
      }
    }
    throw new IOException("a malformed frame");
  }

  public void writeTo(OutputStream output) throws IOException {
    output.write(
        ByteBuffer.allocate(5 + content.length)
            .put((byte) type.letter)
            .putInt(content.length)
            .put(content)
            .array());
  }

  public String text() {
    return new String(content, UTF_8);
  }
}
