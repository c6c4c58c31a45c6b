package io.mpirma.examples.bench;

import static io.mpirma.examples.bench.Bench.repeat;

import io.mpirma.RmaElement;
import io.mpirma.Window;
import java.net.URL;
import java.net.URLClassLoader;
import java.security.CodeSource;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.function.BiFunction;
import java.util.function.IntConsumer;
import java.util.stream.Stream;

/** How a window's speed holds with many elements, two threads and many types in one program. */
public final class Scaling {
  private static final int ELEMENTS = 1_000;

  private Scaling() {}

  public static void run(Bench bench) {
    bench.requireTwoRanks();
    bulkAdds(bench);
    if (Windows.canShare(bench.world())) {
      manyWindows(bench);
      threads(bench);
      leaves(bench);
    } else {
      threadsOnANetwork(bench);
    }
  }

  private static void threadsOnANetwork(Bench bench) {
    try (Window.OfLong window = Window.allocate(bench.world(), RmaElement.INT64, 1)) {
      Samples samples =
          bench
              .contest("threads")
              .add("1", times -> addFromThreads(window, 1 - bench.rank(), 1, times))
              .add("16", times -> addFromThreads(window, 1 - bench.rank(), 16, times))
              .run(16, bench.quick() ? 16 : 16_000);
      bench.report().table("threads on a network", "each rank adds to the other's element");
      bench
          .report()
          .row("fetchAdd", Long.BYTES)
          .set("one thread us", samples.nanos("1") / 1e3)
          .set("16 threads/one", samples.ratio("1", "16"));
    }
  }

  private static void addFromThreads(Window.OfLong window, int rank, int threads, int times) {
    AtomicInteger left = new AtomicInteger(times);
    try (ExecutorService pool = Executors.newFixedThreadPool(threads)) {
      for (int i = 0; i < threads; i++) {
        pool.execute(
            () -> {
              while (left.getAndDecrement() > 0) {
                window.fetchAdd(rank, 0, 1);
              }
            });
      }
    }
  }

  @SuppressWarnings({"mustcall", "required.method.not.called"}) // The listed windows are closed.
  private static void manyWindows(Bench bench) {
    Samples samples = new Samples();
    for (int round = bench.quick() ? 0 : -2; round < (bench.quick() ? 1 : 5); round++) {
      double first = allocationNanos(bench);
      List<Window.OfLong> open =
          Stream.generate(() -> Window.allocate(bench.world(), RmaElement.INT64, 1))
              .limit(bench.quick() ? 10 : 1_000)
              .toList();
      open.getFirst().close(); // The next mapping fills its place, behind all others.
      double later = allocationNanos(bench);
      open.forEach(Window::close);
      if (round >= 0) { // The others warm up.
        samples.add("first", first);
        samples.add("later", later);
      }
    }
    bench.report().table("an allocation with 1,000 windows open");
    bench
        .report()
        .row("allocate", Long.BYTES)
        .set("none open us", samples.nanos("first") / 1e3)
        .set("1,000/none", samples.ratio("later", "first"));
  }

  private static double allocationNanos(Bench bench) {
    Samples samples = new Samples();
    for (int i = 0; i < 25; i++) {
      long start = System.nanoTime();
      try (Window.OfLong _ = Window.allocate(bench.world(), RmaElement.INT64, 1)) {
        samples.add("allocate", (double) (System.nanoTime() - start));
      }
    }
    return samples.nanos("allocate");
  }

  private static void bulkAdds(Bench bench) {
    try (Window.OfLong window = Window.allocate(bench.world(), RmaElement.INT64, ELEMENTS)) {
      long[] ones = new long[ELEMENTS];
      long[] previous = new long[ELEMENTS];
      Arrays.fill(ones, 1);
      Runnable scalar =
          () -> {
            for (int i = 0; i < ELEMENTS; i++) {
              window.fetchAdd(1, i, 1);
            }
          };
      Samples samples =
          bench
              .contest("bulk fetchAdd")
              .add("scalar", bench.alone(repeat(scalar)))
              .add("bulk", bench.alone(repeat(() -> window.fetchAdd(1, 0, ones, previous))))
              .run();
      Bench.check(
          bench.rank() != 0 || Arrays.stream(previous).allMatch(sum -> sum == window.get(1, 0) - 1),
          "sums");
      bench.report().table("fetchAdd of 1,000 elements", Windows.pathOf(window));
      bench
          .report()
          .row("INT64", (long) ELEMENTS * Long.BYTES)
          .set("scalar calls us", samples.nanos("scalar") / 1e3)
          .set("one bulk call us", samples.nanos("bulk") / 1e3)
          .set("speed-up", samples.ratio("scalar", "bulk"));
    }
  }

