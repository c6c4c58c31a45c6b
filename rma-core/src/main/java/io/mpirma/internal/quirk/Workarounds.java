package io.mpirma.internal.quirk;

import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArraySet;

/** The record of which workarounds this process has applied, for diagnosis. */
public final class Workarounds {
  private static final Set<String> IN_FORCE = new CopyOnWriteArraySet<>();

  private Workarounds() {}

  public static List<String> inForce() {
    return List.copyOf(IN_FORCE);
  }

  static void note(String workaround) {
    IN_FORCE.add(workaround);
  }
}
