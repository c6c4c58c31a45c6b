package io.mpirma.internal.grid;

import io.mpirma.global.Box;
import io.mpirma.internal.array.Blocks;
import io.mpirma.internal.channel.Topology;
import java.math.BigInteger;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** How a grid is cut into blocks, and which rank has each. */
public final class GridLayout {
  public final long[] shape;
  public final int[] ghosts;
  public final boolean[] periodic;

  private final Blocks[] axes;
  private final int[] counts;

  /** Blocks are numbered with the last axis fastest. A rank without one has -1. */
  final int[] rankOfBlock;

  private final int[] blockOfRank;

  GridLayout(GridPlan plan, Topology topology) {
    long[] lengths = plan.shape;
    Alignment alignment = plan.alignment;
    int[] parts =
        alignment == null
            ? chooseParts(plan, topology.size())
            : IntStream.range(0, lengths.length).map(alignment::parts).toArray();

    this.shape = lengths;
    this.ghosts = plan.ghosts;
    this.periodic = new boolean[lengths.length];
    for (int axis : plan.periodic) {
      periodic[axis] = true;
    }
    this.counts = parts;
    this.axes =
        IntStream.range(0, lengths.length)
            .mapToObj(
                axis -> {
                  long[] at =
                      alignment == null ? plan.cuts.get(axis) : alignment.cuts(axis, lengths[axis]);
                  return at == null
                      ? new Blocks(lengths[axis], parts[axis])
                      : Blocks.cutAt(at, lengths[axis]);
                })
            .toArray(Blocks[]::new);
    this.rankOfBlock =
        alignment == null ? deal(parts, lengths, topology) : alignment.other().rankOfBlock;
    this.blockOfRank = new int[topology.size()];
    Arrays.fill(blockOfRank, -1);
    for (int block = 0; block < rankOfBlock.length; block++) {
      blockOfRank[rankOfBlock[block]] = block;
    }
  }

  /** Into how many blocks each axis is cut. */
  private static int[] chooseParts(GridPlan plan, int ranks) {
    long[] lengths = plan.shape;
    int[] parts = new int[lengths.length];
    int[] free = new int[lengths.length];
    Arrays.fill(parts, 1);
    plan.cuts.forEach((axis, at) -> parts[axis] = at.length + 1);
    int rest = plan.cuts.size() == lengths.length ? 1 : ranks / product(parts);
    Arrays.setAll(free, axis -> plan.cuts.containsKey(axis) ? 1 : rest);
    int[] chosen =
        best(
            rest,
            free,
            Comparator.<int[]>comparingLong(it -> -filled(it, lengths))
                .thenComparingDouble(it -> surface(it, lengths)));
    Arrays.setAll(parts, axis -> parts[axis] * chosen[axis]);
    return parts;
  }

  private static int product(int[] factors) {
    return IntStream.of(factors).reduce(1, (a, b) -> a * b);
  }

  /** How many blocks are not empty. */
  private static long filled(int[] parts, long[] lengths) {
    return IntStream.range(0, parts.length)
        .mapToLong(axis -> Math.min(parts[axis], lengths[axis]))
        .reduce(1, (a, b) -> a * b);
  }

  /** A block's surface for each of its cells, which is least for a cube. */
  private static double surface(int[] parts, long[] lengths) {
    return IntStream.range(0, parts.length)
        .mapToDouble(axis -> parts[axis] / (double) Math.max(lengths[axis], 1))
        .sorted()
        .sum();
  }

  /**
   * Factors of {@code number}, each of which divides its limit. Among equals, early axes get more.
   */
  private static int[] best(int number, int[] limits, Comparator<int[]> order) {
    return factorings(number, limits, 0).min(order).orElseThrow();
  }

