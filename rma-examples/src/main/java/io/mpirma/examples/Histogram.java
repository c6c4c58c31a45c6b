package io.mpirma.examples;

import io.mpirma.Communicator;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import java.util.Arrays;
import java.util.SplittableRandom;

/** A table spread over all ranks in uneven blocks, and filled by bulk fetchAdd. */
public final class Histogram {
  private static final int BATCH = 50_000;

  private Histogram() {}

  /** Returns false, on rank 0, unless the table equals the serial one. */
  public static boolean run(Communicator world, int bins, int samplesPerRank) {
    int me = world.rank();
    int length = firstBin(me + 1, world.size(), bins) - firstBin(me, world.size(), bins);
    try (Window.OfLong table = Window.allocate(world, RmaElement.INT64, length)) {
      SplittableRandom random = new SplittableRandom(me);
      for (int left = samplesPerRank; left > 0; left -= BATCH) {
        long[] counts = new long[bins];
        sample(random, Math.min(left, BATCH), counts);
        for (int owner = 0, first = 0; owner < world.size(); owner++) {
          long[] block = Arrays.copyOfRange(counts, first, first + (int) table.length(owner));
          table.fetchAdd(owner, 0, block, block);
          first += block.length;
        }
      }
      world.barrier();
      if (me != 0) {
        return true;
      }
      long[] all = new long[bins];
      long[] serial = new long[bins];
      for (int rank = 0; rank < world.size(); rank++) {
        int first = firstBin(rank, world.size(), bins);
        int count = (int) table.length(rank);
        table.get(rank, 0, all, first, count);
        long total = Arrays.stream(all, first, first + count).sum();
        System.out.printf("rank %d holds %d bins with %d samples%n", rank, count, total);
        sample(new SplittableRandom(rank), samplesPerRank, serial);
      }
      boolean right = Arrays.equals(all, serial);
      System.out.println((right ? "equal to" : "NOT") + " the serial result");
      return right;
    }
  }

  /** Blocks grow with the rank. */
  private static int firstBin(int rank, int ranks, int bins) {
    return (int) ((long) bins * rank / ranks * rank / ranks);
  }

  private static void sample(SplittableRandom random, int samples, long[] counts) {
    for (int i = 0; i < samples; i++) {
      counts[(int) ((random.nextDouble() + random.nextDouble()) / 2 * counts.length)]++;
    }
  }
}
