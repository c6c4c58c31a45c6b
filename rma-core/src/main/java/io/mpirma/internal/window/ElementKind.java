package io.mpirma.internal.window;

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
      case BYTE -> ValueLayout.JAVA_BYTE;
      case SHORT -> ValueLayout.JAVA_SHORT_UNALIGNED;
      case INT -> ValueLayout.JAVA_INT_UNALIGNED;
      case LONG -> ValueLayout.JAVA_LONG_UNALIGNED;
      case FLOAT -> ValueLayout.JAVA_FLOAT_UNALIGNED;
      case DOUBLE -> ValueLayout.JAVA_DOUBLE_UNALIGNED;
    };
  }
}
