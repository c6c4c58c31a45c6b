package io.mpirma.examples.bench;

import static io.mpirma.examples.bench.Bench.repeat;

import com.sun.management.ThreadMXBean;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.examples.bench.RivalWindow.Operation;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntConsumer;

/** Rank 0's operations on rank 1's window, beside the same with a flush in C and in mpi.Win. */
public final class Latency {
  private static final String OURS = "ours";

  private final Bench bench;
  private final ByteBuffer local;
  private final Map<String, RivalWindow.Loop> rivals = new LinkedHashMap<>();
  private long sink;

  private Latency(Bench bench, int bytes) {
    this.bench = bench;
    this.local = Arena.ofAuto().allocate(bytes, 4096).fill((byte) 1).asByteBuffer();
  }

  public static void run(Bench bench, Optional<Bindings> bindings, List<Integer> sizes) {
    bench.requireTwoRanks();
    int largest = Math.max(Long.BYTES, Collections.max(sizes));
    boolean canShare = Windows.canShare(bench.world());
    if (canShare) {
      warmBothPaths(bench);
    }
    for (boolean shared : new boolean[] {true, false}) {
      if (shared && !canShare) {
        bench.report().say("allocateShared is left out: these ranks share no memory");
        continue;
      }
      Latency latency = new Latency(bench, largest);
      try (RivalWindow c = bench.c().allocate(largest, shared);
          RivalWindow win =
              bindings.isPresent() ? bindings.get().allocate(largest, shared) : null) {
        latency.rivals.put("C", c::repeat);
        if (win != null) {
          latency.rivals.put("mpi.Win", win::repeat);
        }
        latency.measure(shared, sizes);
      }
    }
  }

  /** Both tables use the same loops, so the JIT sees both paths before it compiles them. */
  private static void warmBothPaths(Bench bench) {
    try (Window.OfLong shared = Window.allocateShared(bench.world(), RmaElement.INT64, 1);
        Window.OfLong plain = Window.allocate(bench.world(), RmaElement.INT64, 1)) {
      for (int i = 0; bench.rank() == 0 && i < (bench.quick() ? 2 : 20_000); i++) {
        Window.OfLong window = i % 2 == 0 ? shared : plain;
        puts(window, 20);
        Bench.check(gets(window, 20) == 19 * 20 && adds(window, 20) == 19 * 20 + 190, "warm-up");
      }
    }
  }

  private void measure(boolean shared, List<Integer> sizes) {
    try (Window<long[]> words = Windows.allocate(bench.world(), RmaElement.INT64, 1, shared);
        Window<byte[]> bytes =
            Windows.allocate(bench.world(), RmaElement.INT8, local.capacity(), shared)) {
      bench.report().table(shared ? "allocateShared" : "allocate", Windows.pathOf(words));
      scalars((Window.OfLong) words);
      for (int size : sizes) {
        bulk(bytes, size);
      }
    }
  }

  private void scalars(Window.OfLong window) {
    scalar("put", Operation.PUT, times -> puts(window, times));
    scalar("get", Operation.GET, times -> sink += gets(window, times));
    scalar("fetchAdd", Operation.FETCH_ADD, times -> sink += adds(window, times));
    if (bench.rank() == 0) {
      window.put(1, 0, sink);
      Bench.check(window.fetchAdd(1, 0, 1) == sink && window.get(1, 0) == sink + 1, "scalars");
    }
  }

  private static void puts(Window.OfLong window, int times) {
    for (int i = 0; i < times; i++) {
      window.put(1, 0, i);
    }
  }

  private static long gets(Window.OfLong window, int times) {
    long sum = 0;
    for (int i = 0; i < times; i++) {
      sum += window.get(1, 0);
    }
    return sum;
  }

  private static long adds(Window.OfLong window, int times) {
    long sum = 0;
    for (int i = 0; i < times; i++) {
      sum += window.fetchAdd(1, 0, 1);
    }
    return sum;
  }

  private void scalar(String name, Operation operation, IntConsumer ours) {
    Report.Row row = compare(name, operation, Long.BYTES, ours);
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    int times = bench.quick() ? 10 : 2_000;
    IntConsumer work = bench.alone(ours);
    long before = threads.getCurrentThreadAllocatedBytes();
    work.accept(times);
    row.set("heap B", (double) (threads.getCurrentThreadAllocatedBytes() - before) / times);
  }

  private void bulk(Window<byte[]> window, int size) {
    MemorySegment segment = MemorySegment.ofBuffer(local).asSlice(0, size);
    byte[] array = new byte[size];
    compare("put segment", Operation.PUT, size, repeat(() -> window.put(1, 0, segment)));
    compare("get array", Operation.GET, size, repeat(() -> window.get(1, 0, array)));
    Bench.check(bench.rank() != 0 || segment.mismatch(MemorySegment.ofArray(array)) < 0, "bulk");
    compare("put array", Operation.PUT, size, repeat(() -> window.put(1, 0, array)));
    compare("get segment", Operation.GET, size, repeat(() -> window.get(1, 0, segment)));
    segment.fill((byte) size);
  }

  private Report.Row compare(String name, Operation operation, int bytes, IntConsumer ours) {
    Bench.Contest contest =
        bench.contest(name + " of " + bytes + " B").add(OURS, bench.alone(ours));
    rivals.forEach(
        (rival, window) ->
            contest.add(rival, bench.alone(n -> window.repeat(operation, local, bytes, n))));
    Samples samples = contest.run();
    Report.Row row = bench.report().row(name, bytes);
    samples.contenders().forEach(contender -> row.set(contender + " ns", samples.nanos(contender)));
    rivals.keySet().forEach(rival -> row.set("time/" + rival, samples.ratio(OURS, rival)));
    return row;
  }
}
