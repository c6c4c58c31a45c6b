package io.mpirma.examples;

import io.mpirma.Communicator;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.global.Box;
import io.mpirma.global.GlobalGrid;
import java.util.Arrays;
import java.util.SplittableRandom;

/**
 * A matrix multiply on grids. Ranks draw products of tiles from a shared counter, and accumulate
 * them.
 */
public final class Gemm {
  private Gemm() {}

  /** Returns false, on rank 0, unless the result equals the serial one. */
  public static boolean run(Communicator world, int size, int tile) {
    var matrix = GlobalGrid.builder(RmaElement.FLOAT64, size, size);
    Box all = Box.of(new long[2], new long[] {size, size});
    try (GlobalGrid<double[]> a = matrix.build(world);
        GlobalGrid<double[]> b = matrix.build(world);
        GlobalGrid<double[]> c = matrix.build(world);
        Window.OfLong counter = Window.allocate(world, RmaElement.INT64, 1)) {
      if (world.rank() == 0) {
        a.put(all, values(size, 1));
        b.put(all, values(size, 2));
      }
      world.barrier();

      long start = System.nanoTime();
      long tiles = Math.ceilDiv(size, tile);
      double[] left = new double[tile * tile];
      double[] right = new double[tile * tile];
      for (long task; (task = counter.fetchAdd(0, 0, 1)) < tiles * tiles * tiles; ) {
        long i = task / tiles / tiles * tile;
        long j = task / tiles % tiles * tile;
        long k = task % tiles * tile;
        int rows = (int) Math.min(tile, size - i);
        int columns = (int) Math.min(tile, size - j);
        int depth = (int) Math.min(tile, size - k);
        a.get(patch(i, k, rows, depth), left);
        b.get(patch(k, j, depth, columns), right);
        c.accumulate(patch(i, j, rows, columns), multiply(left, right, rows, depth, columns));
      }
      world.barrier();
      double millis = (double) (System.nanoTime() - start) / 1e6;

      if (world.rank() != 0) {
        return true;
      }
      double[] result = new double[size * size];
      c.get(all, result);
      boolean equal =
          Arrays.equals(result, multiply(values(size, 1), values(size, 2), size, size, size));
      System.out.printf(
          "%d x %d in tiles of %d in %.0f ms: %s the serial result%n",
          size, size, tile, millis, equal ? "equal to" : "NOT");
      return equal;
    }
  }

  private static Box patch(long row, long column, int rows, int columns) {
    return Box.of(new long[] {row, column}, new long[] {row + rows, column + columns});
  }

  /** Small whole numbers, whose sums are exact in any order. */
  private static double[] values(int size, long seed) {
    return new SplittableRandom(seed).ints((long) size * size, -9, 10).asDoubleStream().toArray();
  }

  private static double[] multiply(
      double[] left, double[] right, int rows, int depth, int columns) {
    double[] product = new double[rows * columns];
    for (int i = 0; i < rows; i++) {
      for (int k = 0; k < depth; k++) {
        for (int j = 0; j < columns; j++) {
          product[i * columns + j] += left[i * depth + k] * right[k * columns + j];
        }
      }
    }
    return product;
  }
}
