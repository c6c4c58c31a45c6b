package io.mpirma.internal.collective;

import io.mpirma.internal.ffi.Memory;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.reflect.Array;

/** The element types, by their public names, as a collective copies and compares them. */
public enum ElementType {
  INT8(ValueLayout.JAVA_BYTE),
  UINT8(ValueLayout.JAVA_BYTE),
  INT16(ValueLayout.JAVA_SHORT_UNALIGNED),
  UINT16(ValueLayout.JAVA_SHORT_UNALIGNED),
  INT32(ValueLayout.JAVA_INT_UNALIGNED),
  UINT32(ValueLayout.JAVA_INT_UNALIGNED),
  INT64(ValueLayout.JAVA_LONG_UNALIGNED),
  UINT64(ValueLayout.JAVA_LONG_UNALIGNED),
  ISIZE(ValueLayout.JAVA_LONG_UNALIGNED),
  USIZE(ValueLayout.JAVA_LONG_UNALIGNED),
  FLOAT32(ValueLayout.JAVA_FLOAT_UNALIGNED),
  FLOAT64(ValueLayout.JAVA_DOUBLE_UNALIGNED);

  @SuppressWarnings("ImmutableEnumChecker") // A layout is a value.
  final ValueLayout layout;

  final int bytes;

  ElementType(ValueLayout layout) {
    this.layout = layout;
    this.bytes = (int) layout.byteSize();
  }

  public int bytes() {
    return bytes;
  }

  boolean isUnsigned() {
    return name().charAt(0) == 'U';
  }

  boolean isFloating() {
    return this == FLOAT32 || this == FLOAT64;
  }

  boolean isCarriedBy(Object array) {
    return layout.carrier().equals(array.getClass().componentType());
  }

  Object newArray(int length) {
    return Array.newInstance(layout.carrier(), length);
  }

  void write(Object array, int offset, int count, long to) {
    MemorySegment.copy(array, offset, Memory.ALL, layout, to, count);
  }

  void read(long from, Object array, int offset, int count) {
    MemorySegment.copy(Memory.ALL, layout, from, array, offset, count);
  }
}
