package dev.berth.model;

import static dev.berth.model.BerthException.Kind.INVALID;
import static dev.berth.model.Words.quote;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import java.util.List;

/**
 * A number of GPUs, or all that the node has, or certain ones.
 *
 * @param devices indices or UUIDs; empty if any GPUs will do
 */
public record GpuCount(int count, List<String> devices) {
  public static final GpuCount ALL = new GpuCount(-1);

  private static final String DEVICE = "device=";

  /** Jackson would pass any number here, unchecked. */
  @JsonCreator(mode = JsonCreator.Mode.DISABLED)
  public GpuCount(int count) {
    this(count, List.of());
  }

  public static GpuCount of(List<String> devices) {
    return new GpuCount(devices.size(), List.copyOf(devices));
  }

  @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
  static GpuCount fromJson(Object textOrNumber) {
    return parse(textOrNumber.toString());
  }

  public static GpuCount parse(String typed) {
    // Docker wants a list of devices in a second pair of quotes.
    String text = typed.strip().replaceFirst("^\"(.*)\"$", "$1").replaceFirst("^count=", "");
    if (text.equalsIgnoreCase("all")) {
      return ALL;
    } else if (text.matches("\\d{1,6}")) {
      return new GpuCount(Integer.parseInt(text));
    }
    List<String> devices = List.of(text.replaceFirst("^" + DEVICE, "").split(" *, *", -1));
    if (!text.startsWith(DEVICE)
        || !devices.stream().allMatch(device -> device.matches("[\\w.:/-]{1,100}"))) {
      throw INVALID.because(
          quote(typed)
              + " is not a number of GPUs; write a whole number or all, or a list like device=0,2");
    }
    return of(devices);
  }

  /**
   * How many that is on a node. On a node with no GPUs, "all" counts as one, so that the job does
   * not fit.
   */
  public int outOf(int installed) {
    return count < 0 ? Math.max(1, installed) : count;
  }

  @JsonValue
  public Object json() {
    return count < 0 ? "all" : devices.isEmpty() ? count : DEVICE + String.join(",", devices);
  }
}
