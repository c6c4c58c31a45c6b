package io.mpirma.internal.array;

import java.math.BigInteger;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Indices dealt in order, in blocks that may be empty. */
public final class Blocks {
  private final long[] starts;

  /** Ranks for each index, as a fraction of 2^64, rounded down; 0 if the blocks are uneven. */
  private final long scale;

  private Blocks(long[] starts) {
    this.starts = starts;
    this.scale = 0;
  }

  /** Blocks that meet at these indices. */
  public static Blocks cutAt(long[] cuts, long length) {
    return new Blocks(
        Stream.of(LongStream.of(0), LongStream.of(cuts), LongStream.of(length))
            .flatMapToLong(it -> it)
            .toArray());
  }

  /** Their lengths differ by at most 1. */
  public Blocks(long length, int ranks) {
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
  public int owner(long index) {
    if (scale == 0) {
      return search(index);
    }
    int owner = (int) Math.unsignedMultiplyHigh(index, scale);
    while (index >= starts[owner + 1]) {
      owner++;
    }
    return owner;
  }

  /** The last block that starts at or before it. */
  private int search(long index) {
    int low = 0;
    for (int high = starts.length - 1; high - low > 1; ) {
      int middle = (low + high) >>> 1;
      if (starts[middle] <= index) {
        low = middle;
      } else {
        high = middle;
      }
    }
    return low;
  }

  public long start(int rank) {
    return starts[rank];
  }

  public long end(int rank) {
    return starts[rank + 1];
  }
}