  private static Stream<int[]> factorings(int number, int[] limits, int axis) {
    if (axis == limits.length) {
      return number == 1 ? Stream.of(new int[axis]) : Stream.empty();
    }
    return IntStream.iterate(number, factor -> factor > 0, factor -> factor - 1)
        .filter(factor -> number % factor == 0 && limits[axis] % factor == 0)
        .boxed()
        .flatMap(
            factor ->
                factorings(number / factor, limits, axis + 1)
                    .map(
                        rest -> {
                          rest[axis] = factor;
                          return rest;
                        }));
  }

  /** Gives the ranks of a host tiles of blocks that are as near to cubes as can be. */
  private static int[] deal(int[] parts, long[] lengths, Topology topology) {
    List<List<Integer>> hosts = topology.ranksByHost();
    int blocks = product(parts);
    int together =
        hosts.stream()
            .map(host -> BigInteger.valueOf(host.size()))
            .reduce(BigInteger.valueOf(blocks), BigInteger::gcd)
            .intValue();
    int[] tile =
        best(
            together, parts, Comparator.comparingDouble(it -> surface(divide(parts, it), lengths)));
    int[] tiles = divide(parts, tile);
    int[] ranks = hosts.stream().flatMap(List::stream).mapToInt(Integer::intValue).toArray();
    int[] rankOfBlock = new int[blocks];
    for (int i = 0; i < blocks; i++) {
      int[] outer = unravel(i / together, tiles);
      int[] place = unravel(i % together, tile);
      Arrays.setAll(place, axis -> outer[axis] * tile[axis] + place[axis]);
      rankOfBlock[ravel(place, parts)] = ranks[i];
    }
    return rankOfBlock;
  }

  private static int[] divide(int[] a, int[] b) {
    return IntStream.range(0, a.length).map(axis -> a[axis] / b[axis]).toArray();
  }

  static int[] unravel(int number, int[] counts) {
    int[] place = new int[counts.length];
    for (int axis = counts.length - 1, rest = number; axis >= 0; rest /= counts[axis--]) {
      place[axis] = rest % counts[axis];
    }
    return place;
  }

  private static int ravel(int[] place, int[] counts) {
    int number = 0;
    for (int axis = 0; axis < counts.length; axis++) {
      number = number * counts[axis] + place[axis];
    }
    return number;
  }

  int ranks() {
    return blockOfRank.length;
  }

  int parts(int axis) {
    return counts[axis];
  }

  public Blocks axis(int axis) {
    return axes[axis];
  }

  /** Among the blocks on each axis, of a rank that has one. */
  int[] placeOf(int rank) {
    return unravel(blockOfRank[rank], counts);
  }

  public int rankAt(int[] place) {
    return rankOfBlock[ravel(place, counts)];
  }

  public Box box(int rank) {
    long[] start = new long[shape.length];
    long[] end = new long[shape.length];
    if (blockOfRank[rank] >= 0) {
      int[] place = placeOf(rank);
      Arrays.setAll(start, axis -> axes[axis].start(place[axis]));
      Arrays.setAll(end, axis -> axes[axis].end(place[axis]));
    }
    return Box.of(start, end);
  }

  /** A block's lengths with its ghosts. An empty one has none. */
  long[] padded(Box block) {
    long[] extents = Boxes.extents(block);
    long sides = block.count() == 0 ? 0 : 2;
    for (int axis = 0; axis < extents.length; axis++) {
      extents[axis] += sides * ghosts[axis];
    }
    return extents;
  }

  /** Calls {@code action} with each rank that has cells of a patch that is not empty. */
  void forOwners(Box patch, IntConsumer action) {
    int[] place = new int[shape.length];
    for (int axis = 0; axis < place.length; axis++) {
      place[axis] = axes[axis].owner(patch.start(axis));
    }
    for (int axis = 0; axis >= 0; ) {
      action.accept(rankAt(place));
      for (axis = place.length - 1; axis >= 0; axis--) {
        long next = axes[axis].end(place[axis]);
        boolean goesOn = next < patch.end(axis);
        place[axis] = axes[axis].owner(goesOn ? next : patch.start(axis));
        if (goesOn) {
          break;
        }
      }
    }
  }
}
