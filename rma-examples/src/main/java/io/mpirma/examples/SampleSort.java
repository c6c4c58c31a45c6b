package io.mpirma.examples;

import io.mpirma.Communicator;
import io.mpirma.Reduction;
import io.mpirma.RmaElement;
import it.unimi.dsi.fastutil.longs.LongArrays;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * Sorts random longs that are spread over the ranks. A rank holds its own and those that it gets.
 */
public final class SampleSort {
  private static final int SAMPLES = 256;

  private SampleSort() {}

  /** Returns whether the result is in order, and has the same numbers. */
  public static boolean run(Communicator world, long count) {
    int rank = world.rank();
    int ranks = world.size();
    long[] own =
        new SplittableRandom(rank)
            .longs(count * (rank + 1) / ranks - count * rank / ranks)
            .toArray();
    long before = checksum(world, own);
    long start = System.nanoTime();

    Arrays.sort(own);
    int[] counts = divide(own, splitters(world, own));
    int[] incoming = new int[ranks];
    int[] ones = IntStream.generate(() -> 1).limit(ranks).toArray();
    world.allToAll(RmaElement.INT32, counts, ones, incoming);
    long[] sorted = new long[IntStream.of(incoming).sum()];
    world.allToAll(RmaElement.INT64, own, counts, sorted);
    LongArrays.radixSort(sorted); // Arrays.sort would merge these runs in a third copy.

    double seconds = world.allReduce((double) (System.nanoTime() - start) / 1e9, Reduction.MAX);
    long below =
        world.exclusiveScan(
            sorted.length == 0 ? Long.MIN_VALUE : sorted[sorted.length - 1], Reduction.MAX);
    boolean ordered =
        IntStream.range(0, sorted.length)
            .allMatch(i -> sorted[i] >= (i == 0 ? below : sorted[i - 1]));
    boolean right =
        world.allReduce(ordered ? 1 : 0, Reduction.MIN) == 1 && checksum(world, sorted) == before;
    if (rank == 0) {
      System.out.printf(
          "%,d longs in %.2f s: %s%n",
          count, seconds, right ? "in order, and the same numbers" : "WRONG");
    }
    return right;
  }

  /** The least number of each rank but the first. */
  private static long[] splitters(Communicator world, long[] own) {
    long[] sample =
        IntStream.range(0, own.length == 0 ? 0 : SAMPLES)
            .mapToLong(i -> own[(int) ((long) i * own.length / SAMPLES)])
            .toArray();
    long[] all =
        world.allGather(RmaElement.INT64, sample).stream()
            .flatMapToLong(LongStream::of)
            .sorted()
            .toArray();
    return IntStream.range(1, world.size())
        .mapToLong(rank -> all[(int) ((long) rank * all.length / world.size())])
        .toArray();
  }

  /** How many of the sorted numbers go to each rank. */
  private static int[] divide(long[] own, long[] splitters) {
    int[] counts = new int[splitters.length + 1];
    int rank = 0;
    for (long number : own) {
      while (rank < splitters.length && number >= splitters[rank]) {
        rank++;
      }
      counts[rank]++;
    }
    return counts;
  }

  private static long checksum(Communicator world, long[] numbers) {
    return world.allReduce(
        LongStream.of(numbers).map(it -> new SplittableRandom(it).nextLong()).sum(), Reduction.SUM);
  }
}
