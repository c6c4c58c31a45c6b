package io.mpirma.internal.window;

import java.lang.foreign.MemorySegment;

/** The raw bits of the elements of any primitive array that a window takes. */
@SuppressWarnings("IfChainToSwitch") // The JIT hoists a type test out of a loop, but not a switch.
final class Bits {
  private Bits() {}

  static MemorySegment view(Object array) {
    return switch (array) {
      case long[] longs -> MemorySegment.ofArray(longs);
      case double[] doubles -> MemorySegment.ofArray(doubles);
      case int[] ints -> MemorySegment.ofArray(ints);
      case float[] floats -> MemorySegment.ofArray(floats);
      case short[] shorts -> MemorySegment.ofArray(shorts);
      default -> MemorySegment.ofArray((byte[]) array);
    };
  }

  static long get(Object array, int i) {
    if (array instanceof long[] longs) {
      return longs[i];
    } else if (array instanceof double[] doubles) {
      return Double.doubleToRawLongBits(doubles[i]);
    } else if (array instanceof int[] ints) {
      return ints[i];
    } else if (array instanceof float[] floats) {
      return Float.floatToRawIntBits(floats[i]);
    } else if (array instanceof short[] shorts) {
      return shorts[i];
    }
    return ((byte[]) array)[i];
  }

  static void set(Object array, int i, long bits) {
    if (array instanceof long[] longs) {
      longs[i] = bits;
    } else if (array instanceof double[] doubles) {
      doubles[i] = Double.longBitsToDouble(bits);
    } else if (array instanceof int[] ints) {
      ints[i] = (int) bits;
    } else if (array instanceof float[] floats) {
      floats[i] = Float.intBitsToFloat((int) bits);
    } else if (array instanceof short[] shorts) {
      shorts[i] = (short) bits;
    } else {
      ((byte[]) array)[i] = (byte) bits;
    }
  }
}
