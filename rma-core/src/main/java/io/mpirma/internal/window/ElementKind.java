package io.mpirma.internal.window;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** How an element is stored and added. Signed and unsigned integers add alike. */
public enum ElementKind {
  BYTE(0, "MPI_UINT8_T"),
  SHORT(1, "MPI_UINT16_T"),
  INT(2, "MPI_UINT32_T"),
  LONG(3, "MPI_UINT64_T"),
  FLOAT(2, "MPI_FLOAT"),
  DOUBLE(3, "MPI_DOUBLE");

  /** The element's size as a power of two. */
  final int shift;

  /** Unsigned for every integer, since C wraps only those. */
  final String datatype;

  ElementKind(int shift, String datatype) {
    this.shift = shift;
    this.datatype = datatype;
  }

  public int bytes() {
    return 1 << shift;
  }

  public ValueLayout layout() {
    return switch (this) {
      case BYTE -> JAVA_BYTE;
      case SHORT -> JAVA_SHORT_UNALIGNED;
      case INT -> JAVA_INT_UNALIGNED;
      case LONG -> JAVA_LONG_UNALIGNED;
      case FLOAT -> JAVA_FLOAT_UNALIGNED;
      case DOUBLE -> JAVA_DOUBLE_UNALIGNED;
    };
  }

  public static ElementKind of(String element) {
    return switch (element) {
      case "INT8", "UINT8" -> BYTE;
      case "INT16", "UINT16" -> SHORT;
      case "INT32", "UINT32" -> INT;
      case "FLOAT32" -> FLOAT;
      case "FLOAT64" -> DOUBLE;
      default -> LONG;
    };
  }

  /** Checks an array, which an unchecked cast may have brought, and gives its bytes. */
  public MemorySegment view(String call, Object array) {
    checkType(call, array);
    return switch (this) {
      case BYTE -> MemorySegment.ofArray((byte[]) array);
      case SHORT -> MemorySegment.ofArray((short[]) array);
      case INT -> MemorySegment.ofArray((int[]) array);
      case LONG -> MemorySegment.ofArray((long[]) array);
      case FLOAT -> MemorySegment.ofArray((float[]) array);
      case DOUBLE -> MemorySegment.ofArray((double[]) array);
    };
  }

  void checkType(String call, Object array) {
    if (!layout().carrier().equals(array.getClass().componentType())) {
      throw new IllegalArgumentException(
          "%s needs a %s[], not a %s"
              .formatted(call, layout().carrier(), array.getClass().getSimpleName()));
    }
  }

  /** How many elements those bytes are. */
  public long count(String call, long bytes) {
    if (bytes >> shift << shift != bytes) {
      throw new IllegalArgumentException(
          "%s needs whole elements of %d bytes, but the segment has %d bytes"
              .formatted(call, bytes(), bytes));
    }
    return bytes >> shift;
  }

  /** Adds elements to others, with plain stores. Offsets count bytes. */
  public void add(
      MemorySegment from, long fromOffset, MemorySegment to, long toOffset, long count) {
    switch (this) {
      case BYTE -> {
        for (long i = 0; i < count; i++) {
          long at = toOffset + i;
          to.set(
              JAVA_BYTE, at, (byte) (to.get(JAVA_BYTE, at) + from.get(JAVA_BYTE, fromOffset + i)));
        }
      }
      case SHORT -> {
        for (long i = 0; i < count; i++) {
          long at = toOffset + 2 * i;
          to.set(
              JAVA_SHORT_UNALIGNED,
              at,
              (short)
                  (to.get(JAVA_SHORT_UNALIGNED, at)
                      + from.get(JAVA_SHORT_UNALIGNED, fromOffset + 2 * i)));
        }
      }
      case INT -> {
        for (long i = 0; i < count; i++) {
          long at = toOffset + 4 * i;
          to.set(
              JAVA_INT_UNALIGNED,
              at,
              to.get(JAVA_INT_UNALIGNED, at) + from.get(JAVA_INT_UNALIGNED, fromOffset + 4 * i));
        }
      }
      case LONG -> {
        for (long i = 0; i < count; i++) {
          long at = toOffset + 8 * i;
          to.set(
              JAVA_LONG_UNALIGNED,
              at,
              to.get(JAVA_LONG_UNALIGNED, at) + from.get(JAVA_LONG_UNALIGNED, fromOffset + 8 * i));
        }
      }
      case FLOAT -> {
        for (long i = 0; i < count; i++) {
          long at = toOffset + 4 * i;
          to.set(
              JAVA_FLOAT_UNALIGNED,
              at,
              to.get(JAVA_FLOAT_UNALIGNED, at)
                  + from.get(JAVA_FLOAT_UNALIGNED, fromOffset + 4 * i));
        }
      }
      case DOUBLE -> {
        for (long i = 0; i < count; i++) {
          long at = toOffset + 8 * i;
          to.set(
              JAVA_DOUBLE_UNALIGNED,
              at,
              to.get(JAVA_DOUBLE_UNALIGNED, at)
                  + from.get(JAVA_DOUBLE_UNALIGNED, fromOffset + 8 * i));
        }
      }
    }
  }
}
