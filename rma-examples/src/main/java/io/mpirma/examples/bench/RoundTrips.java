package io.mpirma.examples.bench;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.IntConsumer;
import org.HdrHistogram.Histogram;

/** Ping-pongs between ranks 0 and 1, timed one by one. One way is half of a round trip. */
final class RoundTrips {
  static final int MOST_IN_A_TURN = 1 << 20;

  private final Bench bench;
  private final String name;
  private final MemorySegment clock = Arena.ofAuto().allocate(JAVA_LONG, MOST_IN_A_TURN + 1);
  private final Map<String, IntConsumer> contenders = new LinkedHashMap<>();
  private final Samples medians = new Samples();
  private final Samples tails = new Samples();

  RoundTrips(Bench bench, String name) {
    this.bench = bench;
    this.name = name;
  }

  /** Rank 0 calls this before round trip {@code i}, and once more after the last. */
  void mark(int i) {
    clock.setAtIndex(JAVA_LONG, i, System.nanoTime());
  }

  /** A contender that calls {@link #mark} itself. */
  RoundTrips add(String contender, IntConsumer trips) {
    contenders.put(contender, trips);
    return this;
  }

  RoundTrips add(String contender, Runnable send, Runnable receive) {
    boolean serves = bench.rank() == 0;
    return add(
        contender,
        times -> {
          for (int i = 0; i < times; i++) {
            if (serves) {
              mark(i);
              send.run();
              receive.run();
            } else {
              receive.run();
              send.run();
            }
          }
          mark(times);
        });
  }

  /** {@code MPI_Send} and {@code MPI_Recv}, under the name C. */
  RoundTrips addC(int bytes, boolean rewrite) {
    MemorySegment out = Arena.ofAuto().allocate(bytes, 64).fill((byte) 1);
    MemorySegment in = Arena.ofAuto().allocate(bytes, 64);
    Baseline c = bench.c();
    return add(
        "C",
        n ->
            c.call(
                "pingpong",
                c.comm(),
                out.address(),
                in.address(),
                bytes,
                n,
                clock.address(),
                rewrite ? 1 : 0));
  }

  /** Collective. Runs {@code total} round trips of each contender; with 0, as many as suit it. */
  RoundTrips run(int total) {
    Bench.Contest contest = bench.contest(name).atMost(MOST_IN_A_TURN).afterEachTurn(this::record);
    contenders.forEach(contest::add);
    if (contenders.keySet().iterator().next().equals("engine")) {
      contest.slowToCompile();
    }
    Samples _ = total == 0 ? contest.run() : contest.runWarm(total);
    return this;
  }

  private void record(String contender, int times) {
    Histogram nanos = new Histogram(3);
    for (int i = 0; i < times && bench.rank() == 0; i++) {
      nanos.recordValue(clock.getAtIndex(JAVA_LONG, i + 1L) - clock.getAtIndex(JAVA_LONG, i));
    }
    medians.add(contender, (double) nanos.getValueAtPercentile(50) / 2);
    tails.add(contender, (double) nanos.getValueAtPercentile(99) / 2);
  }

  Samples medians() {
    return medians;
  }

  /** The 99th percentiles. */
  Samples tails() {
    return tails;
  }
}
