package io.mpirma.examples;

import static java.lang.foreign.ValueLayout.JAVA_DOUBLE_UNALIGNED;

import io.mpirma.Communicator;
import io.mpirma.RmaElement;
import io.mpirma.async.Exchange;
import io.mpirma.async.ProgressEngine;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;

/** A 2-D stencil on bands of rows, whose halo exchange overlaps the update of the interior. */
public final class Heat {
  /** A band of rows with one more above and below, held twice: this step's and the next's. */
  public interface Grid {
    /** A buffer for one row, which messages can be sent from and received into. */
    MemorySegment rowBuffer();

    void read(int row, MemorySegment into);

    void write(int row, MemorySegment from);

    /** Computes the next step of the rows from {@code first} up to {@code end}; it may be none. */
    void update(int first, int end);

    /** Makes the next step this one. */
    void advance();
  }

  /** Makes a grid from its first values, row by row. */
  public interface Memory {
    Grid hold(double[] cells, int width);
  }

  private static final int UP = 0;
  private static final int DOWN = 1;

  private Heat() {}

  /** Returns false, on rank 0, unless the result equals the serial one bit for bit. */
  public static boolean run(Communicator world, int size, int steps, Memory memory) {
    int me = world.rank();
    int last = world.size() - 1;
    int first = (int) ((long) size * me / world.size());
    int rows = (int) ((long) size * (me + 1) / world.size()) - first;
    int width = size + 2;
    Grid grid = memory.hold(initial(width, first, rows + 2), width);
    MemorySegment top = grid.rowBuffer();
    MemorySegment bottom = grid.rowBuffer();
    MemorySegment above = grid.rowBuffer();
    MemorySegment below = grid.rowBuffer();
    grid.read(0, above); // At the edge of the plate these stay as they are.
    grid.read(rows + 1, below);

    long start = System.nanoTime();
    try (ProgressEngine engine = ProgressEngine.start(world)) {
      Exchange.Builder links = Exchange.builder(engine);
      if (me > 0) {
        links.send(me - 1, UP, top).receive(me - 1, DOWN, above);
      }
      if (me < last) {
        links.send(me + 1, DOWN, bottom).receive(me + 1, UP, below);
      }
      try (Exchange halos = links.build()) {
        for (int step = 0; step < steps; step++) {
          grid.read(1, top);
          grid.read(rows, bottom);
          halos.start();
          grid.update(2, rows); // Needs no halo, and so runs while they travel.
          halos.await();
          grid.write(0, above);
          grid.write(rows + 1, below);
          grid.update(1, 2);
          grid.update(rows, rows + 1);
          grid.advance();
        }
      }
    }
    double millis = (System.nanoTime() - start) / 1e6;

    double[] band = new double[rows * width];
    for (int row = 0; row < rows; row++) {
      grid.read(row + 1, top);
      MemorySegment.copy(top, JAVA_DOUBLE_UNALIGNED, 0, band, row * width, width);
    }
    List<double[]> bands = world.gather(RmaElement.FLOAT64, 0, band);
    if (me != 0) {
      return true;
    }
    boolean right =
        Arrays.equals(
            bands.stream().flatMapToDouble(Arrays::stream).toArray(), serial(size, steps));
    System.out.printf(
        "%d steps of %d x %d cells in %.0f ms: %s the serial result%n",
        steps, size, size, millis, right ? "equal to" : "NOT");
    return right;
  }

  /** Rough everywhere, so that a stale halo shows at once; hot along the left edge. */
  private static double[] initial(int width, int firstRow, int rows) {
    double[] cells = new double[rows * width];
    Arrays.setAll(
        cells, i -> i % width == 0 ? 100 : (i + (long) firstRow * width) * 7919 % 1009 / 101.0);
    return cells;
  }

  private static double[] serial(int size, int steps) {
    HostGrid grid = new HostGrid(initial(size + 2, 0, size + 2), size + 2);
    for (int step = 0; step < steps; step++) {
      grid.update(1, size + 1);
      grid.advance();
    }
    return Arrays.copyOfRange(grid.now, size + 2, (size + 1) * (size + 2));
  }

  /** A grid on the Java heap. */
  public static final class HostGrid implements Grid {
    private final int width;
    private double[] now;
    private double[] next;

    public HostGrid(double[] cells, int width) {
      this.width = width;
      this.now = cells;
      this.next = cells.clone();
    }

    @Override
    public MemorySegment rowBuffer() {
      return MemorySegment.ofArray(new double[width]);
    }

    @Override
    public void read(int row, MemorySegment into) {
      into.copyFrom(row(row));
    }

    @Override
    public void write(int row, MemorySegment from) {
      row(row).copyFrom(from);
    }

    private MemorySegment row(int row) {
      long bytes = (long) width * Double.BYTES;
      return MemorySegment.ofArray(now).asSlice(row * bytes, bytes);
    }

    @Override
    public void update(int first, int end) {
      for (int row = first; row < end; row++) {
        for (int i = row * width + 1; i < (row + 1) * width - 1; i++) {
          next[i] = 0.25 * (now[i - width] + now[i + width] + now[i - 1] + now[i + 1]);
        }
      }
    }

    @Override
    public void advance() {
      double[] old = now;
      now = next;
      next = old;
    }
  }
}
