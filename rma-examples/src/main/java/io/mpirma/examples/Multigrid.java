package io.mpirma.examples;

import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;

import io.mpirma.Communicator;
import io.mpirma.Reduction;
import io.mpirma.RmaElement;
import io.mpirma.global.Box;
import io.mpirma.global.GlobalGrid;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/**
 * V-cycles for Poisson's equation on a periodic cube. No cell's arithmetic depends on the blocks,
 * so the residuals have the same bits on any number of ranks.
 */
public final class Multigrid {
  private static final int MOST_CYCLES = 20;

  private final Communicator world;

  /** From the finest down. */
  private final List<Level> levels = new ArrayList<>();

  private Multigrid(Communicator world) {
    this.world = world;
  }

  /** {@code size} is a power of two. Returns whether it has found the known solution. */
  public static boolean run(Communicator world, int size) {
    return new Multigrid(world).descend(cube(size));
  }

  private static GlobalGrid.Builder<double[]> cube(long size) {
    return GlobalGrid.builder(RmaElement.FLOAT64, size, size, size).ghosts(1).periodic(0, 1, 2);
  }

  /** Opens a level and those below it, and solves while all are open. */
  private boolean descend(GlobalGrid.Builder<double[]> plan) {
    try (GlobalGrid<double[]> u = plan.build(world);
        GlobalGrid<double[]> f = plan.build(world);
        GlobalGrid<double[]> r = plan.build(world)) {
      Level level = new Level(u, f, r, u.box(world.rank()));
      levels.add(level);
      if (level.size == 2) {
        return solve();
      }
      // Halving would leave a thin block no coarse cell, so one rank takes over from there.
      boolean thin = IntStream.range(0, world.size()).mapToObj(u::box).anyMatch(Multigrid::isThin);
      return descend(
          thin ? cube(level.size).cuts(0).cuts(1).cuts(2) : cube(level.size / 2).alignedWith(u));
    }
  }

  private static boolean isThin(Box block) {
    return IntStream.range(0, 3).anyMatch(axis -> block.length(axis) == 1);
  }

  private boolean solve() {
    Level top = levels.getFirst();
    top.forCells((i, j, k, at) -> set(top.uCells, at, top.known(i, j, k)));
    top.u.updateGhosts();
    top.forCells((_, _, _, at) -> set(top.fCells, at, top.operator(at)));
    top.uCells.fill((byte) 0);

    long start = System.nanoTime();
    double residual = world.allReduce(top.residual(), Reduction.MAX);
    double goal = 1e-9 * residual;
    for (int cycle = 1; cycle <= MOST_CYCLES && residual > goal; cycle++) {
      cycle(0);
      residual = world.allReduce(top.residual(), Reduction.MAX);
      if (world.rank() == 0) {
        System.out.println("cycle " + cycle + ": residual " + residual);
      }
    }
    long nanos = System.nanoTime() - start;

    // Any constant may be added to a periodic solution, so only the errors' spread counts.
    double[] most = {-Double.MAX_VALUE, -Double.MAX_VALUE};
    top.forCells(
        (i, j, k, at) -> {
          double error = get(top.uCells, at) - top.known(i, j, k);
          most[0] = Math.max(most[0], error);
          most[1] = Math.max(most[1], -error);
        });
    double spread =
        world.allReduce(most[0], Reduction.MAX) + world.allReduce(most[1], Reduction.MAX);
    boolean right = spread < 1e-7;
    if (world.rank() == 0) {
      System.out.printf(
          "%d^3 cells in %.0f ms: %s the known solution, within %.1e%n",
          top.size, (double) nanos / 1e6, right ? "equal to" : "NOT", spread);
    }
    return right;
  }

  private void cycle(int depth) {
    Level fine = levels.get(depth);
    if (depth == levels.size() - 1) {
      fine.smooth(8);
      return;
    }
    Level next = levels.get(depth + 1);
    if (next.size == fine.size) {
      next.u.copyFrom(fine.u);
      next.f.copyFrom(fine.f);
      cycle(depth + 1);
      fine.u.copyFrom(next.u);
      return;
    }
    fine.smooth(2);
    fine.residual();
    next.restrict(fine);
    cycle(depth + 1);
    fine.correct(next);
    fine.smooth(2);
  }

  private static double get(MemorySegment cells, long at) {
    return cells.getAtIndex(JAVA_DOUBLE, at);
  }

