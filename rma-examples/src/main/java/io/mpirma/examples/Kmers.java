package io.mpirma.examples;

import io.mpirma.Communicator;
import io.mpirma.Reduction;
import io.mpirma.global.GlobalLongMap;
import java.util.SplittableRandom;
import java.util.function.LongConsumer;

/** Counts the 21-letter words in reads of a generated genome, which has one repeated stretch. */
public final class Kmers {
  private static final int K = 21;
  private static final int READ = 100;
  private static final int GENOME = 1_000_000;
  private static final int REPEAT_EVERY = 5_000;

  private Kmers() {}

  /** Returns whether the map agrees with a second pass over the reads. */
  public static boolean run(Communicator world, int readsPerRank) {
    int[] genome = new SplittableRandom(0).ints(GENOME, 0, 4).toArray();
    for (int at = REPEAT_EVERY; at < GENOME; at += REPEAT_EVERY) {
      System.arraycopy(genome, 0, genome, at, K);
    }
    try (GlobalLongMap counts = GlobalLongMap.create(world, GENOME)) {
      long start = System.nanoTime();
      counts.batch(
          batch -> forEachKmer(genome, world.rank(), readsPerRank, kmer -> batch.addTo(kmer, 1)));
      double seconds = (double) (System.nanoTime() - start) / 1e9;

      long[] best = new long[2]; // A count, and its k-mer.
      long[] checksum = new long[1];
      counts.forEachLocal(
          (kmer, count) -> {
            checksum[0] += count * scramble(kmer);
            if (count > best[0] || (count == best[0] && kmer > best[1])) {
              best[0] = count;
              best[1] = kmer;
            }
          });
      long most = world.allReduce(best[0], Reduction.MAX);
      long top = world.allReduce(best[0] == most ? best[1] : -1, Reduction.MAX);

      forEachKmer(genome, world.rank(), readsPerRank, kmer -> checksum[0] -= scramble(kmer));
      boolean right =
          world.allReduce(checksum[0], Reduction.SUM) == 0 && counts.get(top).orElse(0) == most;
      if (world.rank() == 0) {
        long total = (long) world.size() * readsPerRank * (READ - K + 1);
        System.out.printf(
            "%,d k-mers at %,.0f a second; the most frequent is %s, %d times: %s the reads'"
                + " checksum%n",
            total, (double) total / seconds, letters(top), most, right ? "equal to" : "NOT");
      }
      return right;
    }
  }

  /** A k-mer has two bits for each letter. */
  private static void forEachKmer(int[] genome, int rank, int reads, LongConsumer action) {
    new SplittableRandom(1L + rank)
        .ints(reads, 0, GENOME - READ)
        .forEach(
            from -> {
              long kmer = 0;
              for (int i = 0; i < READ; i++) {
                kmer = (kmer << 2 | genome[from + i]) & ((1L << (2 * K)) - 1);
                if (i >= K - 1) {
                  action.accept(kmer);
                }
              }
            });
  }

  private static long scramble(long kmer) {
    return new SplittableRandom(kmer).nextLong();
  }

  private static String letters(long kmer) {
    StringBuilder text = new StringBuilder();
    for (int i = K - 1; i >= 0; i--) {
      text.append("ACGT".charAt((int) (kmer >>> (2 * i)) & 3));
    }
    return text.toString();
  }
}
