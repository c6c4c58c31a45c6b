package io.mpirma.internal.collective;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import io.mpirma.Reduction;
import io.mpirma.internal.ffi.ElementType;

/** The reductions, in Java: MPI's own saturate narrow sums, and compare differently by build. */
@SuppressWarnings("IfChainToSwitch") // The JIT hoists a comparison out of a loop, but not a switch.
public final class Arithmetic {
  private Arithmetic() {}

  public static boolean isBitwise(Reduction reduction) {
    return reduction == Reduction.AND || reduction == Reduction.OR || reduction == Reduction.XOR;
  }

  public static long apply(Reduction reduction, long a, long b) {
    if (reduction == Reduction.SUM) {
      return a + b;
    } else if (reduction == Reduction.XOR) {
      return a ^ b;
    } else if (reduction == Reduction.MIN) {
      return Math.min(a, b);
    } else if (reduction == Reduction.MAX) {
      return Math.max(a, b);
    } else if (reduction == Reduction.PRODUCT) {
      return a * b;
    }
    return reduction == Reduction.AND ? a & b : a | b;
  }

  /** Every NaN comes out as the same one; which of two the CPU keeps depends on their order. */
  static double apply(Reduction reduction, double a, double b) {
    double result;
    if (reduction == Reduction.SUM) {
      result = a + b;
    } else if (reduction == Reduction.PRODUCT) {
      result = a * b;
    } else {
      result = reduction == Reduction.MIN ? Math.min(a, b) : Math.max(a, b);
    }
    return Double.isNaN(result) ? Double.NaN : result;
  }

  /** On the bits of two longs, or of two doubles if {@code floating}. */
  public static long applyToBits(boolean floating, Reduction reduction, long a, long b) {
    return floating
        ? Double.doubleToRawLongBits(
            apply(reduction, Double.longBitsToDouble(a), Double.longBitsToDouble(b)))
        : apply(reduction, a, b);
  }

  /** The bits that leave every other value as it is. */
  static long identity(boolean floating, Reduction reduction) {
    return switch (reduction) {
      case SUM, OR, XOR -> 0;
      case AND -> -1;
      case PRODUCT -> floating ? Double.doubleToRawLongBits(1) : 1;
      case MIN -> floating ? Double.doubleToRawLongBits(Double.POSITIVE_INFINITY) : Long.MAX_VALUE;
      case MAX -> floating ? Double.doubleToRawLongBits(Double.NEGATIVE_INFINITY) : Long.MIN_VALUE;
    };
  }

  /** Reduces {@code count} elements at the address {@code from} into an array. */
  static void combine(
      ElementType type, Reduction reduction, long from, Object array, int offset, int count) {
    // With their top bits flipped, unsigned numbers compare as signed ones do.
    boolean compares = reduction == Reduction.MIN || reduction == Reduction.MAX;
    long flip = compares && type.isUnsigned() ? -1L << (type.bytes * Byte.SIZE - 1) : 0;
    switch (array) {
      case double[] doubles -> combine(reduction, from, doubles, offset, count);
      case float[] floats -> combine(reduction, from, floats, offset, count);
      case long[] longs -> combine(reduction, flip, from, longs, offset, count);
      case int[] ints -> combine(reduction, flip, from, ints, offset, count);
      case short[] shorts -> combine(reduction, flip, from, shorts, offset, count);
      default -> combine(reduction, flip, from, (byte[]) array, offset, count);
    }
  }

  private static void combine(Reduction reduction, long in, double[] own, int at, int count) {
    for (int i = 0; i < count; i++) {
      own[at + i] = apply(reduction, own[at + i], ALL.get(JAVA_DOUBLE_UNALIGNED, in + 8L * i));
    }
  }

  /**
   * A double has over twice a float's digits, so rounding twice gives what a float operation does.
   */
  private static void combine(Reduction reduction, long in, float[] own, int at, int count) {
    for (int i = 0; i < count; i++) {
      own[at + i] =
          (float) apply(reduction, own[at + i], ALL.get(JAVA_FLOAT_UNALIGNED, in + 4L * i));
    }
  }

  private static void combine(
      Reduction reduction, long flip, long in, long[] own, int at, int count) {
    for (int i = 0; i < count; i++) {
      own[at + i] =
          flipped(reduction, flip, own[at + i], ALL.get(JAVA_LONG_UNALIGNED, in + 8L * i));
    }
  }

  private static void combine(
      Reduction reduction, long flip, long in, int[] own, int at, int count) {
    for (int i = 0; i < count; i++) {
      own[at + i] =
          (int) flipped(reduction, flip, own[at + i], ALL.get(JAVA_INT_UNALIGNED, in + 4L * i));
    }
  }

  private static void combine(
      Reduction reduction, long flip, long in, short[] own, int at, int count) {
    for (int i = 0; i < count; i++) {
      own[at + i] =
          (short) flipped(reduction, flip, own[at + i], ALL.get(JAVA_SHORT_UNALIGNED, in + 2L * i));
    }
  }

  private static void combine(
      Reduction reduction, long flip, long in, byte[] own, int at, int count) {
    for (int i = 0; i < count; i++) {
      own[at + i] = (byte) flipped(reduction, flip, own[at + i], ALL.get(JAVA_BYTE, in + i));
    }
  }

  private static long flipped(Reduction reduction, long flip, long a, long b) {
    return apply(reduction, a ^ flip, b ^ flip) ^ flip;
  }
}
