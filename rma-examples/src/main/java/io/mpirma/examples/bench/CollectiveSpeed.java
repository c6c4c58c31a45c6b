package io.mpirma.examples.bench;

import static io.mpirma.examples.bench.Bench.repeat;

import io.mpirma.Communicator;
import io.mpirma.Reduction;
import io.mpirma.RmaElement;
import java.lang.foreign.Arena;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntConsumer;
import java.util.stream.Stream;

/** The collectives on doubles, beside the blocking MPI call in C. */
public final class CollectiveSpeed {
  private final Bench bench;
  private final Communicator comm;

  private CollectiveSpeed(Bench bench, Communicator comm) {
    this.bench = bench;
    this.comm = comm;
  }

  public static void run(Bench bench, List<Integer> sizes) {
    // Where MPI is made to use the network within a host, so are we.
    if (Hosts.count(bench.world()) == 1 && !Windows.canShare(bench.world())) {
      System.setProperty("io.mpirma.direct", "false");
    }
    try (Communicator comm = bench.world().duplicate()) {
      bench
          .report()
          .table("collectives", "size: the bytes that each rank passes; allReduce sums doubles");
      CollectiveSpeed speed = new CollectiveSpeed(bench, comm);
      speed.scalars();
      sizes.forEach(speed::arrays);
    }
  }

  private void scalars() {
    compare("barrier", 0, "barriers", repeat(comm::barrier));
    compare(
        "allReduce",
        Double.BYTES,
        "all_reduce",
        repeat(() -> Bench.check(comm.allReduce(1.0, Reduction.SUM) == comm.size(), "sum")));
  }

  private void arrays(int bytes) {
    int each = Math.ceilDiv(bytes, Double.BYTES * comm.size());
    double[] values = new double[each * comm.size()];
    int size = values.length * Double.BYTES;
    // Zeros, as in C: repeated sums of anything else overflow.
    compare(
        "allReduce",
        size,
        "all_reduce",
        repeat(() -> comm.allReduce(RmaElement.FLOAT64, values, Reduction.SUM)));
    Arrays.fill(values, comm.rank() + 1);
    compare(
        "broadcast",
        size,
        "broadcast",
        repeat(() -> comm.broadcast(RmaElement.FLOAT64, 0, values)));
    comm.allReduce(RmaElement.FLOAT64, values, Reduction.SUM);
    Bench.check(Arrays.stream(values).allMatch(it -> it == comm.size()), "broadcast and allReduce");

    List<double[]> parts = Stream.generate(() -> new double[each]).limit(comm.size()).toList();
    parts.forEach(part -> Arrays.fill(part, comm.rank()));
    compare(
        "allToAll",
        size,
        "all_to_all",
        repeat(
            () ->
                Bench.check(
                    comm.allToAll(RmaElement.FLOAT64, parts).getLast()[each - 1] == comm.size() - 1,
                    "allToAll")));
  }

  private void compare(String name, int bytes, String function, IntConsumer ours) {
    try (Arena arena = Arena.ofConfined()) {
      long out = arena.allocate(bytes, 4096).address();
      long in = arena.allocate(bytes, 4096).address();
      Baseline c = bench.c();
      Bench.Contest contest =
          bench
              .contest(name + " of " + bytes + " B")
              .add("ours", ours)
              .add("C", times -> c.call(function, c.comm(), out, in, bytes / Double.BYTES, times));
      Samples samples = contest.slowToCompile().run();
      bench
          .report()
          .row(name, bytes)
          .set("ours ns", samples.nanos("ours"))
          .set("C ns", samples.nanos("C"))
          .set("time/C", samples.ratio("ours", "C"));
    }
  }
}
