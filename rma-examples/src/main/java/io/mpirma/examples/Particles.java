package io.mpirma.examples;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.mpirma.Codec;
import io.mpirma.Communicator;
import io.mpirma.Reduction;
import io.mpirma.RmaElement;
import io.mpirma.global.Box;
import io.mpirma.global.GlobalGrid;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.LongBinaryOperator;
import java.util.stream.IntStream;

/**
 * Particles in cells: each deposits charge on a periodic grid, is pushed away from where that is
 * dense, and moves to the owner of its new cell. Charge is counted in whole units, so its sums are
 * the same in any order.
 */
public final class Particles {
  /** A particle's charge is the square of this. */
  private static final long SHARES = 256;

  private Particles() {}

  /** Positions count cells, and run on past the edges. */
  public record Particle(double x, double y, double vx, double vy) {
    /** They begin as a cloud in one corner. */
    static Particle numbered(int number, int size) {
      SplittableRandom random = new SplittableRandom(number);
      return new Particle(
          random.nextDouble(size / 2.0),
          random.nextDouble(size / 2.0),
          random.nextDouble(-1, 1),
          random.nextDouble(-1, 1));
    }

    long i(int size) {
      return Math.floorMod((long) Math.floor(x), size);
    }

    long j(int size) {
      return Math.floorMod((long) Math.floor(y), size);
    }
  }

  /** Charge on a grid, whose memory is reached by {@code index}: also one cell past the edges. */
  private record Charge(int size, MemorySegment cells, LongBinaryOperator index) {
    /** Shares each particle's charge among the four corners of its cell. */
    void deposit(List<Particle> particles) {
      cells.fill((byte) 0);
      for (Particle p : particles) {
        long i = p.i(size);
        long j = p.j(size);
        long down = (long) ((p.x() - Math.floor(p.x())) * SHARES);
        long right = (long) ((p.y() - Math.floor(p.y())) * SHARES);
        add(i, j, (SHARES - down) * (SHARES - right));
        add(i, j + 1, (SHARES - down) * right);
        add(i + 1, j, down * (SHARES - right));
        add(i + 1, j + 1, down * right);
      }
    }

    List<Particle> push(List<Particle> particles, int count) {
      double strength = 0.01 * size * size / count / (SHARES * SHARES);
      return particles.stream()
          .map(
              p -> {
                long i = p.i(size);
                long j = p.j(size);
                double vx = p.vx() + strength * (double) (at(i, j) - at(i + 1, j));
                double vy = p.vy() + strength * (double) (at(i, j) - at(i, j + 1));
                return new Particle(p.x() + vx, p.y() + vy, vx, vy);
              })
          .toList();
    }

    private long at(long i, long j) {
      return cells.getAtIndex(JAVA_LONG, index.applyAsLong(i, j));
    }

    private void add(long i, long j, long amount) {
      cells.setAtIndex(JAVA_LONG, index.applyAsLong(i, j), at(i, j) + amount);
    }
  }

  /** Returns false, on rank 0, if the last step's charge differs from the serial one. */
  public static boolean run(Communicator world, int size, int count, int steps) {
    Codec<Particle> codec = Codec.of(Particle.class);
    try (GlobalGrid<long[]> rho =
        GlobalGrid.builder(RmaElement.INT64, size, size).ghosts(1).periodic(0, 1).build(world)) {
      Charge charge = new Charge(size, rho.local(), rho::localIndex);
      Box own = rho.box(world.rank());
      List<Particle> mine = make(world.rank(), world.size(), size, count);
      long left = 0;
      long start = System.nanoTime();
      for (int step = 0; step < steps; step++) {
        mine = world.shuffle(codec, mine, p -> rho.owner(p.i(size), p.j(size)));
        charge.deposit(mine);
        rho.accumulateGhosts(); // What fell outside the block goes to its owner,
        rho.updateGhosts(); // and the sums come back for the push.
        mine = charge.push(mine, count);
        left += mine.stream().filter(p -> !own.contains(p.i(size), p.j(size))).count();
      }
      long nanos = System.nanoTime() - start;

      long changes = world.allReduce(left, Reduction.SUM); // Every rank's last sums are in place.
      if (world.rank() != 0) {
        return true;
      }
      long[] result = new long[size * size];
      rho.get(Box.of(new long[2], rho.shape()), result);
      boolean right = Arrays.equals(result, serial(size, count, steps));
      System.out.printf(
          "%d steps of %,d particles, with %,d changes of owner, in %.0f ms: %s the serial"
              + " result%n",
          steps, count, changes, (double) nanos / 1e6, right ? "equal to" : "NOT");
      return right;
    }
  }

  private static List<Particle> make(int rank, int ranks, int size, int count) {
    return IntStream.iterate(rank, number -> number < count, number -> number + ranks)
        .mapToObj(number -> Particle.numbered(number, size))
        .toList();
  }

  private static long[] serial(int size, int count, int steps) {
    long[] cells = new long[size * size];
    Charge charge =
        new Charge(size, MemorySegment.ofArray(cells), (i, j) -> i % size * size + j % size);
    List<Particle> all = make(0, 1, size, count);
    for (int step = 0; step < steps; step++) {
      charge.deposit(all);
      all = charge.push(all, count);
    }
    return cells;
  }
}