  private static void set(MemorySegment cells, long at, double value) {
    cells.setAtIndex(JAVA_DOUBLE, at, value);
  }

  private interface CellAction {
    /** Gets a cell's global index, and its place in the level's memory. */
    void run(long i, long j, long k, long at);
  }

  /** The unknowns u, the right-hand side f and the residual r, which are laid out alike. */
  private static final class Level {
    final GlobalGrid<double[]> u;
    final GlobalGrid<double[]> f;
    final GlobalGrid<double[]> r;
    final MemorySegment uCells;
    final MemorySegment fCells;
    final MemorySegment rCells;
    final Box own;
    final long size;
    final long plane;
    final long row;

    Level(GlobalGrid<double[]> u, GlobalGrid<double[]> f, GlobalGrid<double[]> r, Box own) {
      this.u = u;
      this.f = f;
      this.r = r;
      this.uCells = u.local();
      this.fCells = f.local();
      this.rCells = r.local();
      this.own = own;
      this.size = u.shape()[0];
      this.plane = u.stride(0);
      this.row = u.stride(1);
    }

    void forCells(CellAction action) {
      for (long i = own.start(0); i < own.end(0) && own.count() > 0; i++) {
        for (long j = own.start(1); j < own.end(1); j++) {
          long at = u.localIndex(i, j, own.start(2));
          for (long k = own.start(2); k < own.end(2); k++) {
            action.run(i, j, k, at++);
          }
        }
      }
    }

    double known(long i, long j, long k) {
      double step = 2 * Math.PI / (double) size;
      return StrictMath.sin(step * (double) i) * StrictMath.cos(step * (double) (2 * j + k));
    }

    /** Minus the Laplacian of u, with a spacing of 1. */
    double operator(long at) {
      return 6 * get(uCells, at)
          - (get(uCells, at - plane) + get(uCells, at + plane))
          - (get(uCells, at - row) + get(uCells, at + row))
          - (get(uCells, at - 1) + get(uCells, at + 1));
    }

    /** Red-black Gauss-Seidel: the cells of one colour read only those of the other. */
    void smooth(int sweeps) {
      for (int half = 0; half < 2 * sweeps; half++) {
        int colour = half % 2;
        u.updateGhosts();
        forCells(
            (i, j, k, at) -> {
              if ((i + j + k) % 2 == colour) {
                set(uCells, at, get(uCells, at) + (get(fCells, at) - operator(at)) / 6);
              }
            });
      }
    }

    /** Fills r, and returns its largest magnitude in this block. */
    double residual() {
      double[] most = {0};
      u.updateGhosts();
      forCells(
          (_, _, _, at) -> {
            set(rCells, at, get(fCells, at) - operator(at));
            most[0] = Math.max(most[0], Math.abs(get(rCells, at)));
          });
      return most[0];
    }

    /** The levels are aligned, so a cell's 8 children are in the fine block or its ghosts. */
    void restrict(Level fine) {
      fine.r.updateGhosts();
      uCells.fill((byte) 0);
      forCells(
          (i, j, k, at) -> {
            long first = fine.r.localIndex(2 * i, 2 * j, 2 * k);
            double sum = 0;
            for (int child = 0; child < 8; child++) {
              long offset = child / 4 * fine.plane + child / 2 % 2 * fine.row + child % 2;
              sum += get(fine.rCells, first + offset);
            }
            set(fCells, at, sum / 2); // Their mean, times 4 for the doubled spacing.
          });
    }

    /** Adds the coarse level's u, interpolated between the 8 nearest cells. */
    void correct(Level coarse) {
      coarse.u.updateGhosts();
      forCells(
          (i, j, k, at) -> {
            long parent = coarse.u.localIndex(i / 2, j / 2, k / 2);
            long down = i % 2 == 0 ? -coarse.plane : coarse.plane;
            long aside = j % 2 == 0 ? -coarse.row : coarse.row;
            long along = k % 2 == 0 ? -1 : 1;
            double near = coarse.blend(parent, aside, along);
            double far = coarse.blend(parent + down, aside, along);
            set(uCells, at, get(uCells, at) + (3 * near + far) / 4);
          });
    }

    private double blend(long at, long aside, long along) {
      double sides = get(uCells, at + aside) + get(uCells, at + along);
      return (9 * get(uCells, at) + 3 * sides + get(uCells, at + aside + along)) / 16;
    }
  }
}
