package io.mpirma.examples;

import io.mpirma.Communicator;
import io.mpirma.Reduction;
import io.mpirma.RmaElement;
import io.mpirma.global.GlobalArray;
import java.util.BitSet;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Breadth-first search of an R-MAT graph with Graph 500's parameters, one batch for each level. */
public final class BreadthFirstSearch {
  private static final int EDGES_PER_VERTEX = 16;
  private static final long UNREACHED = Long.MAX_VALUE;

  private BreadthFirstSearch() {}

  /** Searches from vertex 0, and returns whether the parent tree is valid. */
  public static boolean run(Communicator world, int scale) {
    // A vertex's label is the pair of its level and its parent, so the least offer is the best.
    try (GlobalArray.OfLong labels = GlobalArray.ofLong(world, 1L << scale)) {
      long first = labels.start(world.rank());
      long[] own =
          LongStream.range(first, labels.end(world.rank()))
              .map(vertex -> vertex == 0 ? 0 : UNREACHED)
              .toArray();
      labels.put(first, own);
      long[] edges = ownEdges(world, labels, scale, own.length * EDGES_PER_VERTEX);

      long start = System.nanoTime();
      long level = 0;
      long reached = 0;
      for (long frontier = 1; frontier > 0; ) {
        reached += frontier;
        long next = ++level;
        labels.batch(
            Reduction.MIN,
            batch -> {
              for (long edge : edges) {
                if (high(own[(int) (high(edge) - first)]) == next - 1) {
                  batch.update(low(edge), pair(next, high(edge)));
                }
              }
            });
        labels.get(first, own);
        frontier =
            world.allReduce(
                LongStream.of(own).filter(label -> high(label) == next).count(), Reduction.SUM);
      }
      double millis = (double) (System.nanoTime() - start) / 1e6;

      long faults = world.allReduce(faults(labels, first, own, edges), Reduction.SUM);
      if (world.rank() == 0) {
        System.out.printf(
            "reached %,d of %,d vertices in %d levels and %.0f ms: the parent tree is %s%n",
            reached, labels.length(), level, millis, faults == 0 ? "valid" : "WRONG");
      }
      return faults == 0;
    }
  }

  /** No edge may span more than a level, and a vertex needs an edge to its parent, a level up. */
  private static long faults(GlobalArray.OfLong labels, long first, long[] own, long[] edges) {
    long[] others = new long[edges.length];
    labels.gather(LongStream.of(edges).map(BreadthFirstSearch::low).toArray(), others);
    long faults = 0;
    BitSet attached = new BitSet();
    for (int i = 0; i < edges.length; i++) {
      int vertex = (int) (high(edges[i]) - first);
      long rise = high(own[vertex]) - high(others[i]);
      faults += Math.abs(rise) > 1 ? 1 : 0;
      if (rise == 1 && low(edges[i]) == low(own[vertex])) {
        attached.set(vertex);
      }
    }
    return faults
        + IntStream.range(0, own.length)
            .filter(i -> first + i == 0 ? own[i] != 0 : own[i] != UNREACHED && !attached.get(i))
            .count();
  }

  /** Generates edges, and returns those of all ranks that leave this rank's vertices. */
  private static long[] ownEdges(
      Communicator world, GlobalArray.OfLong labels, int scale, int count) {
    List<LongStream.Builder> out =
        Stream.generate(LongStream::builder).limit(world.size()).toList();
    SplittableRandom random = new SplittableRandom(world.rank());
    for (int i = 0; i < count; i++) {
      long from = 0;
      long to = 0;
      for (int bit = 0; bit < scale; bit++) {
        int percent = random.nextInt(100); // The four quadrants get 57, 19, 19 and 5.
        from = 2 * from + (percent < 76 ? 0 : 1);
        to = 2 * to + (percent < 57 || (percent >= 76 && percent < 95) ? 0 : 1);
      }
      // An odd factor spreads the busy low vertices over the ranks.
      from = from * 0x9e3779b1L % labels.length();
      to = to * 0x9e3779b1L % labels.length();
      out.get(labels.owner(from)).add(pair(from, to));
      out.get(labels.owner(to)).add(pair(to, from));
    }
    return world
        .allToAll(RmaElement.INT64, out.stream().map(part -> part.build().toArray()).toList())
        .stream()
        .flatMapToLong(LongStream::of)
        .toArray();
  }

  private static long pair(long high, long low) {
    return high << Integer.SIZE | low;
  }

  private static long high(long pair) {
    return pair >>> Integer.SIZE;
  }

  private static long low(long pair) {
    return (int) pair;
  }
}
