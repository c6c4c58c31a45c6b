package io.mpirma.internal.grid;

import io.mpirma.global.Box;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.checkerframework.checker.nullness.qual.NonNull;

/** Which cells of which blocks a block's ghosts mirror. */
final class GhostRegions {
  /** Cells of one block, and the ghosts of another that mirror them. */
  record Border(Box cells, Box ghosts) {}

  /** On one axis: the same, for the block at {@code place}. */
  private record Run(int place, long cell, long ghost, long length) {}

  private GhostRegions() {}

  /** Those whose cells it mirrors, which are also those that mirror its cells. It is among them. */
  static int[] neighbours(GridLayout layout, int rank) {
    List<List<Integer>> places =
        runs(layout, rank).stream()
            .map(runs -> runs.stream().map(Run::place).distinct().toList())
            .toList();
    return product(places)
        .mapToInt(place -> layout.rankAt(place.stream().mapToInt(Integer::intValue).toArray()))
        .toArray();
  }

  /** In an order on which both ranks agree. */
  static List<Border> between(GridLayout layout, int owner, int mirror) {
    int[] place = layout.placeOf(owner);
    List<List<Run>> all = runs(layout, mirror);
    return product(
            IntStream.range(0, place.length)
                .mapToObj(
                    axis ->
                        all.get(axis).stream().filter(run -> run.place() == place[axis]).toList())
                .toList())
        .map(runs -> new Border(box(runs, Run::cell), box(runs, Run::ghost)))
        .filter(region -> owner != mirror || !region.cells().equals(region.ghosts()))
        .toList();
  }

  private static Box box(List<Run> runs, ToLongFunction<Run> start) {
    return Box.of(
        runs.stream().mapToLong(start).toArray(),
        runs.stream().mapToLong(run -> start.applyAsLong(run) + run.length()).toArray());
  }

  /** For each axis, those that cover a block that is not empty, and its ghosts. */
  private static List<List<Run>> runs(GridLayout layout, int rank) {
    Box block = layout.box(rank);
    List<List<Run>> all = new ArrayList<>();
    for (int axis = 0; axis < block.axes(); axis++) {
      long length = layout.shape[axis];
      long at = block.start(axis) - layout.ghosts[axis];
      long end = block.end(axis) + layout.ghosts[axis];
      if (!layout.periodic[axis]) {
        at = Math.max(at, 0);
        end = Math.min(end, length);
      }
      List<Run> runs = new ArrayList<>();
      for (; at < end; at += runs.getLast().length()) {
        long cell = Math.floorMod(at, length);
        int place = layout.axis(axis).owner(cell);
        runs.add(new Run(place, cell, at, Math.min(end - at, layout.axis(axis).end(place) - cell)));
      }
      all.add(runs);
    }
    return all;
  }

  /** Every way to take one item of each list. */
  private static <T extends @NonNull Object> Stream<List<T>> product(List<List<T>> lists) {
    int[] counts = lists.stream().mapToInt(List::size).toArray();
    return IntStream.range(0, IntStream.of(counts).reduce(1, Math::multiplyExact))
        .mapToObj(number -> GridLayout.unravel(number, counts))
        .map(
            picks ->
                IntStream.range(0, counts.length)
                    .mapToObj(axis -> lists.get(axis).get(picks[axis]))
                    .toList());
  }
}
