package io.mpirma.examples;

import java.util.Arrays;

/**
 * The problem that the heat examples solve: a square plate within a fixed rim, and its serial
 * solution.
 */
public final class Plate {
  private Plate() {}

  /**
   * Rough everywhere, so that a stale halo shows at once; hot along the left rim, which is column
   * -1.
   */
  static double initial(int size, long row, long column) {
    return column < 0 ? 100 : ((row + 1) * (size + 2) + column + 1) * 7919 % 1009 / 101.0;
  }

  /** Whole rows with their rim, from the one above {@code first}. */
  public static double[] rows(int size, int first, int count) {
    int width = size + 2;
    double[] cells = new double[count * width];
    Arrays.setAll(cells, i -> initial(size, first - 1L + i / width, i % width - 1));
    return cells;
  }

  /** The first values within the rim. */
  public static double[] cells(int size) {
    double[] cells = new double[size * size];
    Arrays.setAll(cells, i -> initial(size, i / size, i % size));
    return cells;
  }

  /** Says whether the cells within the rim have become the serial result, bit for bit. */
  public static boolean check(double[] before, double[] result, int size, long steps, long nanos) {
    int width = size + 2;
    double[] now = rows(size, 0, width);
    for (int row = 0; row < size; row++) {
      System.arraycopy(before, row * size, now, (row + 1) * width + 1, size);
    }
    double[] next = now.clone();
    for (long step = 0; step < steps; step++) {
      for (int row = 1; row <= size; row++) {
        for (int i = row * width + 1; i < (row + 1) * width - 1; i++) {
          next[i] = 0.25 * (now[i - width] + now[i + width] + now[i - 1] + now[i + 1]);
        }
      }
      double[] old = now;
      now = next;
      next = old;
    }
    boolean right = true;
    for (int row = 0; row < size; row++) {
      int at = (row + 1) * width + 1;
      right &= Arrays.equals(result, row * size, (row + 1) * size, now, at, at + size);
    }
    System.out.printf(
        "%d steps of %d x %d cells in %.0f ms: %s the serial result%n",
        steps, size, size, (double) nanos / 1e6, right ? "equal to" : "NOT");
    return right;
  }
}
