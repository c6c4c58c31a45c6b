package io.mpirma.tests.rig;

import io.mpirma.RmaElement;
import io.mpirma.Window;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.Array;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** Treats all twelve types alike, as raw bits in a {@code long} with the unused ones zero. */
public final class Elements {
  public static final List<RmaElement<?>> ALL =
      List.of(
          RmaElement.INT8,
          RmaElement.UINT8,
          RmaElement.INT16,
          RmaElement.UINT16,
          RmaElement.INT32,
          RmaElement.UINT32,
          RmaElement.INT64,
          RmaElement.UINT64,
          RmaElement.ISIZE,
          RmaElement.USIZE,
          RmaElement.FLOAT32,
          RmaElement.FLOAT64);

  private Elements() {}

  public static MemorySegment view(Object array) {
    return switch (array) {
      case byte[] a -> MemorySegment.ofArray(a);
      case short[] a -> MemorySegment.ofArray(a);
      case int[] a -> MemorySegment.ofArray(a);
      case long[] a -> MemorySegment.ofArray(a);
      case float[] a -> MemorySegment.ofArray(a);
      default -> MemorySegment.ofArray((double[]) array);
    };
  }

  public static <T> T array(RmaElement<T> element, long... bits) {
    T array = element.newArray(bits.length);
    for (int i = 0; i < bits.length; i++) {
      switch (array) {
        case byte[] a -> a[i] = (byte) bits[i];
        case short[] a -> a[i] = (short) bits[i];
        case int[] a -> a[i] = (int) bits[i];
        case long[] a -> a[i] = bits[i];
        case float[] a -> a[i] = asFloat(bits[i]);
        default -> ((double[]) array)[i] = asDouble(bits[i]);
      }
    }
    return array;
  }

  public static long[] bits(Object array) {
    long[] bits = new long[Array.getLength(array)];
    Arrays.setAll(
        bits,
        switch (array) {
          case byte[] a -> i -> Byte.toUnsignedLong(a[i]);
          case short[] a -> i -> Short.toUnsignedLong(a[i]);
          case int[] a -> i -> Integer.toUnsignedLong(a[i]);
          case long[] a -> i -> a[i];
          case float[] a -> i -> Integer.toUnsignedLong(Float.floatToRawIntBits(a[i]));
          default -> i -> Double.doubleToRawLongBits(((double[]) array)[i]);
        });
    return bits;
  }

  public static long trim(RmaElement<?> element, long bits) {
    return bits & (-1L >>> (Long.SIZE - Byte.SIZE * element.byteSize()));
  }

  /** The bits of a whole number. */
  public static long number(RmaElement<?> element, long value) {
    return switch (element) {
      case RmaElement.OfFloat _ -> trim(element, Float.floatToRawIntBits((float) value));
      case RmaElement.OfDouble _ -> Double.doubleToRawLongBits((double) value);
      default -> trim(element, value);
    };
  }

  /** The bits of {@code count} whole numbers from {@code first} up. */
  public static long[] numbers(RmaElement<?> element, long first, int count) {
    return IntStream.range(0, count).mapToLong(i -> number(element, first + i)).toArray();
  }

  public static long sum(RmaElement<?> element, long a, long b) {
    return trim(
        element,
        switch (element) {
          case RmaElement.OfFloat _ -> Float.floatToRawIntBits(asFloat(a) + asFloat(b));
          case RmaElement.OfDouble _ -> Double.doubleToRawLongBits(asDouble(a) + asDouble(b));
          default -> a + b;
        });
  }

  public static boolean isNan(RmaElement<?> element, long bits) {
    return (element instanceof RmaElement.OfFloat && Float.isNaN(asFloat(bits)))
        || (element instanceof RmaElement.OfDouble && Double.isNaN(asDouble(bits)));
  }

  /** All of a rank's elements, by a bulk get. */
  public static <T> long[] contents(Window<T> window, int rank) {
    T array = window.element().newArray(Math.toIntExact(window.length(rank)));
    window.get(rank, 0, array);
    return bits(array);
  }

  public static void put(Window<?> window, int rank, long index, long bits) {
    switch (window) {
      case Window.OfByte w -> w.put(rank, index, (byte) bits);
      case Window.OfShort w -> w.put(rank, index, (short) bits);
      case Window.OfInt w -> w.put(rank, index, (int) bits);
      case Window.OfLong w -> w.put(rank, index, bits);
      case Window.OfFloat w -> w.put(rank, index, asFloat(bits));
      case Window.OfDouble w -> w.put(rank, index, asDouble(bits));
    }
  }

  public static long get(Window<?> window, int rank, long index) {
    return trim(
        window.element(),
        switch (window) {
          case Window.OfByte w -> w.get(rank, index);
          case Window.OfShort w -> w.get(rank, index);
          case Window.OfInt w -> w.get(rank, index);
          case Window.OfLong w -> w.get(rank, index);
          case Window.OfFloat w -> Float.floatToRawIntBits(w.get(rank, index));
          case Window.OfDouble w -> Double.doubleToRawLongBits(w.get(rank, index));
        });
  }

  public static long fetchAdd(Window<?> window, int rank, long index, long bits) {
    return trim(
        window.element(),
        switch (window) {
          case Window.OfByte w -> w.fetchAdd(rank, index, (byte) bits);
          case Window.OfShort w -> w.fetchAdd(rank, index, (short) bits);
          case Window.OfInt w -> w.fetchAdd(rank, index, (int) bits);
          case Window.OfLong w -> w.fetchAdd(rank, index, bits);
          case Window.OfFloat w -> Float.floatToRawIntBits(w.fetchAdd(rank, index, asFloat(bits)));
          case Window.OfDouble w ->
              Double.doubleToRawLongBits(w.fetchAdd(rank, index, asDouble(bits)));
        });
  }

  /** The bulk form. */
  public static <T> long[] fetchAddAll(Window<T> window, int rank, long index, long... deltas) {
    T previous = window.element().newArray(deltas.length);
    window.fetchAdd(rank, index, array(window.element(), deltas), previous);
    return bits(previous);
  }

  private static float asFloat(long bits) {
    return Float.intBitsToFloat((int) bits);
  }

  private static double asDouble(long bits) {
    return Double.longBitsToDouble(bits);
  }
}
