package io.mpirma.examples;

import io.mpirma.Communicator;
import io.mpirma.Reduction;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Conjugate gradients on a 2-D Laplacian, in bands of rows: a window for halos, allReduce for dots.
 */
public final class ConjugateGradients {
  private static final double TOLERANCE = 1e-10;

  private ConjugateGradients() {}

  /** Returns false, on rank 0, unless the solution is the serial one, within the tolerance. */
  public static boolean run(Communicator world, int size) {
    long start = System.nanoTime();
    List<double[]> bands = world.gather(RmaElement.FLOAT64, 0, solve(world, size));
    double millis = (System.nanoTime() - start) / 1e6;
    try (Communicator alone = world.split(world.rank(), 0)) {
      if (world.rank() != 0) {
        return true;
      }
      double[] x = bands.stream().flatMapToDouble(Arrays::stream).toArray();
      double[] serial = solve(alone, size);
      double scale = Arrays.stream(serial).max().orElseThrow();
      boolean right =
          IntStream.range(0, serial.length)
              .allMatch(i -> Math.abs(x[i] - serial[i]) < 1e-6 * scale);
      System.out.printf(
          "%d x %d unknowns in %.0f ms, the largest %.6g: %s the serial result%n",
          size, size, millis, scale, right ? "equal to" : "NOT");
      return right;
    }
  }

  /** Solves Ax = 1, and returns this rank's rows of x. */
  private static double[] solve(Communicator comm, int size) {
    int me = comm.rank();
    int cells = (size * (me + 1) / comm.size() - size * me / comm.size()) * size;
    double[] x = new double[cells];
    double[] r = new double[cells];
    double[] ap = new double[cells];
    double[] p = new double[size + cells + size]; // With a halo row above and below.
    Arrays.fill(r, 1);
    Arrays.fill(p, size, size + cells, 1);
    double rr = (double) size * size;
    int steps = 0;
    try (Window.OfDouble halos = Window.allocate(comm, RmaElement.FLOAT64, 2L * size)) {
      for (double goal = rr * TOLERANCE * TOLERANCE; rr > goal; steps++) {
        if (me > 0) {
          halos.put(me - 1, size, p, size, size);
        }
        if (me < comm.size() - 1) {
          halos.put(me + 1, 0, p, cells, size);
        }
        comm.barrier();
        halos.sync();
        halos.readLocal(0, p, 0, size);
        halos.readLocal(size, p, size + cells, size);

        double pap = 0;
        for (int i = 0, at = size; i < cells; i++, at++) {
          double sides = (i % size == 0 ? 0 : p[at - 1]) + (i % size == size - 1 ? 0 : p[at + 1]);
          ap[i] = 4 * p[at] - p[at - size] - p[at + size] - sides;
          pap += p[at] * ap[i];
        }
        double alpha = rr / comm.allReduce(pap, Reduction.SUM);
        double next = 0;
        for (int i = 0; i < cells; i++) {
          x[i] += alpha * p[size + i];
          r[i] -= alpha * ap[i];
          next += r[i] * r[i];
        }
        next = comm.allReduce(next, Reduction.SUM);
        for (int i = 0; i < cells; i++) {
          p[size + i] = r[i] + next / rr * p[size + i];
        }
        rr = next;
      }
    }
    if (me == 0) {
      System.out.printf("%d steps on %d rank(s)%n", steps, comm.size());
    }
    return x;
  }
}
