package io.mpirma.examples.bench;

import static io.mpirma.RmaElement.FLOAT64;
import static io.mpirma.examples.bench.Bench.repeat;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;

import io.mpirma.global.Box;
import io.mpirma.global.GlobalGrid;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.function.IntConsumer;

/** A grid with a last axis of 2 or 3, beside one that has the same bytes without that axis. */
final class ShortAxisSpeed {
  private static final long CUBE = 128;
  private static final long SIDE = 64;

  private final Bench bench;
  private final int components;

  private ShortAxisSpeed(Bench bench, int components) {
    this.bench = bench;
    this.components = components;
  }

  static void run(Bench bench) {
    bench.report().table("short axis", "a last axis of 2 or 3, beside the same bytes without it");
    new ShortAxisSpeed(bench, 2).measure();
    new ShortAxisSpeed(bench, 3).measure();
  }

  private void measure() {
    long depth = CUBE / components;
    try (GlobalGrid<double[]> with =
            numbered(
                GlobalGrid.builder(FLOAT64, CUBE, CUBE, depth, components).ghosts(1, 1, 1, 0));
        GlobalGrid<double[]> without =
            numbered(
                GlobalGrid.builder(FLOAT64, CUBE, CUBE, depth * components)
                    .ghosts(1, 1, components))) {
      long cells = SIDE / components;
      Box patch =
          Box.of(new long[] {CUBE - 1, 0, 0, 0}, new long[] {CUBE, SIDE, cells, components});
      Box flat = Box.of(new long[] {CUBE - 1, 0, 0}, new long[] {CUBE, SIDE, cells * components});
      double[] values = new double[(int) patch.count()];
      double[] flatValues = new double[values.length];
      int bytes = values.length * Double.BYTES;

      compare(
          "get",
          bytes,
          alone(() -> with.get(patch, values)),
          alone(() -> without.get(flat, flatValues)));
      Bench.check(Arrays.equals(values, flatValues), "get with a short axis");
      Arrays.setAll(values, i -> -i);
      Arrays.setAll(flatValues, i -> -i);
      compare(
          "put",
          bytes,
          alone(() -> with.put(patch, values)),
          alone(() -> without.put(flat, flatValues)));
      compare("updateGhosts", 0, repeat(with::updateGhosts), repeat(without::updateGhosts));
      Bench.check(with.local().mismatch(without.local()) < 0, "put and ghosts with a short axis");
    }
  }

  /** Periodic, and halved along axis 0. */
  private GlobalGrid<double[]> numbered(GlobalGrid.Builder<double[]> builder) {
    GlobalGrid<double[]> grid = builder.cuts(0, CUBE / 2).periodic(0, 1, 2).build(bench.world());
    MemorySegment local = grid.local();
    for (long i = 0; i < local.byteSize() / Double.BYTES; i++) {
      local.setAtIndex(JAVA_DOUBLE, i, (double) (2 * i + bench.rank()));
    }
    bench.world().barrier();
    return grid;
  }

  private IntConsumer alone(Runnable work) {
    return bench.alone(repeat(work));
  }

  private void compare(String call, int bytes, IntConsumer with, IntConsumer without) {
    String name = call + ", last axis " + components;
    Samples samples = bench.contest(name).add("with", with).add("without", without).run();
    bench
        .report()
        .row(name, bytes)
        .set("with us", samples.nanos("with") / 1e3)
        .set("without us", samples.nanos("without") / 1e3)
        .set("time/without", samples.ratio("with", "without"));
  }
}
