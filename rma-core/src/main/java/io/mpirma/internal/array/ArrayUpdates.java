package io.mpirma.internal.array;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.mpirma.Reduction;
import io.mpirma.internal.collective.Arithmetic;

/**
 * Reduces a batch's values into this rank's block. A pair is an index there, and a value's bits.
 */
record ArrayUpdates(long address, boolean floating, Reduction reduction)
    implements BatchRun.Updates {

  @Override
  public int apply(byte[] pairs, int to) {
    for (int i = 0; i < to; i += BatchRun.PAIR_BYTES) {
      long at = address + BatchRun.first(pairs, i) * Long.BYTES;
      long before = ALL.get(JAVA_LONG_UNALIGNED, at);
      ALL.set(
          JAVA_LONG_UNALIGNED,
          at,
          Arithmetic.applyToBits(floating, reduction, before, BatchRun.second(pairs, i)));
    }
    return 0;
  }
}
