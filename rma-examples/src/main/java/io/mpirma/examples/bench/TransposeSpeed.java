package io.mpirma.examples.bench;

import static io.mpirma.examples.bench.Bench.repeat;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;

import io.mpirma.RmaElement;
import io.mpirma.global.GlobalGrid;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** A transposing {@code copyFrom} beside C on MPI. Every matrix is halved along axis 0. */
public final class TransposeSpeed {
  private static final int SIDE = 2048;
  private static final long HALF = SIDE / 2 * SIDE;
  private static final long HALF_BYTES = HALF * Double.BYTES;

  private TransposeSpeed() {}

  public static void run(Bench bench) {
    bench.requireTwoRanks();
    Baseline c = bench.c();
    try (Arena arena = Arena.ofConfined();
        GlobalGrid<double[]> from = matrix(bench);
        GlobalGrid<double[]> to = matrix(bench)) {
      MemorySegment source = arena.allocate(HALF_BYTES, 4096);
      MemorySegment target = arena.allocate(HALF_BYTES, 4096);
      MemorySegment buffers = arena.allocate(HALF_BYTES, 4096);
      MemorySegment expected = arena.allocate(HALF_BYTES, 4096);
      for (long i = 0; i < HALF; i++) {
        long cell = bench.rank() * HALF + i;
        long mirrored = cell % SIDE * SIDE + cell / SIDE;
        source.setAtIndex(JAVA_DOUBLE, i, (double) cell);
        expected.setAtIndex(JAVA_DOUBLE, i, (double) mirrored);
      }
      from.local().copyFrom(source);
      Samples samples =
          bench
              .contest("transpose")
              .add("ours", repeat(() -> to.copyFrom(from, 1, 0)))
              .add(
                  "C",
                  times ->
                      c.call(
                          "transpose",
                          c.comm(),
                          source.address(),
                          target.address(),
                          buffers.address(),
                          SIDE,
                          times))
              .slowToCompile()
              .run();
      Bench.check(to.local().mismatch(expected) < 0, "transpose");
      Bench.check(target.mismatch(expected) < 0, "C's transpose");
      bench
          .report()
          .table(
              "transpose", "2048 x 2048 doubles; C packs in tiles, calls MPI_Alltoallv, unpacks");
      bench
          .report()
          .row("copyFrom", 2 * HALF_BYTES)
          .set("ours us", samples.nanos("ours") / 1e3)
          .set("C us", samples.nanos("C") / 1e3)
          .set("time/C", samples.ratio("ours", "C"));
    }
  }

  private static GlobalGrid<double[]> matrix(Bench bench) {
    return GlobalGrid.builder(RmaElement.FLOAT64, SIDE, SIDE)
        .cuts(0, SIDE / 2)
        .build(bench.world());
  }
}
