package io.mpirma.internal.ffi;

import java.util.Locale;
import java.util.stream.Stream;

/** The one-sided component of Open MPI that serves a window. */
public enum Osc {
  /** Another MPI. */
  NONE,
  SM,
  RDMA,
  UCX,
  PT2PT,
  PORTALS4,
  UNKNOWN;

  /** All but {@code sm} put their name in the window's. */
  static Osc ofWindowNamed(String name) {
    return Stream.of(values())
        .filter(it -> name.startsWith(it + " window"))
        .findFirst()
        .orElse(name.contains(" window") ? UNKNOWN : SM);
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
