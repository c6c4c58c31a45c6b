package io.mpirma.examples.bench;

import static io.mpirma.examples.bench.Bench.repeat;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;

import io.mpirma.Communicator;
import io.mpirma.Reduction;
import io.mpirma.RmaElement;
import io.mpirma.examples.bench.RivalWindow.Operation;
import io.mpirma.global.Box;
import io.mpirma.global.GlobalGrid;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntConsumer;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * A grid's patches and ghosts beside C on MPI and Global Arrays, and a stencil on its block beside
 * one on an array. Every contender's grid is halved along axis 0.
 */
public final class GridSpeed {
  // As global-arrays.c has them.
  private static final int MATRIX = 1_000;
  private static final int ROW = 600;
  private static final int COLUMN = 300;
  private static final int SIDE = 64;
  private static final int CUBE = 128;

  // As baseline.c numbers them.
  private static final int PUT = 0;
  private static final int GET = 1;
  private static final int ACCUMULATE = 2;

  private static final int PATCH_BYTES = SIDE * SIDE * Double.BYTES;
  private static final int HALF_BYTES = MATRIX / 2 * MATRIX * Double.BYTES;
  private static final int FIRST_CELL = (ROW - MATRIX / 2) * MATRIX + COLUMN;
  private static final int LINE = CUBE + 2;
  private static final int PLANE = LINE * LINE;
  private static final int BLOCK = (CUBE / 2 + 2) * PLANE;

  private static final int MANY_GRIDS = 100;

  private final Bench bench;
  private final Baseline c;
  private final boolean hasGlobalArrays;

  private GridSpeed(Bench bench, boolean hasGlobalArrays) {
    this.bench = bench;
    this.c = bench.c();
    this.hasGlobalArrays = hasGlobalArrays;
  }

  public static void run(Bench bench) {
    bench.requireTwoRanks();
    boolean shared = Windows.canShare(bench.world());
    boolean oneHost = Hosts.count(bench.world()) == 1;
    try (GlobalArraysJob job = new GlobalArraysJob(oneHost && bench.rank() == 0, shared)) {
      boolean started = bench.world().allReduce(job.started() ? 1 : 0, Reduction.OR) > 0;
      bench
          .report()
          .table(
              "grid",
              "rank 0 moves 64 x 64 doubles at rank 1; ghosts: 128 x 128 x 128, width 1, periodic",
              started
                  ? "GA: Global Arrays with fenced writes, in a single-threaded job of its own"
                  : "Global Arrays is left out: it needs one host, Debian's Open MPI, and"
                      + " libglobalarrays-dev, libarmci-mpi-dev, libscalapack-openmpi-dev,"
                      + " liblapack-dev, libblas-dev and gfortran");
      GridSpeed speed = new GridSpeed(bench, started);
      speed.patches(job, shared);
      speed.ghosts(job);
      speed.deposits();
      ShortAxisSpeed.run(bench);
      speed.stencil();
      speed.barrierBesideGrids();
    }
  }

  private void patches(GlobalArraysJob job, boolean shared) {
    try (Arena arena = Arena.ofConfined();
        Baseline.CWindow window = c.allocate(HALF_BYTES, shared);
        GlobalGrid<double[]> grid =
            GlobalGrid.builder(RmaElement.FLOAT64, MATRIX, MATRIX)
                .cuts(0, MATRIX / 2)
                .build(bench.world())) {
      Box patch = Box.of(new long[] {ROW, COLUMN}, new long[] {ROW + SIDE, COLUMN + SIDE});
      double[] values = IntStream.rangeClosed(1, SIDE * SIDE).asDoubleStream().toArray();
      double[] fetched = new double[values.length];
      MemorySegment out = arena.allocate(PATCH_BYTES, 64).copyFrom(MemorySegment.ofArray(values));
      MemorySegment in = arena.allocate(PATCH_BYTES, 64);
      IntFunction<IntConsumer> inC =
          operation -> {
            long buffer = (operation == GET ? in : out).address();
            long handle = window.handle();
            return bench.alone(
                times ->
                    c.call(
                        "patch_repeat",
                        handle,
                        operation,
                        buffer,
                        times,
                        FIRST_CELL,
                        SIDE,
                        MATRIX));
          };

      IntConsumer puts = bench.alone(repeat(() -> grid.put(patch, values)));
      compare(job, "put", PATCH_BYTES, puts, inC.apply(PUT));
      IntConsumer gets = bench.alone(repeat(() -> grid.get(patch, fetched)));
      compare(job, "get", PATCH_BYTES, gets, inC.apply(GET));
      if (bench.rank() == 0) {
        Bench.check(Arrays.equals(fetched, values), "get");
        Bench.check(in.mismatch(out) < 0, "C's get");
      }

      long[] added = new long[2];
      IntConsumer adds = bench.alone(repeat(() -> grid.accumulate(patch, values)));
      compare(
          job,
          "accumulate",
          PATCH_BYTES,
          adds.andThen(times -> added[0] += times),
          inC.apply(ACCUMULATE).andThen(times -> added[1] += times));
      if (bench.rank() == 1) {
        checkHalf(grid.local(), 1 + added[0], "accumulate");
        MemorySegment half = arena.allocate(HALF_BYTES, 64);
        window.repeat(Operation.GET, half.asByteBuffer(), HALF_BYTES, 1);
        checkHalf(half, 1 + added[1], "C's accumulate");
      }
    }
  }

