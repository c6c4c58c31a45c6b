package io.mpirma.examples.bench;

import static io.mpirma.examples.bench.Bench.repeat;

import com.sun.management.ThreadMXBean;
import io.mpirma.Communicator;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.examples.Refusal;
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
import org.checkerframework.checker.nullness.qual.Nullable;

/** Rank 0's operations on rank 1's window, beside the same with a flush in C and in mpi.Win. */
public final class Latency {
  private static final String OURS = "ours";

  private final Bench bench;
  private final ByteBuffer local;
  private final Map<String, RivalWindow.Loop> rivals = new LinkedHashMap<>();

  /** A shared window, where there can be one. */
  private final Baseline.@Nullable CWindow bare;

  private long sink;

  private Latency(Bench bench, int bytes, Baseline.@Nullable CWindow bare) {
    this.bare = bare;
    this.bench = bench;
    this.local = Arena.ofAuto().allocate(bytes, 4096).fill((byte) 1).asByteBuffer();
  }

  public static void run(Bench bench, Optional<Bindings> bindings, List<Integer> sizes) {

    bench.requireTwoRanks();
    int largest = Math.max(Long.BYTES, Collections.max(sizes));
    boolean canShare = Windows.canShare(bench.world());

    for (boolean shared : new boolean[] {true, false}) {
      if (shared && !canShare) {
        bench.report().say("allocateShared is left out: these ranks share no memory");
        continue;
      }
      try (Baseline.CWindow bare = canShare ? bench.c().allocate(Long.BYTES, true) : null;
          RivalWindow c = bench.c().allocate(largest, shared);
          RivalWindow win =
              bindings.isPresent() ? bindings.get().allocate(largest, shared) : null) {
        Latency latency = new Latency(bench, largest, bare);
        latency.rivals.put("C", c::repeat);
        if (win != null) {
          latency.rivals.put("mpi.Win", win::repeat);
        }
        latency.measure(shared, sizes);
      }
    }
  }

  /** Rank 0's operations on a rank of its own host, in a job of several hosts and in one of one. */
  public static void runOnNeighbour(Bench bench) {
    try (Communicator host = bench.world().splitByHost();
        Window.OfLong wide = Window.allocate(bench.world(), RmaElement.INT64, 1);
        Window.OfLong narrow = Window.allocate(host, RmaElement.INT64, 1)) {
      long[] beside = host.allGather(bench.rank());
      int peer = (int) bench.world().allGather(beside.length > 1 ? beside[1] : 0)[0];
      if (peer == 0 || host.size() == bench.world().size()) {
        throw new Refusal("latency runs on 2 ranks, or on several hosts with rank 0 not alone");
      }
      Samples samples =
          bench
              .soloContest("same host")
              .add("put", times -> puts(wide, peer, times))
              .add("put, one host", times -> puts(narrow, 1, times))
              .add("get", times -> Bench.check(gets(wide, peer, times) >= 0, "get"))
              .add("get, one host", times -> Bench.check(gets(narrow, 1, times) >= 0, "get"))
              .run();
      bench.report().table("same-host peer", Windows.pathOf(wide));
      for (String name : List.of("put", "get")) {
        bench
            .report()
            .row(name, Long.BYTES)
            .set("ours ns", samples.nanos(name))
            .set("time/one host", samples.ratio(name, name + ", one host"));
      }
    }
  }

  private void measure(boolean shared, List<Integer> sizes) {
    try (Window<long[]> words = Windows.allocate(bench.world(), RmaElement.INT64, 1, shared);
        Window<byte[]> bytes =
            Windows.allocate(bench.world(), RmaElement.INT8, local.capacity(), shared)) {
      bench
          .report()
          .table(
              shared ? "allocateShared" : "allocate",
              Windows.pathOf(words),
              "C: the MPI call and its flush; bare C: a pointer into a shared window");
      scalars((Window.OfLong) words);
      for (int size : sizes) {
        bulk(bytes, size);
      }
    }
  }

  private void scalars(Window.OfLong window) {
    scalar("put", Operation.PUT, times -> puts(window, 1, times));
    scalar("get", Operation.GET, times -> sink += gets(window, 1, times));
    scalar("fetchAdd", Operation.FETCH_ADD, times -> sink += adds(window, times));
    if (bench.rank() == 0) {
      window.put(1, 0, sink);
      Bench.check(window.fetchAdd(1, 0, 1) == sink && window.get(1, 0) == sink + 1, "scalars");
    }
  }

  static void puts(Window.OfLong window, int rank, int times) {
    for (int i = 0; i < times; i++) {
      window.put(rank, 0, i);
    }
  }

  static long gets(Window.OfLong window, int rank, int times) {
    long sum = 0;
    for (int i = 0; i < times; i++) {
      sum += window.get(rank, 0);
    }
    return sum;
  }

  static long adds(Window.OfLong window, int times) {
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
    Baseline.CWindow pointer = bytes == Long.BYTES ? bare : null;
    if (pointer != null) {
      contest.add("bare C", bench.alone(n -> pointer.repeatBare(operation, n)));
    }
    Samples samples = contest.run();
    Report.Row row = bench.report().row(name, bytes);
    samples.contenders().forEach(contender -> row.set(contender + " ns", samples.nanos(contender)));
    samples.contenders().stream()
        .skip(1)
        .forEach(rival -> row.set("time/" + rival, samples.ratio(OURS, rival)));
    return row;
  }
}
