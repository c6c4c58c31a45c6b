package io.mpirma.examples.bench;

import io.mpirma.Communicator;
import io.mpirma.Mpi;
import io.mpirma.Reduction;
import io.mpirma.examples.Refusal;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.IntConsumer;
import java.util.function.ObjIntConsumer;
import org.checkerframework.checker.mustcall.qual.NotOwning;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * The harness of every benchmark. Absolute times drift between runs, so contenders take turns in
 * the same processes, and a ratio is the median of the ratios within each round.
 */
public final class Bench {
  private static final long TURN_NANOS = 20_000_000;
  private static final long WARM_UP_NANOS = 250_000_000;
  private static final long LONG_WARM_UP_NANOS = 3_000_000_000L;

  private final Communicator world;
  private final int rounds;
  private final boolean quick;
  private final Baseline c;
  private final Report report;

  /** Collective. */
  public Bench(Mpi mpi, int rounds, boolean quick, @Nullable Path csv) {
    if (mpi.world().size() < 2) {
      throw new Refusal("a benchmark needs 2 or more ranks");
    }
    this.world = mpi.world();
    // Where MPI is made to use the network within a host, so are we.
    if (Hosts.count(world) == 1 && !Windows.canShare(world)) {
      System.setProperty("io.mpirma.direct", "false");
    }
    this.rounds = quick ? 1 : rounds;
    this.quick = quick;
    this.c = new Baseline(world);
    this.report = new Report(mpi, csv);
  }

  public Report report() {
    return report;
  }

  @NotOwning
  Communicator world() {
    return world;
  }

  int rank() {
    return world.rank();
  }

  public int ranks() {
    return world.size();
  }

  int rounds() {
    return rounds;
  }

  boolean quick() {
    return quick;
  }

  Baseline c() {
    return c;
  }

  void requireTwoRanks() {
    if (world.size() != 2) {
      throw new Refusal("this benchmark runs on 2 ranks, not " + world.size());
    }
  }

  /** Ends the benchmark unless its data arrived whole. */
  static void check(boolean right, String what) {
    if (!right) {
      throw new IllegalStateException("wrong data: " + what);
    }
  }

  static IntConsumer repeat(Runnable work) {
    return times -> {
      for (int i = 0; i < times; i++) {
        work.run();
      }
    };
  }

  /** Work for rank 0 alone, while the others wait inside MPI. */
  IntConsumer alone(IntConsumer work) {
    return rank() == 0 ? work : _ -> {};
  }

  /** Starts the list of contenders for one case. */
  Contest contest(String name) {
    return new Contest(name, false);
  }

  /** A contest that rank 0 runs by itself, while the other ranks sleep and leave it their cores. */
  Contest soloContest(String name) {
    return new Contest(name, true);
  }

  /** Collective. The nanoseconds that the slowest rank takes. */
  long timeAllRanks(IntConsumer work, int times) {
    c.call("barrier", c.comm());
    long elapsed = timeThisRank(work, times);
    // In C, so that a passive target serves every contender alike, by spinning in MPI.
    c.call("barrier", c.comm());
    return world.allReduce(elapsed, Reduction.MAX);
  }

  private static long timeThisRank(IntConsumer work, int times) {
    long start = System.nanoTime();
    work.accept(times);
    return System.nanoTime() - start;
  }

  /** Contenders, each of which does its work a given number of times, on every rank. */
  final class Contest {
    private final String name;
    private final Map<String, IntConsumer> contenders = new LinkedHashMap<>();

    private ObjIntConsumer<String> afterTurn = (_, _) -> {};
    private int most = 1 << 24;

    private boolean slowToCompile;
    private final boolean solo;

    private Contest(String name, boolean solo) {
      this.solo = solo;
      this.name = name;
    }

    Contest add(String contender, IntConsumer work) {
      contenders.put(contender, work);
      return this;
    }

    /** Limits the repetitions in one turn. */
    Contest atMost(int times) {
      most = times;
      return this;
    }

    /**
     * Warms the first contender for 3 s, which the JIT needs when it shares the cores with spinning
     * ranks.
     */
    Contest slowToCompile() {
      slowToCompile = true;
      return this;
    }

    /** Runs after each timed turn, with the contender and its repetitions. */
    Contest afterEachTurn(ObjIntConsumer<String> action) {
      afterTurn = action;
      return this;
    }

    /** Collective. Warms up, and sizes each contender's turn to about 20 ms. */
    Samples run() {
      Map<String, Integer> times = new LinkedHashMap<>();
      contenders.forEach((contender, work) -> times.put(contender, warmUp(work)));
      return alternate(rounds, times);
    }

    /** Collective. Warms up as {@link #run()} does, and spreads {@code total} over the rounds. */
    Samples runWarm(int total) {
      contenders.values().forEach(this::warmUp);
      return run(0, total);
    }

    /** Collective. For work that is long, or cannot be repeated before {@link #afterEachTurn}. */
    Samples runEachOnce() {
      alternate(quick ? 0 : 3, Map.of());
      return alternate(rounds, Map.of());
    }

    /** Collective. Spreads at least {@code total} repetitions evenly over the rounds. */
    Samples run(int warmUps, int total) {
      int turns = Math.max(Math.min(rounds, total), Math.ceilDiv(total, most));
      Map<String, Integer> times = new LinkedHashMap<>();
      report.progress(name + ": warming up");
      contenders.forEach(
          (contender, work) -> {
            time(work, warmUps);
            times.put(contender, Math.ceilDiv(total, turns));
          });
      return alternate(turns, times);
    }

    private long time(IntConsumer work, int times) {
      if (solo) {
        return rank() == 0 ? timeThisRank(work, times) : TURN_NANOS; // Only rank 0 reports.
      }
      return timeAllRanks(work, times);
    }

    private int warmUp(IntConsumer work) {
      report.progress(name + ": warming up");
      int times = 2;
      double fastest = Double.MAX_VALUE;
      // Many short turns, so that the JIT compiles the whole loop and not only its running copy.
      long nanos = quick ? 1 : slowToCompile ? LONG_WARM_UP_NANOS : WARM_UP_NANOS;
      slowToCompile = false;
      for (long spent = 0; spent < nanos; ) {
        long elapsed = time(work, times);
        spent += Math.max(elapsed, TURN_NANOS / 200);
        fastest = Math.min(fastest, (double) elapsed / times);
        times = elapsed < TURN_NANOS / 100 ? Math.min(times * 2, most) : times;
      }
      return quick ? 2 : Math.clamp((long) (TURN_NANOS / fastest), 1, most);
    }

    private Samples alternate(int turns, Map<String, Integer> times) {
      Samples samples = new Samples();
      for (int round = 1; round <= turns; round++) {
        report.progress(name + ": round " + round + " of " + turns);
        contenders.forEach(
            (contender, work) -> {
              int count = times.getOrDefault(contender, 1);
              samples.add(contender, (double) time(work, count) / count);
              afterTurn.accept(contender, count);
            });
      }
      world.barrier();
      return samples;
    }
  }
}
