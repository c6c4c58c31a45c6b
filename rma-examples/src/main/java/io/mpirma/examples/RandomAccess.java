package io.mpirma.examples;

import io.mpirma.Communicator;
import io.mpirma.Reduction;
import io.mpirma.global.GlobalArray;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * HPC Challenge's RandomAccess: each number of one random sequence is XORed into the table at its
 * own low bits. The rules let a rank hold back 1,024 updates; a batch holds up to 16,383 for each
 * owner, so the rate is not an HPCC figure.
 */
public final class RandomAccess {
  /** The sequence is the powers of x, modulo x^64 + x^2 + x + 1 over GF(2). */
  private static final long POLYNOMIAL = 7;

  private RandomAccess() {}

  /** Returns whether the verification found no error; HPCC would allow 1 %. */
  public static boolean run(Communicator world, int logSize) {
    long size = 1L << logSize;
    try (GlobalArray.OfLong table = GlobalArray.ofLong(world, size)) {
      long first = table.start(world.rank());
      long[] own = LongStream.range(first, table.end(world.rank())).toArray();
      table.put(first, own);
      world.barrier();

      long start = System.nanoTime();
      table.batch(
          Reduction.XOR,
          batch -> {
            long random = power(4 * first);
            for (long i = 0; i < 4L * own.length; i++) {
              random = next(random);
              batch.update(random & (size - 1), random);
            }
          });
      double nanos = (double) (System.nanoTime() - start);

      // The same updates again must undo the first. Each rank makes those of its block by itself.
      table.get(first, own);
      long random = 1;
      for (long i = 0; i < 4 * size; i++) {
        random = next(random);
        long at = (random & (size - 1)) - first;
        if (at >= 0 && at < own.length) {
          own[(int) at] ^= random;
        }
      }
      long errors =
          world.allReduce(
              IntStream.range(0, own.length).filter(i -> own[i] != first + i).count(),
              Reduction.SUM);
      if (world.rank() == 0) {
        System.out.printf(
            "%,d updates of 2^%d words at %.3f GUP/s, with a look-ahead above HPCC's 1,024: %d"
                + " errors%n",
            4 * size, logSize, 4 * (double) size / nanos, errors);
      }
      return errors == 0;
    }
  }

  private static long next(long random) {
    return random << 1 ^ (random < 0 ? POLYNOMIAL : 0);
  }

  /** The sequence's number at {@code position}, by squaring. */
  private static long power(long position) {
    if (position == 0) {
      return 1;
    }
    long half = power(position / 2);
    long square = 0;
    for (int bit = Long.SIZE - 1; bit >= 0; bit--) {
      square = next(square) ^ ((half >>> bit & 1) == 0 ? 0 : half);
    }
    return position % 2 == 0 ? square : next(square);
  }
}
