package io.mpirma.internal.grid;

import io.mpirma.AllocationException;
import io.mpirma.RmaElement;
import io.mpirma.internal.job.Group;
import java.util.Arrays;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.checkerframework.checker.nullness.qual.Nullable;

/** What a program asks of a grid, as it was given. */
public final class GridPlan {
  private static final int MOST_AXES = 8;

  /** As a window's: no address space is larger. */
  private static final double MOST_CELLS = 0x1p58;

  final RmaElement<?> element;
  public final long[] shape;
  public final Set<Integer> periodic = new TreeSet<>();
  public final Map<Integer, long[]> cuts = new TreeMap<>();
  public int[] ghosts;
  public @Nullable Alignment alignment;

  public GridPlan(RmaElement<?> element, long[] shape) {
    this.element = element;
    this.shape = shape;
    this.ghosts = new int[shape.length];
  }

  /** Within a collective. Throws on every rank if one's is wrong, or differs. */
  void agree(Group group) {
    group
        .consensus()
        .requireSame(toString(), fault(group.rank(), group.size()), AllocationException::new);
  }

  private @Nullable String fault(int rank, int ranks) {
    if (element == null) {
      return "the element type is null";
    } else if (shape.length < 1 || shape.length > MOST_AXES) {
      return "a grid has 1 to 8 axes";
    } else if (ghosts.length != shape.length) {
      return "ghosts needs one width, or one for each axis";
    } else if (IntStream.of(ghosts).anyMatch(width -> width < 0)
        || LongStream.of(shape).anyMatch(length -> length < 0)) {
      return "lengths and ghosts are 0 or more";
    } else if (IntStream.range(0, shape.length)
            .mapToDouble(axis -> (double) Math.max(shape[axis], 1) + 2.0 * ghosts[axis])
            .reduce(1, (a, b) -> a * b)
        > MOST_CELLS) {
      return "no memory holds that";
    } else if (Stream.concat(periodic.stream(), cuts.keySet().stream())
        .anyMatch(axis -> axis < 0 || axis >= shape.length)) {
      return "its axes run from 0 to " + (shape.length - 1);
    } else if (alignment != null) {
      return alignment.fault(shape.length, cuts, rank, ranks);
    }
    double blocks = 1;
    for (Map.Entry<Integer, long[]> cut : cuts.entrySet()) {
      long[] at = cut.getValue();
      long length = shape[cut.getKey()];
      if (IntStream.range(0, at.length)
          .anyMatch(i -> at[i] < (i == 0 ? 0 : at[i - 1]) || at[i] > length)) {
        return "the cuts of axis " + cut.getKey() + " must ascend from 0 to " + length;
      }
      blocks *= at.length + 1;
    }
    return blocks > ranks
        ? String.format(Locale.ROOT, "that is %.0f blocks for %s ranks", blocks, ranks)
        : null;
  }

  public String name() {
    return "GlobalGrid[" + element + " " + Arrays.toString(shape) + "]";
  }

  @Override
  public String toString() {
    return name()
        + " with ghosts "
        + Arrays.toString(ghosts)
        + ", periodic axes "
        + periodic
        + " and cuts "
        + cuts.entrySet().stream()
            .map(cut -> cut.getKey() + ": " + Arrays.toString(cut.getValue()))
            .toList()
        + (alignment == null ? "" : ", aligned with " + alignment);
  }
}