  private static void threads(Bench bench) {
    try (Window.OfLong window = Window.allocateShared(bench.world(), RmaElement.INT64, 64)) {
      AtomicLongArray heap = new AtomicLongArray(128);
      Samples samples =
          bench
              .soloContest("threads")
              .add("one", times -> adds(window, 0, times))
              .add("two", times -> both(index -> adds(window, index, times)))
              .add("heap one", times -> adds(heap, 32, times))
              .add("heap two", times -> both(index -> adds(heap, 32 + index, times)))
              .run();
      bench.report().table("threads on cells 256 B apart", Windows.pathOf(window));
      bench
          .report()
          .row("fetchAdd", Long.BYTES)
          .set("one thread M/s", 1e3 / samples.nanos("one"))
          .set("two threads M/s", 2e3 / samples.nanos("two"))
          .set("two/one", 2 * samples.ratio("one", "two"))
          .set("AtomicLongArray two/one", 2 * samples.ratio("heap one", "heap two"));
    }
  }

  private static void both(IntConsumer onCell) {
    CompletableFuture<Void> other = CompletableFuture.runAsync(() -> onCell.accept(32));
    onCell.accept(0);
    other.join();
  }

  private static void adds(AtomicLongArray array, int index, int times) {
    for (int i = 0; i < times; i++) {
      array.getAndAdd(index, 1);
    }
  }

  private static void adds(Window.OfLong window, long index, int times) {
    for (int i = 0; i < times; i++) {
      window.fetchAdd(1, index, 1);
    }
  }

  private static void leaves(Bench bench) {
    List<Runnable> programs = new ArrayList<>();
    BiFunction<String, Boolean, IntConsumer> everything = newProgram(programs);
    Map<String, IntConsumer[]> cases = new LinkedHashMap<>();
    for (String leaf : bench.quick() ? LeafLoops.LEAVES.subList(0, 1) : LeafLoops.LEAVES) {
      for (boolean shared : new boolean[] {true, false}) {
        IntConsumer[] loops = {
          newProgram(programs).apply(leaf, shared), everything.apply(leaf, shared)
        };
        cases.put(leaf + (shared ? ", allocateShared" : ", allocate"), loops);
      }
    }
    for (int i = 0; bench.rank() == 0 && i < (bench.quick() ? 1 : 10_000); i++) {
      cases.values().forEach(loops -> loops[1].accept(20));
    }
    bench
        .report()
        .table("six leaves and both flavours in one program", "a put, a get and a fetchAdd");
    cases.forEach(
        (name, loops) -> {
          Samples samples =
              bench.soloContest(name).add("alone", loops[0]).add("mixed", loops[1]).run();
          bench
              .report()
              .row(name, 0)
              .set("alone ns", samples.nanos("alone"))
              .set("mixed ns", samples.nanos("mixed"))
              .set("mixed/alone", samples.ratio("mixed", "alone"));
        });
    programs.forEach(Runnable::run);
  }

  /** Collective. A fresh copy of the library's classes, which the JIT profiles apart. */
  @SuppressWarnings({
    "unchecked",
    "required.method.not.called"
  }) // The class is LeafLoops; it stays.
  private static BiFunction<String, Boolean, IntConsumer> newProgram(List<Runnable> closers) {
    CodeSource jar = Scaling.class.getProtectionDomain().getCodeSource();
    if (jar == null) {
      throw new IllegalStateException("the examples' own jar cannot be found");
    }
    ClassLoader loader =
        new URLClassLoader(new URL[] {jar.getLocation()}, ClassLoader.getPlatformClassLoader());
    try {
      Object program = loader.loadClass(LeafLoops.class.getName()).getConstructor().newInstance();
      closers.add((Runnable) program);
      return (BiFunction<String, Boolean, IntConsumer>) program;
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }
}
