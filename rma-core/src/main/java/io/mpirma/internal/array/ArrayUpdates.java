package io.mpirma.internal.array;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.mpirma.Reduction;
import io.mpirma.internal.collective.Arithmetic;
import io.mpirma.internal.job.Group;

/**
 * Reduces a batch's values into this rank's block. A pair is an index there, and a value's bits.
 */
record ArrayUpdates(long address, boolean floating, Reduction reduction)
    implements BatchRun.Updates {
  /** Within a collective. Refuses on every rank a reduction that is wrong or differs. */
  @SuppressWarnings("EnumOrdinal") // The number lives for one exchange between ranks of one job.
  void check(Group group) {
    long[] all = group.agreement().gather(reduction == null ? -1 : reduction.ordinal());
    for (int rank = 0; rank < all.length; rank++) {
      String passed = "batch(): rank " + rank + " passed ";
      if (all[rank] < 0) {
        throw new IllegalArgumentException(passed + "null");
      }
      Reduction its = Reduction.values()[(int) all[rank]];
      if (floating && Arithmetic.isBitwise(its)) {
        throw new IllegalArgumentException(passed + its + ", which is for integers");
      } else if (all[rank] != all[0]) {
        throw new IllegalArgumentException(
            "%s%s, but rank 0 %s; every rank must pass the same"
                .formatted(passed, its, Reduction.values()[(int) all[0]]));
      }
    }
  }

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
