package io.mpirma.examples.bench;

import static io.mpirma.examples.bench.Bench.repeat;

import io.mpirma.Reduction;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.global.GlobalArray;
import io.mpirma.global.GlobalLock;
import java.util.function.IntConsumer;

/** A global array's scalars beside a window's, and the lock beside OpenSHMEM's. */
public final class GlobalScalars {
  private static final int LOCK_ROUNDS = 5;

  private GlobalScalars() {}

  public static void run(Bench bench) {
    scalars(bench);
    if (Windows.canShare(bench.world())) {
      lock(bench);
    }
  }

  private static void scalars(Bench bench) {
    try (GlobalArray.OfLong array = GlobalArray.ofLong(bench.world(), 1_000L * bench.ranks());
        Window.OfLong window = Window.allocate(bench.world(), RmaElement.INT64, 1_000)) {
      bench.report().table("scalars", "rank 0's operations on an element of rank 1");
      compare(
          bench,
          "put",
          times -> {
            for (int i = 0; i < times; i++) {
              array.put(1_500, i);
            }
          },
          times -> Latency.puts(window, 1, times));
      compare(
          bench,
          "get",
          times -> {
            long sum = 0;
            for (int i = 0; i < times; i++) {
              sum += array.get(1_500);
            }
            Bench.check(sum >= 0, "get");
          },
          times -> Bench.check(Latency.gets(window, 1, times) >= 0, "get"));
      compare(
          bench,
          "fetchAdd",
          times -> {
            long sum = 0;
            for (int i = 0; i < times; i++) {
              sum += array.fetchAdd(1_500, 1);
            }
            Bench.check(sum >= 0, "fetchAdd");
          },
          times -> Bench.check(Latency.adds(window, times) >= 0, "fetchAdd"));
    }
  }

  private static void compare(Bench bench, String name, IntConsumer array, IntConsumer window) {
    Samples samples =
        bench
            .contest(name)
            .add("array", bench.alone(array))
            .add("window", bench.alone(window))
            .run();
    bench
        .report()
        .row(name, Long.BYTES)
        .set("array ns", samples.nanos("array"))
        .set("window ns", samples.nanos("window"))
        .set("time/window", samples.ratio("array", "window"));
  }

  /** OpenSHMEM needs a job of its own, during which these ranks sleep in a collective. */
  @SuppressWarnings("LockNotBeforeTry") // Nothing happens while it is held.
  private static void lock(Bench bench) {
    int times = bench.quick() ? 100 : 100_000;
    Samples samples = new Samples();
    try (GlobalLock lock = GlobalLock.create(bench.world());
        ShmemLock shmem = new ShmemLock(bench.rank() == 0)) {
      IntConsumer turns =
          repeat(
              () -> {
                lock.lock();
                lock.unlock();
              });
      for (int round = bench.quick() ? LOCK_ROUNDS - 1 : -20; round < LOCK_ROUNDS; round++) {
        double ours = (double) bench.timeAllRanks(turns, times) / times;
        if (round >= 0) {
          samples.add("ours", ours);
          samples.add(
              "OpenSHMEM",
              bench.world().allReduce(shmem.nanos(bench.ranks(), times), Reduction.MAX));
        }
      }
    }
    bench
        .report()
        .table("lock", "all ranks lock and unlock without pause; ns for each turn of a rank");
    Report.Row row = bench.report().row("contended", 0).set("ours ns", samples.nanos("ours"));
    if (samples.nanos("OpenSHMEM") > 0) {
      row.set("OpenSHMEM ns", samples.nanos("OpenSHMEM"))
          .set("time/OpenSHMEM", samples.ratio("ours", "OpenSHMEM"));
    } else {
      bench
          .report()
          .say("OpenSHMEM is left out: oshcc and oshrun did not build and run its program");
    }
  }
}
