package io.mpirma.internal.base;

import java.util.List;
import java.util.Optional;

/** The {@code io.mpirma.*} system properties, read each time they are needed. */
public final class Settings {
  private static final String PREFIX = "io.mpirma.";

  /** The last one that was read, so that a wait allocates nothing. */
  private static volatile Timeout timeout = new Timeout("1", 1_000_000_000);

  private record Timeout(String text, long nanos) {}

  private Settings() {}

  /** Refuses a mistyped value at start-up, before there is anything to lose. */
  public static void validate() {
    direct();
    progress();
    device();
    closeTimeoutNanos();
  }

  public static Optional<String> library() {
    return Optional.ofNullable(System.getProperty(PREFIX + "library"));
  }

  public static boolean direct() {
    return choice("direct", List.of("true", "false")).equals("true");
  }

  /** Whether the user turned the progress thread on or off; empty for {@code auto}. */
  public static Optional<Boolean> progress() {
    String value = choice("progress", List.of("auto", "on", "off"));
    return value.equals("auto") ? Optional.empty() : Optional.of(value.equals("on"));
  }

  /** The drivers of devices, in the order in which they are tried. */
  public enum DriverChoice {
    CUDA,
    OPENCL
  }

  public static List<DriverChoice> device() {
    return switch (choice("device", List.of("auto", "cuda", "opencl"))) {
      case "cuda" -> List.of(DriverChoice.CUDA);
      case "opencl" -> List.of(DriverChoice.OPENCL);
      default -> List.of(DriverChoice.values());
    };
  }

  public static long closeTimeoutNanos() {
    String value = System.getProperty(PREFIX + "closeTimeout");
    if (value == null) {
      return Long.MAX_VALUE;
    }
    Timeout known = timeout;
    if (!known.text().equals(value)) {
      if (!value.matches("[0-9]*\\.?[0-9]+") || Double.parseDouble(value) == 0) {
        throw refused("closeTimeout", value, "a positive number of seconds");
      }
      known = new Timeout(value, (long) (Double.parseDouble(value) * 1e9));
      timeout = known;
    }
    return known.nanos();
  }

  private static String choice(String name, List<String> defaultFirst) {
    String value = System.getProperty(PREFIX + name, defaultFirst.getFirst());
    if (!defaultFirst.contains(value)) {
      throw refused(name, value, "one of " + String.join(", ", defaultFirst));
    }
    return value;
  }

  private static IllegalArgumentException refused(String name, String value, String allowed) {
    return new IllegalArgumentException(
        "-D" + PREFIX + name + "=" + value + " is not allowed; give " + allowed);
  }
}