  /** Rank 1's half holds a multiple of the values in the patch, and nothing else. */
  private static void checkHalf(MemorySegment half, long multiple, String what) {
    double[] expected = new double[HALF_BYTES / Double.BYTES];
    for (int i = 0; i < SIDE * SIDE; i++) {
      expected[FIRST_CELL + i / SIDE * MATRIX + i % SIDE] = (double) multiple * (i + 1);
    }
    Bench.check(half.mismatch(MemorySegment.ofArray(expected)) < 0, what);
  }

  private void ghosts(GlobalArraysJob job) {
    try (Arena arena = Arena.ofConfined();
        GlobalGrid<double[]> grid = cube()) {
      MemorySegment block = arena.allocate((long) BLOCK * Double.BYTES, 4096);
      block.copyFrom(MemorySegment.ofArray(numberedBlock(false)));
      grid.local().copyFrom(block);
      compare(
          job,
          "updateGhosts",
          0,
          repeat(grid::updateGhosts),
          times -> c.call("update_ghosts", c.comm(), block.address(), CUBE, times));
      MemorySegment expected = MemorySegment.ofArray(numberedBlock(true));
      Bench.check(grid.local().mismatch(expected) < 0, "ghosts");
      Bench.check(block.mismatch(expected) < 0, "C's ghosts");
    }
  }

  private void deposits() {
    try (GlobalGrid<double[]> grid = cube()) {
      Samples samples =
          bench
              .contest("accumulateGhosts")
              .add("accumulate", repeat(grid::accumulateGhosts))
              .add("update", repeat(grid::updateGhosts))
              .slowToCompile()
              .run();
      grid.local().copyFrom(MemorySegment.ofArray(numberedBlock(true)));
      grid.accumulateGhosts();
      // Each face that a cell lies on doubles the number of its copies.
      double[] expected = numberedBlock(false);
      Arrays.setAll(
          expected,
          i ->
              expected[i]
                  * copies(i / PLANE, CUBE / 2)
                  * copies(i / LINE % LINE, CUBE)
                  * copies(i % LINE, CUBE));
      Bench.check(grid.local().mismatch(MemorySegment.ofArray(expected)) < 0, "accumulateGhosts");
      bench.report().table("deposits", "the same ghosts, added to their cells and cleared");
      bench
          .report()
          .row("accumulateGhosts", 0)
          .set("us", samples.nanos("accumulate") / 1e3)
          .set("update us", samples.nanos("update") / 1e3)
          .set("time/update", samples.ratio("accumulate", "update"));
    }
  }

  private static int copies(int index, int length) {
    return index == 1 || index == length ? 2 : 1;
  }

  private GlobalGrid<double[]> cube() {
    return GlobalGrid.builder(RmaElement.FLOAT64, CUBE, CUBE, CUBE)
        .cuts(0, CUBE / 2)
        .ghosts(1)
        .periodic(0, 1, 2)
        .build(bench.world());
  }

  /** This rank's block, each cell with its number in the cube. */
  private double[] numberedBlock(boolean withGhosts) {
    double[] block = new double[BLOCK];
    int reach = withGhosts ? 1 : 0;
    for (int x = -reach; x < CUBE / 2 + reach; x++) {
      int plane = Math.floorMod(bench.rank() * CUBE / 2 + x, CUBE);
      for (int y = -reach; y < CUBE + reach; y++) {
        for (int z = -reach; z < CUBE + reach; z++) {
          block[(x + 1) * PLANE + (y + 1) * LINE + z + 1] =
              1 + (plane * CUBE + Math.floorMod(y, CUBE)) * CUBE + Math.floorMod(z, CUBE);
        }
      }
    }
    return block;
  }

