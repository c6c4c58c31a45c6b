package io.mpirma.internal.window;

import io.mpirma.Reduction;
import io.mpirma.internal.collective.Arithmetic;

/**
 * Operations on the bits of a long or a double that are all atomic against each other. Each gives
 * the previous value, and is complete when it returns. The caller checks the rank and the index.
 */
public sealed interface WordAtomics permits CpuAtomics, MpiAtomics, LockedAtomics {
  long read(int rank, long index);

  long reduce(int rank, long index, long bits, Reduction reduction);

  long swap(int rank, long index, long bits);

  long compareAndSwap(int rank, long index, long expected, long bits);

  /** As {@link #reduce}, for what has no instruction and no trustworthy operation of MPI. */
  default long reduceBySwapping(
      boolean floating, int rank, long index, long bits, Reduction reduction) {
    long seen = read(rank, index);
    for (long expected = ~seen; seen != expected; ) {
      expected = seen;
      long result = Arithmetic.applyToBits(floating, reduction, expected, bits);
      seen = result == expected ? expected : compareAndSwap(rank, index, expected, result);
    }
    return seen;
  }
}
