package io.mpirma.examples.bench;

import io.mpirma.Mpi;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.IntConsumer;

/**
 * Scalar loops on rank 1's window, for each leaf. Loaded with its own copy of the library, an
 * instance stands for a program that uses only the leaves and paths that it is asked for.
 */
@SuppressWarnings("required.method.not.called") // run() closes Mpi, and Mpi its windows.
public final class LeafLoops implements BiFunction<String, Boolean, IntConsumer>, Runnable {
  static final List<String> LEAVES =
      List.of("OfByte", "OfShort", "OfInt", "OfLong", "OfFloat", "OfDouble");

  private final Mpi mpi = Mpi.init();

  /** Collective. A loop of a put, a get and a fetchAdd on a new window. */
  @Override
  public IntConsumer apply(String leaf, Boolean shared) {
    RmaElement<? extends Object> element =
        List.<RmaElement<? extends Object>>of(
                RmaElement.INT8,
                RmaElement.INT16,
                RmaElement.INT32,
                RmaElement.INT64,
                RmaElement.FLOAT32,
                RmaElement.FLOAT64)
            .get(LEAVES.indexOf(leaf));
    Window<? extends Object> window = Windows.allocate(mpi.world(), element, 64, shared);
    return switch (leaf) {
      case "OfByte" -> times -> loop((Window.OfByte) window, times);
      case "OfShort" -> times -> loop((Window.OfShort) window, times);
      case "OfInt" -> times -> loop((Window.OfInt) window, times);
      case "OfLong" -> times -> loop((Window.OfLong) window, times);
      case "OfFloat" -> times -> loop((Window.OfFloat) window, times);
      default -> times -> loop((Window.OfDouble) window, times);
    };
  }

  /** Collective. Closes all. */
  @Override
  public void run() {
    mpi.close();
  }

  private static void loop(Window.OfByte window, int times) {
    for (int i = 0; i < times; i++) {
      window.put(1, 0, window.get(1, 16));
      window.fetchAdd(1, 32, (byte) 1);
    }
  }

  private static void loop(Window.OfShort window, int times) {
    for (int i = 0; i < times; i++) {
      window.put(1, 0, window.get(1, 16));
      window.fetchAdd(1, 32, (short) 1);
    }
  }

  private static void loop(Window.OfInt window, int times) {
    for (int i = 0; i < times; i++) {
      window.put(1, 0, window.get(1, 16));
      window.fetchAdd(1, 32, 1);
    }
  }

  private static void loop(Window.OfLong window, int times) {
    for (int i = 0; i < times; i++) {
      window.put(1, 0, window.get(1, 16));
      window.fetchAdd(1, 32, 1);
    }
  }

  private static void loop(Window.OfFloat window, int times) {
    for (int i = 0; i < times; i++) {
      window.put(1, 0, window.get(1, 16));
      window.fetchAdd(1, 32, 1);
    }
  }

  private static void loop(Window.OfDouble window, int times) {
    for (int i = 0; i < times; i++) {
      window.put(1, 0, window.get(1, 16));
      window.fetchAdd(1, 32, 1);
    }
  }
}
