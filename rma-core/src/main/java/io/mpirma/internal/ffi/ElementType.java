package io.mpirma.internal.ffi;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import io.mpirma.RmaElement;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.reflect.Array;

/**
 * The element types, as they are stored, copied and added. Signed and unsigned integers add alike.
 *
 * <p>The JIT folds a comparison of constants, but not the load of a constant's field. So the paths
 * of scalars ask {@link #isLong} and its like, and never for the size.
 */
@SuppressWarnings("ImmutableEnumChecker") // An element and a layout are values.
public enum ElementType {
  INT8(RmaElement.INT8, JAVA_BYTE),
  UINT8(RmaElement.UINT8, JAVA_BYTE),
  INT16(RmaElement.INT16, JAVA_SHORT_UNALIGNED),
  UINT16(RmaElement.UINT16, JAVA_SHORT_UNALIGNED),
  INT32(RmaElement.INT32, JAVA_INT_UNALIGNED),
  UINT32(RmaElement.UINT32, JAVA_INT_UNALIGNED),
  INT64(RmaElement.INT64, JAVA_LONG_UNALIGNED),
  UINT64(RmaElement.UINT64, JAVA_LONG_UNALIGNED),
  ISIZE(RmaElement.ISIZE, JAVA_LONG_UNALIGNED),
  USIZE(RmaElement.USIZE, JAVA_LONG_UNALIGNED),
  FLOAT32(RmaElement.FLOAT32, JAVA_FLOAT_UNALIGNED),
  FLOAT64(RmaElement.FLOAT64, JAVA_DOUBLE_UNALIGNED);

  private static final ElementType[] ALL_TYPES = values();

  /** The size as a power of two. */
  public final int shift;

  public final int bytes;
  private final RmaElement<?> element;
  private final ValueLayout layout;

  ElementType(RmaElement<?> element, ValueLayout layout) {
    this.element = element;
    this.layout = layout;
    this.bytes = element.byteSize();
    this.shift = Integer.numberOfTrailingZeros(bytes);
  }

  @SuppressWarnings("nullness") // A null is passed on, to be refused on every rank.
  public static ElementType of(RmaElement<?> element) {
    for (ElementType type : ALL_TYPES) {
      if (type.element == element) {
        return type;
      }
    }
    return null;
  }

  public int bytes() {
    return bytes;
  }

  public ValueLayout layout() {
    return layout;
  }

  public boolean isLong() {
    return this == INT64 || this == UINT64 || this == ISIZE || this == USIZE;
  }

  public boolean isInt() {
    return this == INT32 || this == UINT32;
  }

  public boolean isShort() {
    return this == INT16 || this == UINT16;
  }

  public boolean isUnsigned() {
    return this == UINT8 || this == UINT16 || this == UINT32 || this == UINT64 || this == USIZE;
  }

  public boolean isFloating() {
    return this == FLOAT32 || this == FLOAT64;
  }

  /** The name of MPI's type. Unsigned for every integer, since C wraps only those. */
  public String datatype() {
    return this == FLOAT32
        ? "MPI_FLOAT"
        : this == FLOAT64 ? "MPI_DOUBLE" : "MPI_UINT" + 8 * bytes + "_T";
  }

  public boolean isCarriedBy(Object array) {
    return layout.carrier().equals(array.getClass().componentType());
  }

  /** Checks an array, which an unchecked cast may have brought. */
  public void checkType(String call, Object array) {
    if (!isCarriedBy(array)) {
      throw new IllegalArgumentException(
          "%s needs a %s[], not a %s"
              .formatted(call, layout.carrier(), array.getClass().getSimpleName()));
    }
  }

  /** Checks an array, and gives its bytes. */
  public MemorySegment view(String call, Object array) {
    checkType(call, array);
    return view(array);
  }

  public Object newArray(int length) {
    return Array.newInstance(layout.carrier(), length);
  }

  public void write(Object array, int offset, int count, long to) {
    MemorySegment.copy(array, offset, Memory.ALL, layout, to, count);
  }

  public void read(long from, Object array, int offset, int count) {
    MemorySegment.copy(Memory.ALL, layout, from, array, offset, count);
  }

  /** How many elements those bytes are. */
  public long count(String call, long bytes) {
    if (bytes >> shift << shift != bytes) {
      throw new IllegalArgumentException(
          "%s needs whole elements of %s bytes, but the segment has %s bytes"
              .formatted(call, bytes(), bytes));
    }
    return bytes >> shift;
  }

  /**
   * Adds elements to others, with plain stores. The offsets {@code in} and {@code at} count bytes.
   */
  public void add(MemorySegment from, long in, MemorySegment to, long at, long count) {
    switch (this) {
      case INT8, UINT8 -> {
        for (long i = 0; i < count; i++) {
          var sum = to.get(JAVA_BYTE, at + i) + from.get(JAVA_BYTE, in + i);
          to.set(JAVA_BYTE, at + i, (byte) sum);
        }
      }
      case INT16, UINT16 -> {
        for (long i = 0; i < count; i++) {
          var sum =
              to.get(JAVA_SHORT_UNALIGNED, at + 2 * i) + from.get(JAVA_SHORT_UNALIGNED, in + 2 * i);
          to.set(JAVA_SHORT_UNALIGNED, at + 2 * i, (short) sum);
        }
      }
      case INT32, UINT32 -> {
        for (long i = 0; i < count; i++) {
          var sum =
              to.get(JAVA_INT_UNALIGNED, at + 4 * i) + from.get(JAVA_INT_UNALIGNED, in + 4 * i);
          to.set(JAVA_INT_UNALIGNED, at + 4 * i, sum);
        }
      }
      case INT64, UINT64, ISIZE, USIZE -> {
        for (long i = 0; i < count; i++) {
          var sum =
              to.get(JAVA_LONG_UNALIGNED, at + 8 * i) + from.get(JAVA_LONG_UNALIGNED, in + 8 * i);
          to.set(JAVA_LONG_UNALIGNED, at + 8 * i, sum);
        }
      }
      case FLOAT32 -> {
        for (long i = 0; i < count; i++) {
          var sum =
              to.get(JAVA_FLOAT_UNALIGNED, at + 4 * i) + from.get(JAVA_FLOAT_UNALIGNED, in + 4 * i);
          to.set(JAVA_FLOAT_UNALIGNED, at + 4 * i, sum);
        }
      }
      case FLOAT64 -> {
        for (long i = 0; i < count; i++) {
          var sum =
              to.get(JAVA_DOUBLE_UNALIGNED, at + 8 * i)
                  + from.get(JAVA_DOUBLE_UNALIGNED, in + 8 * i);
          to.set(JAVA_DOUBLE_UNALIGNED, at + 8 * i, sum);
        }
      }
    }
  }

  public static MemorySegment view(Object array) {
    return array instanceof long[] longs
        ? MemorySegment.ofArray(longs)
        : array instanceof double[] doubles
            ? MemorySegment.ofArray(doubles)
            : array instanceof int[] ints
                ? MemorySegment.ofArray(ints)
                : array instanceof float[] floats
                    ? MemorySegment.ofArray(floats)
                    : array instanceof short[] shorts
                        ? MemorySegment.ofArray(shorts)
                        : MemorySegment.ofArray((byte[]) array);
  }

  @SuppressWarnings("IfChainToSwitch") // The JIT hoists a type test out of a loop, but no switch.
  public static long bitsAt(Object array, int i) {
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

  @SuppressWarnings("IfChainToSwitch") // As above.
  public static void setBits(Object array, int i, long bits) {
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
