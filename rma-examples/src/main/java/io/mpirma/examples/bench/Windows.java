package io.mpirma.examples.bench;

import io.mpirma.AllocationException;
import io.mpirma.Communicator;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import org.checkerframework.checker.nullness.qual.NonNull;

/** Windows of either flavour. */
public final class Windows {
  private Windows() {}

  /** Collective. Whether {@code allocateShared} works on these ranks. */
  public static boolean canShare(Communicator world) {
    try {
      Window.allocateShared(world, RmaElement.INT8, 0).close();
      return true;
    } catch (AllocationException _) {
      return false;
    }
  }

  /** The access path, from a window's or ring's own description. */
  public static String pathOf(Object windowOrRing) {
    String text = windowOrRing.toString();
    return "path: " + text.substring(text.indexOf(", ") + 2, text.length() - 1);
  }

  /** Collective. */
  public static <T extends @NonNull Object> Window<T> allocate(
      Communicator world, RmaElement<T> element, long length, boolean shared) {
    return shared
        ? Window.allocateShared(world, element, length)
        : Window.allocate(world, element, length);
  }
}
