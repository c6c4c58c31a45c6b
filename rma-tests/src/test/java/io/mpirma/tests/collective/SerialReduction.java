package io.mpirma.tests.collective;

import io.mpirma.Reduction;
import io.mpirma.RmaElement;
import io.mpirma.tests.rig.Elements;
import java.util.List;

/** What a reduction must give, in plain Java on the bits of {@link Elements}. */
public final class SerialReduction {
  private SerialReduction() {}

  public static boolean isFloating(RmaElement<?> element) {
    return element.name().startsWith("FLOAT");
  }

  /** The reductions that an element type has. */
  public static List<Reduction> of(RmaElement<?> element) {
    return isFloating(element)
        ? List.of(Reduction.SUM, Reduction.PRODUCT, Reduction.MIN, Reduction.MAX)
        : List.of(Reduction.values());
  }

  public static long apply(RmaElement<?> element, Reduction reduction, long a, long b) {
    return Elements.trim(
        element,
        switch (element) {
          case RmaElement.OfFloat _ ->
              Float.floatToIntBits(
                  (float)
                      apply(
                          reduction, Float.intBitsToFloat((int) a), Float.intBitsToFloat((int) b)));
          case RmaElement.OfDouble _ ->
              Double.doubleToLongBits(
                  apply(reduction, Double.longBitsToDouble(a), Double.longBitsToDouble(b)));
          default ->
              switch (reduction) {
                case SUM -> a + b;
                case PRODUCT -> a * b;
                case MIN -> isLess(element, a, b) ? a : b;
                case MAX -> isLess(element, a, b) ? b : a;
                case AND -> a & b;
                case OR -> a | b;
                case XOR -> a ^ b;
              };
        });
  }

  private static double apply(Reduction reduction, double a, double b) {
    return switch (reduction) {
      case SUM -> a + b;
      case PRODUCT -> a * b;
      case MIN -> Math.min(a, b);
      default -> Math.max(a, b);
    };
  }

  private static boolean isLess(RmaElement<?> element, long a, long b) {
    int unused = Long.SIZE - Byte.SIZE * element.byteSize();
    return element.name().startsWith("U")
        ? Long.compareUnsigned(a, b) < 0
        : a << unused < b << unused;
  }
}
