package io.mpirma.internal.grid;

import java.util.Arrays;
import java.util.Map;
import java.util.stream.IntStream;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * Another grid, whose blocks a new one follows.
 *
 * @param rank this process's, in the other's communicator
 */
public record Alignment(GridLayout other, int rank) {
  int parts(int axis) {
    return axis < other.shape.length ? other.parts(axis) : 1;
  }

  /** Where the blocks meet on an axis of this length. */
  long[] cuts(int axis, long length) {
    return IntStream.range(1, parts(axis))
        .mapToLong(place -> follow(other.axis(axis).start(place), other.shape[axis], length))
        .toArray();
  }

  /** The first cell that stands for one of the other's at or past {@code cut}. */
  private static long follow(long cut, long otherLength, long length) {
    if (cut == otherLength || length == 0) {
      return length;
    }
    return Math.min(
        length,
        length < otherLength
            ? Math.ceilDiv(cut, roundedRatio(otherLength, length))
            : cut * roundedRatio(length, otherLength));
  }

  private static long roundedRatio(long longer, long shorter) {
    return (longer + shorter / 2) / shorter;
  }

  /** Why a new grid cannot follow it, if so. */
  @Nullable String fault(int axes, Map<Integer, long[]> cuts, int newRank, int ranks) {
    if (rank != newRank || other.ranks() != ranks) {
      return "alignedWith needs a grid on the same ranks, but there it is rank %s of %s"
          .formatted(rank, other.ranks());
    }
    for (int axis = 0; axis < Math.max(axes, other.shape.length); axis++) {
      long[] at = cuts.get(axis);
      if (axis >= axes && parts(axis) > 1) {
        return "the other grid is cut on axis " + axis + ", which this one lacks";
      } else if (at != null && (at.length > 0 || parts(axis) > 1)) {
        return "cuts and alignedWith both say how to cut axis " + axis;
      }
    }
    return null;
  }

  @Override
  public String toString() {
    return "%s, cut at %s for the ranks %s"
        .formatted(
            Arrays.toString(other.shape),
            IntStream.range(0, other.shape.length)
                .mapToObj(axis -> Arrays.toString(cuts(axis, other.shape[axis])))
                .toList(),
            Arrays.toString(other.rankOfBlock));
  }
}
