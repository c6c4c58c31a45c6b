package io.mpirma.internal.grid;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import io.mpirma.RmaElement;
import io.mpirma.internal.ffi.ElementType;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;

/** NumPy's real numbers, by its names for them, and which holds every value of which. */
enum NpyType {
  B1(1, 1),
  I1(1, 7),
  I2(2, 15),
  I4(4, 31),
  I8(8, 63),
  U1(1, 8),
  U2(2, 16),
  U4(4, 32),
  U8(8, 64),
  F2(2, 11),
  F4(4, 24),
  F8(8, 53);

  final int bytes;

  /** The binary digits that it keeps, without a sign. */
  private final int digits;

  NpyType(int bytes, int digits) {
    this.bytes = bytes;
    this.digits = digits;
  }

  static NpyType of(RmaElement<?> element) {
    return switch (ElementType.of(element)) {
      case INT8 -> I1;
      case UINT8 -> U1;
      case INT16 -> I2;
      case UINT16 -> U2;
      case INT32 -> I4;
      case UINT32 -> U4;
      case INT64, ISIZE -> I8;
      case UINT64, USIZE -> U8;
      case FLOAT32 -> F4;
      case FLOAT64 -> F8;
    };
  }

  /** For a complex type, that of its two parts. */
  static Optional<NpyType> named(String name) {
    return switch (name) {
      case "c8" -> Optional.of(F4);
      case "c16" -> Optional.of(F8);
      default -> Stream.of(values()).filter(type -> type.toString().equals(name)).findFirst();
    };
  }

  boolean isFloat() {
    return this == F2 || this == F4 || this == F8;
  }

  private boolean isSigned() {
    return isFloat() || this == I1 || this == I2 || this == I4 || this == I8;
  }

  boolean holds(NpyType other) {
    return digits >= other.digits
        && (isSigned() || !other.isSigned())
        && (isFloat() || !other.isFloat());
  }

  /** In place. */
  void toNativeOrder(MemorySegment cells, ByteOrder order) {
    if (bytes > 1 && order != ByteOrder.nativeOrder()) {
      ValueLayout layout = bytes == 2 ? JAVA_SHORT : bytes == 4 ? JAVA_INT : JAVA_LONG;
      MemorySegment.copy(
          cells, layout.withOrder(order), 0, cells, layout, 0, cells.byteSize() / bytes);
    }
  }

  /** Into another type, which {@link #holds} this one. */
  void widen(MemorySegment from, NpyType wider, MemorySegment to) {
    for (long i = 0, count = from.byteSize() / bytes; i < count; i++) {
      wider.set(to, i, get(from, i));
    }
  }

  /** Only types of up to 4 bytes have a wider one, and a double holds them all. */
  private double get(MemorySegment cells, long i) {
    return switch (this) {
      case B1 -> cells.get(JAVA_BYTE, i) == 0 ? 0 : 1;
      case I1 -> cells.get(JAVA_BYTE, i);
      case I2 -> cells.getAtIndex(JAVA_SHORT, i);
      case I4 -> cells.getAtIndex(JAVA_INT, i);
      case U1 -> Byte.toUnsignedInt(cells.get(JAVA_BYTE, i));
      case U2 -> Short.toUnsignedInt(cells.getAtIndex(JAVA_SHORT, i));
      case U4 -> (double) Integer.toUnsignedLong(cells.getAtIndex(JAVA_INT, i));
      case F2 -> Float.float16ToFloat(cells.getAtIndex(JAVA_SHORT, i));
      case F4 -> cells.getAtIndex(JAVA_FLOAT, i);
      case I8, U8, F8 -> throw new IllegalStateException("no type is wider than " + this);
    };
  }

  private void set(MemorySegment cells, long i, double value) {
    switch (this) {
      case I1, U1 -> cells.set(JAVA_BYTE, i, (byte) (long) value);
      case I2, U2 -> cells.setAtIndex(JAVA_SHORT, i, (short) (long) value);
      case I4, U4 -> cells.setAtIndex(JAVA_INT, i, (int) (long) value);
      case I8, U8 -> cells.setAtIndex(JAVA_LONG, i, (long) value);
      case F4 -> cells.setAtIndex(JAVA_FLOAT, i, (float) value);
      case F8 -> cells.setAtIndex(JAVA_DOUBLE, i, value);
      case B1, F2 -> throw new IllegalStateException("no grid is of type " + this);
    }
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
