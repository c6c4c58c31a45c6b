package io.mpirma.examples.bench;

import static io.mpirma.examples.bench.Bench.repeat;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;

import io.mpirma.Communicator;
import io.mpirma.Reduction;
import io.mpirma.RmaElement;
import io.mpirma.async.ProgressEngine;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntConsumer;
import java.util.function.Supplier;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * The collectives on doubles, beside the blocking MPI call in C. Both write their data anew for
 * each call.
 */
public final class CollectiveSpeed {
  private static final String TABLE = "collectives";

  private final Bench bench;
  private final Communicator comm;
  private final List<Figure> rival;

  /** Each collective and size is warmed at length once, since its rows share most of their code. */
  private final Set<List<?>> warmed = new HashSet<>();

  private CollectiveSpeed(Bench bench, Communicator comm, List<Figure> rival) {
    this.bench = bench;
    this.comm = comm;
    this.rival = rival;
  }

  /** {@code rival} is the CSV file of a run on another MPI, whose C is a contender too. */
  public static void run(Bench bench, List<Integer> sizes, @Nullable Path rival) {
    List<Figure> figures =
        rival == null
            ? List.of()
            : FigureFile.read(rival).stream().map(FigureFile.Entry::figure).toList();
    try (Communicator comm = bench.world().duplicate()) {
      bench
          .report()
          .table(
              TABLE,
              "size: the bytes that each rank passes; allReduce sums doubles; segment: of"
                  + " Arena.ofAuto()");
      CollectiveSpeed speed = new CollectiveSpeed(bench, comm, figures);
      speed.scalars();
      for (int bytes : sizes) {
        speed.arrays(bytes);
        speed.segments(bytes, " segment", Arena.ofAuto());
        try (Arena arena = Arena.ofConfined()) {
          speed.segments(bytes, " confined", arena);
        }
      }
      speed.besideASleep(Collections.max(sizes));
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
    double[] in = new double[values.length];
    int[] counts = new int[comm.size()];
    Arrays.fill(counts, each);
    int size = values.length * Double.BYTES;
    int last = values.length - 1;
    Runnable allReduce =
        () -> {
          Arrays.fill(values, 1);
          comm.allReduce(RmaElement.FLOAT64, values, Reduction.SUM);
          Bench.check(values[last] == comm.size(), "allReduce");
        };
    Runnable broadcast =
        () -> {
          if (comm.rank() == 0) {
            Arrays.fill(values, 1);
          }
          comm.broadcast(RmaElement.FLOAT64, 0, values);
          Bench.check(values[last] == 1, "broadcast");
        };
    Runnable allToAll =
        () -> {
          Arrays.fill(values, comm.rank());
          comm.allToAll(RmaElement.FLOAT64, values, counts, in);
          Bench.check(in[last] == comm.size() - 1, "allToAll");
        };
    compare("allReduce", size, "all_reduce", repeat(allReduce));
    compare("broadcast", size, "broadcast", repeat(broadcast));
    compare("allToAll", size, "all_to_all", repeat(allToAll));
  }

  private void segments(int bytes, String kind, Arena arena) {
    int each = Math.ceilDiv(bytes, Double.BYTES * comm.size());
    int size = each * comm.size() * Double.BYTES;
    MemorySegment values = arena.allocate(size, 4096);
    MemorySegment in = arena.allocate(size, 4096);
    int[] counts = new int[comm.size()];
    Arrays.fill(counts, each);
    int last = size - Double.BYTES;
    Runnable allReduce =
        () -> {
          fill(values, 1);
          comm.allReduce(RmaElement.FLOAT64, values, Reduction.SUM);
          Bench.check(values.get(JAVA_DOUBLE, last) == comm.size(), "allReduce");
        };
    Runnable broadcast =
        () -> {
          if (comm.rank() == 0) {
            fill(values, 1);
          }
          comm.broadcast(RmaElement.FLOAT64, 0, values);
          Bench.check(values.get(JAVA_DOUBLE, last) == 1, "broadcast");
        };
    Runnable allToAll =
        () -> {
          fill(values, comm.rank());
          comm.allToAll(RmaElement.FLOAT64, values, counts, in);
          Bench.check(in.get(JAVA_DOUBLE, last) == comm.size() - 1, "allToAll");
        };
    compare("allReduce" + kind, size, "all_reduce", repeat(allReduce));
    compare("broadcast" + kind, size, "broadcast", repeat(broadcast));
    compare("allToAll" + kind, size, "all_to_all", repeat(allToAll));
  }

  private static void fill(MemorySegment values, double value) {
    for (int i = 0, count = (int) (values.byteSize() / Double.BYTES); i < count; i++) {
      values.setAtIndex(JAVA_DOUBLE, i, value);
    }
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
      Samples samples =
          (warmed.add(List.of(function, bytes)) ? contest.slowToCompile() : contest).run();
      double ratio = samples.ratio("ours", "C");
      Report.Row row =
          bench
              .report()
              .row(name, bytes)
              .set("ours ns", samples.nanos("ours"))
              .set("C ns", samples.nanos("C"))
              .set("time/C", ratio);
      // Ours does not depend on the MPI, so the higher ratio is the one to the faster C.
      rival.stream()
          .filter(it -> it.equals(new Figure(TABLE, name, bytes, "time/C", it.value())))
          .forEach(
              it ->
                  row.set("time/other C", it.value())
                      .set("time/faster C", Math.max(ratio, it.value())));
    }
  }

  private void besideASleep(int bytes) {
    float[] values = new float[bytes / Float.BYTES];
    try (ProgressEngine engine = ProgressEngine.start(comm)) {
      Supplier<CompletableFuture<?>> start =
          () -> engine.allReduce(RmaElement.FLOAT32, values, 0, values.length, Reduction.SUM);
      Runnable alone = () -> start.get().join();
      long nanos =
          (long)
              bench
                  .contest("allReduce by engine")
                  .add("alone", repeat(alone))
                  .slowToCompile()
                  .run()
                  .nanos("alone");
      Runnable sequence =
          () -> {
            alone.run();
            SleepingTarget.sleep(nanos);
          };
      Runnable together =
          () -> {
            CompletableFuture<?> done = start.get();
            SleepingTarget.sleep(nanos);
            done.join();
          };
      Samples samples =
          bench
              .contest("overlap")
              .add("sequence", repeat(sequence))
              .add("together", repeat(together))
              .run();
      bench.report().table("engine.allReduce beside an equally long sleep");
      bench
          .report()
          .row("allReduce", bytes)
          .set("alone us", (double) nanos / 1e3)
          .set("together/sequence", samples.ratio("together", "sequence"));
    }
  }
}
