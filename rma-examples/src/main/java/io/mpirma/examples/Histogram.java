package io.mpirma.examples;

import io.mpirma.Communicator;
import io.mpirma.Reduction;
import io.mpirma.global.GlobalArray;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/** A table that is spread over all ranks, and filled by a batch. */
public final class Histogram {
  private Histogram() {}

  /** Returns false, on rank 0, unless the table equals the serial one. */
  public static boolean run(Communicator world, int bins, int samplesPerRank) {
    try (GlobalArray.OfLong table = GlobalArray.ofLong(world, bins)) {
      table.batch(
          Reduction.SUM,
          batch ->
              samples(world.rank(), samplesPerRank, bins).forEach(bin -> batch.update(bin, 1)));
      if (world.rank() != 0) {
        return true;
      }
      long[] all = new long[bins];
      long[] serial = new long[bins];
      table.get(0, all);
      for (int rank = 0; rank < world.size(); rank++) {
        int first = (int) table.start(rank);
        int end = (int) table.end(rank);
        System.out.printf(
            "rank %d holds %d bins with %d samples%n",
            rank, end - first, Arrays.stream(all, first, end).sum());
        samples(rank, samplesPerRank, bins).forEach(bin -> serial[bin]++);
      }
      boolean right = Arrays.equals(all, serial);
      System.out.println((right ? "equal to" : "NOT") + " the serial result");
      return right;
    }
  }

  private static IntStream samples(int rank, int count, int bins) {
    SplittableRandom random = new SplittableRandom(rank);
    return IntStream.range(0, count)
        .map(_ -> (int) ((random.nextDouble() + random.nextDouble()) / 2 * bins));
  }
}
