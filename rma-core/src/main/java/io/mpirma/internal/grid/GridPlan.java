package io.mpirma.internal.grid;

import io.mpirma.AllocationException;
import io.mpirma.RmaElement;
import io.mpirma.internal.job.Group;
import java.util.Arrays;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** What a program asks of a grid, as it was given. */
public final class GridPlan {
  private static final int MOST_AXES = 8;

  /** As a window's: no address space is larger. */
  private static final double MOST_CELLS = 0x1p58;

  final RmaElement<?> element;
  public final long[] shape;
  public final Set<Integer> periodic = new TreeSet<>();
  public final Map<Integer, long[]> cuts = new TreeMap<>();
  public int ghosts;

  public GridPlan(RmaElement<?> element, long[] shape) {
    this.element = element;
    this.shape = shape;
  }

  /** Within a collective. Throws on every rank if one's is wrong, or differs. */
  void agree(Group group) {
    String own = "rank " + group.rank() + " asks for " + this;
    group.together(() -> check(own, group.size()), AllocationException::new);
    long hash = toString().chars().asLongStream().reduce(0, (sum, c) -> sum * 1_000_003 + c);
    long first = group.agreement().sum(group.rank() == 0 ? hash : 0)[0];
    group.together(
        () ->
            require(hash == first, own + ", but rank 0 for another; every rank must pass the same"),
        AllocationException::new);
  }

  private void check(String own, int ranks) {
    require(element != null, own + "; the element type is null");
    require(shape.length >= 1 && shape.length <= MOST_AXES, own + "; a grid has 1 to 8 axes");
    require(
        ghosts >= 0 && LongStream.of(shape).allMatch(length -> length >= 0),
        own + "; lengths and ghosts are 0 or more");
    require(
        LongStream.of(shape)
                .mapToDouble(length -> (double) Math.max(length, 1) + 2.0 * ghosts)
                .reduce(1, (a, b) -> a * b)
            <= MOST_CELLS,
        own + ", which no memory holds");
    require(
        Stream.concat(periodic.stream(), cuts.keySet().stream())
            .allMatch(axis -> axis >= 0 && axis < shape.length),
        own + "; its axes run from 0 to " + (shape.length - 1));
    double blocks = 1;
    for (Map.Entry<Integer, long[]> cut : cuts.entrySet()) {
      long[] at = cut.getValue();
      long length = shape[cut.getKey()];
      require(
          IntStream.range(0, at.length)
              .allMatch(i -> at[i] >= (i == 0 ? 0 : at[i - 1]) && at[i] <= length),
          own + "; the cuts of axis " + cut.getKey() + " must ascend from 0 to " + length);
      blocks *= at.length + 1;
    }
    require(blocks <= ranks, own + "; that is %.0f blocks for %d ranks".formatted(blocks, ranks));
  }

  private static void require(boolean holds, String otherwise) {
    if (!holds) {
      throw new AllocationException(otherwise);
    }
  }

  public String name() {
    return "GlobalGrid[" + element + " " + Arrays.toString(shape) + "]";
  }

  @Override
  public String toString() {
    return name()
        + " with ghosts "
        + ghosts
        + ", periodic axes "
        + periodic
        + " and cuts "
        + cuts.entrySet().stream()
            .map(cut -> cut.getKey() + ": " + Arrays.toString(cut.getValue()))
            .toList();
  }
}
