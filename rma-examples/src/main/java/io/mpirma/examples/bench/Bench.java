package io.mpirma.examples.bench;

import io.mpirma.Communicator;
import io.mpirma.Mpi;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.IntConsumer;
import org.checkerframework.checker.mustcall.qual.NotOwning;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * The harness of every benchmark. Absolute times drift between runs, so contenders take turns in
 * the same processes, and a ratio is the median of the ratios within each round.
 */
public final class Bench {
  private static final long TURN_NANOS = 20_000_000;
  private static final long WARM_UP_NANOS = 250_000_000;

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

  /** Work for rank 0 alone, while the others wait inside MPI. */
  IntConsumer alone(IntConsumer work) {
    return rank() == 0 ? work : _ -> {};
  }

  /** Starts the list of contenders for one case. */
  Contest contest(String name) {
    return new Contest(name);
  }

  /** Collective. The nanoseconds that the slowest rank takes. */
  private long time(IntConsumer work, int times) {
    c.call("barrier", c.comm());
    long start = System.nanoTime();
    work.accept(times);
    long elapsed = System.nanoTime() - start;
    // In C, so that a passive target serves every contender alike, by spinning in MPI.
    c.call("barrier", c.comm());
    return Arrays.stream(world.allGather(elapsed)).max().orElseThrow();
  }

  /** Contenders, each of which does its work a given number of times, on every rank. */
  final class Contest {
    private final String name;
    private final Map<String, IntConsumer> contenders = new LinkedHashMap<>();

    private Contest(String name) {
      this.name = name;
    }

    Contest add(String contender, IntConsumer work) {
      contenders.put(contender, work);
      return this;
    }

    /** Collective. Warms up, and sizes each contender's turn to about 20 ms. */
    Samples run() {
      report.progress(name + ": warming up");
      Map<String, Integer> times = new LinkedHashMap<>();
      contenders.forEach((contender, work) -> times.put(contender, quick ? 2 : warmUp(work)));
      return alternate(rounds, times);
    }

    /** Collective. As {@link #run()}, with given numbers of repetitions over all rounds. */
    Samples run(int warmUps, int total) {
      int turns = Math.min(rounds, total);
      Map<String, Integer> times = new LinkedHashMap<>();
      contenders.forEach(
          (contender, work) -> {
            report.progress(name + ": warming up");
            time(work, warmUps);
            times.put(contender, Math.ceilDiv(total, turns));
          });
      return alternate(turns, times);
    }

    private int warmUp(IntConsumer work) {
      int times = 1;
      long elapsed = 1;
      // Many short turns, so that the JIT compiles the whole loop and not only its running copy.
      for (long spent = 0; spent < WARM_UP_NANOS; spent += Math.max(elapsed, 100_000)) {
        elapsed = time(work, times);
        if (elapsed < TURN_NANOS / 100) {
          times = Math.min(times * 2, 1 << 20);
          elapsed *= 2;
        }
      }
      return Math.clamp(times * TURN_NANOS / Math.max(time(work, times), 1), 1, 1 << 24);
    }

    private Samples alternate(int turns, Map<String, Integer> times) {
      Samples samples = new Samples();
      for (int round = 1; round <= turns; round++) {
        report.progress(name + ": round " + round + " of " + turns);
        contenders.forEach(
            (contender, work) -> {
              int count = times.getOrDefault(contender, 1);
              samples.add(contender, (double) time(work, count) / count);
            });
      }
      return samples;
    }
  }
}
