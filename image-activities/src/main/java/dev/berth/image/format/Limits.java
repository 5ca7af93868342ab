package dev.berth.image.format;

import static dev.berth.model.BerthException.Kind.INVALID;

import java.io.IOException;
import java.io.InputStream;

/** The sizes past which an image is refused. They bound the worker's memory, whatever it is fed. */
public final class Limits {
  /** A manifest, an index, a configuration, or a token server's answer. */
  public static final int DOCUMENT_BYTES = 4 << 20;

  /** Their directories' names fit in the page that mount(2) takes, with room for an upper one. */
  public static final int LAYERS = 128;

  /** The command, environment and so on of one image, which stay in memory. */
  static final int RUN_CONFIG_BYTES = 256 << 10;

  static final int INDEX_DEPTH = 4;
  public static final int ARCHIVE_ENTRIES = 10_000;
  public static final int ARCHIVE_IMAGES = 64;

  /** The long names and extended attributes of one entry. */
  public static final int HEADER_BYTES = 1 << 20;

  /** Leaves room below PATH_MAX for the store's own path. */
  public static final int PATH_BYTES = 3072;

  public static final int NAME_BYTES = 255;
  public static final int LINK_HOPS = 40;
  public static final int SMALL_FILE_BYTES = 4 << 20;

  private Limits() {}

  public static byte[] readAtMost(int limit, InputStream input, String what) throws IOException {
    byte[] content = input.readNBytes(limit + 1);
    checkSize(content.length, limit, what);
    return content;
  }

  public static void checkSize(long size, int limit, String what) {
    if (size > limit) {
      throw INVALID.because(
          what
              + " is larger than the limit of "
              + (limit < 1 << 20 ? (limit >> 10) + " KiB" : (limit >> 20) + " MiB"));
    }
  }
}
