package io.mpirma.examples;

import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;

import io.mpirma.Communicator;
import io.mpirma.Reduction;
import io.mpirma.RmaElement;
import io.mpirma.global.Box;
import io.mpirma.global.GlobalGrid;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.BooleanSupplier;
import org.checkerframework.checker.nullness.qual.Nullable;

/** A 2-D stencil on a grid, whose ghost update overlaps the update of the inner cells. */
public final class Heat {
  private Heat() {}

  /**
   * Goes on from {@code checkpoint} if that exists, and saves there: after the last step, or as
   * soon as {@code stop} says so on any rank. Returns false, on rank 0, if the result of all steps
   * differs from the serial one in any bit.
   */
  public static boolean run(
      Communicator world, int size, int steps, @Nullable Path checkpoint, BooleanSupplier stop) {
    try (GlobalGrid<double[]> even = plate(world, size);
        GlobalGrid<double[]> odd = plate(world, size)) {
      if (checkpoint != null
          && world.allReduce(Files.exists(checkpoint) ? 1 : 0, Reduction.MAX) > 0) {
        even.load(checkpoint);
        if (world.rank() == 0) {
          System.out.println("going on from " + checkpoint);
        }
      }
      double[] before = whole(world, even, size);

      long start = System.nanoTime();
      Box own = even.box(world.rank());
      for (int done = 1; done <= steps; done++) {
        GlobalGrid<double[]> next = done % 2 == 0 ? even : odd;
        step(done % 2 == 0 ? odd : even, next, own);
        // The ranks agree on it, so that all of them save the same step.
        if (checkpoint != null && world.allReduce(stop.getAsBoolean() ? 1 : 0, Reduction.MAX) > 0) {
          next.save(checkpoint);
          if (world.rank() == 0) {
            System.out.printf(
                "stopped after step %d of %d, and saved %s%n", done, steps, checkpoint);
          }
          return true;
        }
      }
      long nanos = System.nanoTime() - start;

      if (checkpoint != null) {
        (steps % 2 == 0 ? even : odd).save(checkpoint);
      }
      double[] after = whole(world, steps % 2 == 0 ? even : odd, size);
      return world.rank() != 0 || Plate.check(before, after, size, steps, nanos);
    }
  }

  /** The ghosts beyond the edges are the plate's rim, and no update changes them. */
  private static GlobalGrid<double[]> plate(Communicator world, int size) {
    GlobalGrid<double[]> grid =
        GlobalGrid.builder(RmaElement.FLOAT64, size, size).ghosts(1).build(world);
    Box own = grid.box(world.rank());
    MemorySegment cells = grid.local();
    for (long i = own.start(0) - 1; i <= own.end(0) && own.count() > 0; i++) {
      for (long j = own.start(1) - 1; j <= own.end(1); j++) {
        cells.setAtIndex(JAVA_DOUBLE, grid.localIndex(i, j), Plate.initial(size, i, j));
      }
    }
    return grid;
  }

  private static void step(GlobalGrid<double[]> now, GlobalGrid<double[]> next, Box own) {
    long top = own.start(0);
    long bottom = own.end(0) - 1;
    long left = own.start(1);
    long right = own.end(1) - 1;
    now.startGhosts();
    for (long i = top + 1; i < bottom; i++) {
      update(now, next, i, left + 1, right - 1); // Needs no ghost, and so runs while they travel.
    }
    now.awaitGhosts();
    for (long i = top; i <= bottom && left <= right; i++) {
      update(now, next, i, left, i == top || i == bottom ? right : left);
      update(now, next, i, right, right);
    }
  }

  /** Of row {@code i}, from column {@code first} to {@code last}. */
  private static void update(
      GlobalGrid<double[]> now, GlobalGrid<double[]> next, long i, long first, long last) {
    if (first > last) {
      return;
    }
    MemorySegment in = now.local();
    MemorySegment out = next.local();
    long row = now.stride(0);
    for (long at = now.localIndex(i, first), end = at + last - first; at <= end; at++) {
      double sum =
          in.getAtIndex(JAVA_DOUBLE, at - row)
              + in.getAtIndex(JAVA_DOUBLE, at + row)
              + in.getAtIndex(JAVA_DOUBLE, at - 1)
              + in.getAtIndex(JAVA_DOUBLE, at + 1);
      out.setAtIndex(JAVA_DOUBLE, at, 0.25 * sum);
    }
  }

  /** Collective. On rank 0, every cell. */
  private static double[] whole(Communicator world, GlobalGrid<double[]> grid, int size) {
    double[] cells = new double[world.rank() == 0 ? size * size : 0];
    world.barrier();
    if (world.rank() == 0) {
      grid.get(Box.of(new long[2], grid.shape()), cells);
    }
    world.barrier();
    return cells;
  }
}
