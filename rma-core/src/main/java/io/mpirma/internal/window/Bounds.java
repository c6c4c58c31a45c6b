package io.mpirma.internal.window;

import io.mpirma.RangeException;
import io.mpirma.RankException;

/** The rank and range checks, against each target's own length. */
public final class Bounds {
  private Bounds() {}

  public static void checkRank(String call, int rank, int size) {
    if (rank < 0 || rank >= size) {
      throw badRank(call, rank, size);
    }
  }

  /** Checks that elements {@code index} to {@code index + count} of {@code rank} exist. */
  public static void check(String call, long[] lengths, int rank, long index, long count) {
    checkRank(call, rank, lengths.length);
    // With both terms at least 0, the subtraction cannot overflow as index + count can.
    if ((index | count) < 0 || index > lengths[rank] - count) {
      throw badRange(call, rank, index, count, lengths[rank]);
    }
  }

  private static RuntimeException badRank(String call, int rank, int size) {
    return new RankException(
        "%s names rank %s, but the communicator has ranks 0 to %s".formatted(call, rank, size - 1));
  }

  private static RuntimeException badRange(
      String call, int rank, long index, long count, long length) {
    return new RangeException(
        "%s of %s element%s at index %s %s rank %s's length %s"
            .formatted(
                call,
                count,
                count == 1 ? "" : "s",
                index,
                (index | count) < 0 ? "is negative; indices run from 0 to below" : "exceeds",
                rank,
                length));
  }
}
