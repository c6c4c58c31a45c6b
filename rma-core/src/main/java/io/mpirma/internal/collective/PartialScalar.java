package io.mpirma.internal.collective;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.mpirma.Reduction;
import io.mpirma.internal.ffi.ElementType;

/** A long or a double on its way to being reduced. It travels as an array of one does. */
final class PartialScalar implements Payload {
  private boolean floating;
  private Reduction reduction = Reduction.SUM;
  long bits;

  Payload start(ElementType type, long value, Reduction by) {
    floating = type.isFloating();
    reduction = by;
    bits = value;
    return this;
  }

  @Override
  public long bytes() {
    return Long.BYTES;
  }

  @Override
  public void write(long offset, long to, int bytes) {
    ALL.set(JAVA_LONG_UNALIGNED, to, bits);
  }

  @Override
  public void merge(long from, int bytes, boolean last) {
    bits = Arithmetic.applyToBits(floating, reduction, bits, ALL.get(JAVA_LONG_UNALIGNED, from));
  }

  @Override
  public void replace(long from, long offset, int bytes) {
    bits = ALL.get(JAVA_LONG_UNALIGNED, from);
  }
}
