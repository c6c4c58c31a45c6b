package io.mpirma.global;

import java.math.BigInteger;
import java.util.stream.LongStream;

/** Indices dealt to the ranks in order, in blocks whose lengths differ by at most 1. */
final class Blocks {
  private final long[] starts;

  /** Ranks for each index, as a fraction of 2^64, rounded down. */
  private final long scale;

  Blocks(long length, int ranks) {
    this.starts =
        LongStream.rangeClosed(0, ranks)
            .map(rank -> length / ranks * rank + Math.ceilDiv(length % ranks * rank, ranks))
            .toArray();
    this.scale =
        length <= ranks
            ? -1
            : BigInteger.valueOf(ranks)
                .shiftLeft(Long.SIZE)
                .divide(BigInteger.valueOf(length))
                .longValue();
  }

  /** {@code index * ranks / length}, without a division: the product is never too high. */
  int owner(long index) {
    int owner = (int) Math.unsignedMultiplyHigh(index, scale);
    while (index >= starts[owner + 1]) {
      owner++;
    }
    return owner;
  }

  long start(int rank) {
    return starts[rank];
  }

  long end(int rank) {
    return starts[rank + 1];
  }
}