  /** Global Arrays has its turn in each round, while these ranks sleep in a collective. */
  private void compare(
      GlobalArraysJob job, String name, int bytes, IntConsumer ours, IntConsumer inC) {
    List<Double> theirs = new ArrayList<>();
    Samples samples =
        bench
            .contest(name)
            .add("ours", ours)
            .add("C", inC)
            .afterEachTurn(
                (contender, _) -> {
                  if (hasGlobalArrays && contender.equals("C")) {
                    theirs.add(bench.world().allReduce(job.nanos(name), Reduction.MAX));
                  }
                })
            .slowToCompile()
            .run();
    theirs.forEach(nanos -> samples.add("GA", nanos));
    Report.Row row = bench.report().row(name, bytes);
    samples.contenders().forEach(each -> row.set(each + " us", samples.nanos(each) / 1e3));
    String faster = hasGlobalArrays && samples.nanos("GA") < samples.nanos("C") ? "GA" : "C";
    row.set("time/faster", samples.ratio("ours", faster));
  }

  private void stencil() {
    try (GlobalGrid<double[]> from = cube();
        GlobalGrid<double[]> to = cube()) {
      double[] fromArray = numberedBlock(true);
      double[] toArray = new double[BLOCK];
      from.local().copyFrom(MemorySegment.ofArray(fromArray));
      Samples samples =
          bench
              .contest("stencil")
              .add("local", repeat(() -> sweep(from.local(), to.local())))
              .add("array", repeat(() -> sweep(fromArray, toArray)))
              .slowToCompile()
              .run();
      Bench.check(to.local().mismatch(MemorySegment.ofArray(toArray)) < 0, "stencil");
      bench.report().table("stencil", "both ranks sweep their halves of 128 x 128 x 128");
      bench
          .report()
          .row("7 points", 0)
          .set("local() us", samples.nanos("local") / 1e3)
          .set("double[] us", samples.nanos("array") / 1e3)
          .set("time/double[]", samples.ratio("local", "array"));
    }
  }

  /** Opening and closing the other grids between the turns keeps the rounds comparable. */
  @SuppressWarnings({"mustcall", "required.method.not.called"}) // Those in the list are closed.
  private void barrierBesideGrids() {
    Communicator world = bench.world();
    List<GlobalGrid<double[]>> grids = new ArrayList<>();
    IntConsumer keepOpen =
        count -> {
          while (grids.size() < count) {
            grids.add(GlobalGrid.builder(RmaElement.FLOAT64, 8, 8).ghosts(1).build(world));
            grids.getLast().updateGhosts();
          }
          while (grids.size() > count) {
            grids.removeLast().close();
          }
        };
    keepOpen.accept(1);
    Samples samples =
        bench
            .contest("barrier")
            .add("one", repeat(world::barrier))
            .add("many", repeat(world::barrier))
            .afterEachTurn((last, _) -> keepOpen.accept(last.equals("one") ? MANY_GRIDS : 1))
            .run();
    keepOpen.accept(0);
    bench.report().table("open grids", "a barrier while grids with ghosts are open");
    bench
        .report()
        .row("barrier", 0)
        .set("1 grid us", samples.nanos("one") / 1e3)
        .set(MANY_GRIDS + " grids us", samples.nanos("many") / 1e3)
        .set("time/1 grid", samples.ratio("many", "one"));
  }

  private static void sweep(MemorySegment from, MemorySegment to) {
    for (long x = 1; x <= CUBE / 2; x++) {
      for (long y = 1; y <= CUBE; y++) {
        long line = x * PLANE + y * LINE;
        for (long i = line + 1; i <= line + CUBE; i++) {
          double sum =
              from.getAtIndex(JAVA_DOUBLE, i)
                  + from.getAtIndex(JAVA_DOUBLE, i - 1)
                  + from.getAtIndex(JAVA_DOUBLE, i + 1)
                  + from.getAtIndex(JAVA_DOUBLE, i - LINE)
                  + from.getAtIndex(JAVA_DOUBLE, i + LINE)
                  + from.getAtIndex(JAVA_DOUBLE, i - PLANE)
                  + from.getAtIndex(JAVA_DOUBLE, i + PLANE);
          to.setAtIndex(JAVA_DOUBLE, i, sum * (1.0 / 7));
        }
      }
    }
  }

  private static void sweep(double[] from, double[] to) {
    for (int x = 1; x <= CUBE / 2; x++) {
      for (int y = 1; y <= CUBE; y++) {
        int line = x * PLANE + y * LINE;
        for (int i = line + 1; i <= line + CUBE; i++) {
          double sum =
              from[i]
                  + from[i - 1]
                  + from[i + 1]
                  + from[i - LINE]
                  + from[i + LINE]
                  + from[i - PLANE]
                  + from[i + PLANE];
          to[i] = sum * (1.0 / 7);
        }
      }
    }
  }
}
