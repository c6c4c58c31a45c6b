package io.mpirma.examples.bench;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.mpirma.Communicator;
import io.mpirma.Reduction;
import io.mpirma.RmaElement;
import io.mpirma.async.ProgressEngine;
import io.mpirma.examples.Refusal;
import io.mpirma.global.GlobalGrid;
import io.mpirma.ring.Lane;
import io.mpirma.ring.Ring;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;

/** How long after a late rank has come its waiting peer goes on, beside C, which polls. */
public final class LatePeer {
  // As baseline.c numbers them.
  private static final int BARRIER = 0;
  private static final int HALO = 1;
  private static final int MESSAGE = 2;

  private static final int BYTES = 64;
  private static final int MILLISECOND = 1_000_000;

  private final Bench bench;
  private final Communicator world;
  private final MemorySegment out = Arena.ofAuto().allocate(BYTES);
  private final MemorySegment in = Arena.ofAuto().allocate(BYTES);

  private LatePeer(Bench bench) {
    this.bench = bench;
    this.world = bench.world();
  }

  public static void run(Bench bench) {
    bench.requireTwoRanks();
    if (Hosts.count(bench.world()) != 1) {
      throw new Refusal("this benchmark compares the ranks' clocks, so it needs one host");
    }
    bench
        .report()
        .table("late peer", "lag: from rank 1's entry until both have left; 64 B where data moves");
    LatePeer late = new LatePeer(bench);
    late.compare("barrier", BARRIER, bench.world()::barrier);
    late.ghosts();
    late.join();
    late.take();
  }

  private void ghosts() {
    try (var grid =
        GlobalGrid.builder(RmaElement.FLOAT64, 2, BYTES / Double.BYTES)
            .cuts(0, 1)
            .ghosts(1)
            .build(world)) {
      compare("updateGhosts", HALO, grid::updateGhosts);
    }
  }

  private void join() {
    try (ProgressEngine engine = ProgressEngine.start(world)) {
      compare(
          "join",
          MESSAGE,
          () -> (world.rank() == 1 ? engine.send(0, 0, out) : engine.receive(1, 0, in)).join());
    }
  }

  private void take() {
    try (Ring ring = Ring.safe(world, List.of(new Lane(1, 0, 32, BYTES)))) {
      compare("take", MESSAGE, world.rank() == 1 ? () -> ring.send(0, out) : ring::take);
    }
  }

  private void compare(String name, int kindInC, Runnable ours) {
    // Every length of wait, so that the JIT has seen all of their code.
    for (int turn = 0; turn < (bench.quick() ? 0 : 20); turn++) {
      lag(ours, 0, 2_000);
      lag(ours, 50_000, 200);
      lag(ours, MILLISECOND, 20);
    }
    for (int millis : new int[] {1, 10}) {
      int times = bench.quick() ? 3 : millis == 1 ? 51 : 15;
      Samples samples = new Samples();
      for (int round = 0; round < bench.rounds(); round++) {
        samples.add("ours", lag(ours, millis * MILLISECOND, times));
        samples.add("C", lagInC(kindInC, millis * MILLISECOND, times));
      }
      bench
          .report()
          .row(name + ", " + millis + " ms late", 0)
          .set("ours us", samples.nanos("ours") / 1e3)
          .set("C us", samples.nanos("C") / 1e3)
          .set("lag/C", samples.ratio("ours", "C"));
    }
  }

  /** The delay varies, so that it is in step with no poll. */
  private double lag(Runnable wait, int lateNanos, int times) {
    long[] clocks = new long[2 * times];
    for (int i = 0; i < times; i++) {
      world.barrier();
      long end = System.nanoTime() + lateNanos + (lateNanos == 0 ? 0 : 997L * i);
      while (world.rank() == 1 && System.nanoTime() - end < 0) {}
      clocks[2 * i] = System.nanoTime();
      wait.run();
      clocks[2 * i + 1] = System.nanoTime();
    }
    return medianLag(clocks);
  }

  private double lagInC(int kind, int lateNanos, int times) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment clocks = arena.allocate(JAVA_LONG, 2L * times);
      Baseline c = bench.c();
      c.call(
          "late",
          c.comm(),
          out.address(),
          in.address(),
          BYTES,
          times,
          kind,
          lateNanos,
          clocks.address());
      return medianLag(clocks.toArray(JAVA_LONG));
    }
  }

  /** Given this rank's times of entry and exit. */
  private double medianLag(long[] clocks) {
    world.allReduce(RmaElement.INT64, clocks, Reduction.MAX);
    long[] lags = new long[clocks.length / 2];
    Arrays.setAll(lags, i -> clocks[2 * i + 1] - clocks[2 * i]);
    Arrays.sort(lags);
    return (double) lags[lags.length / 2];
  }
}
