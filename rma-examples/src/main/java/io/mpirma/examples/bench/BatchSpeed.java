package io.mpirma.examples.bench;

import com.sun.management.ThreadMXBean;
import io.mpirma.Reduction;
import io.mpirma.global.GlobalArray;
import io.mpirma.global.GlobalLongMap;
import it.unimi.dsi.fastutil.longs.Long2LongOpenHashMap;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.util.function.IntConsumer;

/** Batches: an array's beside C's two ways, and a map's beside one thread's fastutil. */
public final class BatchSpeed {
  private static final int BUCKET = 65_536;
  private static final int PER_FLUSH = 1_024;

  private final Bench bench;

  /** Each rank's block of the table has 2^bits words. */
  private final int bits;

  private long state;

  private BatchSpeed(Bench bench) {
    this.bench = bench;
    this.bits = bench.quick() ? 12 : 22;
    this.state = bench.rank();
  }

  public static void run(Bench bench) {

    BatchSpeed speed = new BatchSpeed(bench);
    try (GlobalArray.OfLong table =
        GlobalArray.ofLong(bench.world(), (long) bench.ranks() << speed.bits)) {
      bench
          .report()
          .table(
              "batch",
              Windows.pathOf(table),
              "M/s: millions of updates a second, of all ranks together");
      speed.compareWithC(table);
      speed.scaleUp(table);
    }
    new MapTurns(bench).compare();
  }

  private static long next(long x) {
    return x * 6364136223846793005L + 1442695040888963407L;
  }

  private void update(GlobalArray.OfLong table, int buckets) {
    table.batch(
        Reduction.XOR,
        batch -> {
          for (int turn = 0; turn < buckets; turn++) {
            state = fill(batch, state, table.length());
          }
        });
  }

  private static long fill(GlobalArray.OfLong.Batch batch, long from, long length) {
    long x = from;
    for (int i = 0; i < BUCKET; i++) {
      x = next(x);
      batch.update(Math.unsignedMultiplyHigh(x, length), x);
    }
    return x;
  }

  private void compareWithC(GlobalArray.OfLong table) {
    Baseline c = bench.c();
    long block = (long) Long.BYTES << bits;
    try (Arena arena = Arena.ofConfined();
        Baseline.CWindow window = c.allocate(block, false)) {
      MemorySegment own = arena.allocate(block, 4096);
      long room = arena.allocate(2L * bench.ranks() * BUCKET * 2 * Long.BYTES, 4096).address();
      IntConsumer bucketed =
          times ->
              state = c.call("bucketed_updates", c.comm(), own.address(), room, bits, state, times);
      long first = state;
      update(table, 3);
      state = first;
      bucketed.accept(3);
      long[] ours = new long[1 << bits];
      table.get(table.start(bench.rank()), ours);
      Bench.check(MemorySegment.ofArray(ours).mismatch(own) < 0, "the table differs from C's");

      Samples samples =
          bench
              .contest("batched updates")
              .add("ours", times -> update(table, times))
              .add("C", bucketed)
              .add(
                  "accumulate",
                  times ->
                      state =
                          c.call(
                              "accumulated_updates",
                              window.handle(),
                              bits,
                              state,
                              times,
                              bench.ranks()))
              .slowToCompile()
              .run();
      bench
          .report()
          .row("update", bench.ranks() * block)
          .set("ours M/s", 1e3 * bench.ranks() * BUCKET / samples.nanos("ours"))
          .set("C M/s", 1e3 * bench.ranks() * BUCKET / samples.nanos("C"))
          .set("time/C", samples.ratio("ours", "C"))
          .set("rate/accumulate", samples.ratio("accumulate", "ours") * BUCKET / PER_FLUSH);
    }
  }

  private void scaleUp(GlobalArray.OfLong table) {
    int buckets = bench.quick() ? 1 : 16;
    Samples samples =
        bench
            .contest("ten times the updates")
            .add("once", _ -> update(table, buckets))
            .add("tenfold", _ -> update(table, 10 * buckets))
            .runEachOnce();
    bench
        .report()
        .table("ten times the updates", "of a batch with " + buckets * BUCKET + " on each rank");
    bench
        .report()
        .row("update", 0)
        .set("time", samples.ratio("tenfold", "once"))
        .set("heap", heapOf(table, 10 * buckets) / heapOf(table, buckets));
  }

  private double heapOf(GlobalArray.OfLong table, int buckets) {
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    long before = threads.getTotalThreadAllocatedBytes();
    update(table, buckets);
    return (double) (threads.getTotalThreadAllocatedBytes() - before);
  }

  /** Each turn inserts the same distinct keys into an empty map that has room for them. */
  @SuppressWarnings("required.method.not.called") // Each map is closed before the next is made.
  private static final class MapTurns {
    private final Bench bench;
    private final int keys;
    private final Long2LongOpenHashMap serial;
    private GlobalLongMap map;

    MapTurns(Bench bench) {
      this.bench = bench;
      this.keys = bench.quick() ? 4_000 : 4_000_000;
      this.serial = new Long2LongOpenHashMap(keys);
      this.map = GlobalLongMap.create(bench.world(), keys);
    }

    void compare() {
      Samples samples =
          bench
              .contest("batched addTo")
              .add("ours", _ -> addGlobally())
              .add("fastutil", bench.alone(_ -> addSerially()))
              .afterEachTurn((contender, _) -> empty(contender))
              .runEachOnce();
      map.close();
      bench
          .report()
          .table("map batch", keys + " new keys; fastutil: one thread's Long2LongOpenHashMap");
      bench
          .report()
          .row("addTo", 0)
          .set("ours M/s", 1e3 * keys / samples.nanos("ours"))
          .set("fastutil M/s", 1e3 * keys / samples.nanos("fastutil"))
          .set("rate/fastutil", samples.ratio("fastutil", "ours"));
    }

    private void addGlobally() {
      map.batch(
          batch -> {
            for (int i = bench.rank(); i < keys; i += bench.ranks()) {
              batch.addTo(key(i), 1);
            }
          });
    }

    private void addSerially() {
      for (int i = 0; i < keys; i++) {
        serial.addTo(key(i), 1);
      }
    }

    private static long key(int i) {
      return Long.rotateLeft(next(i), 29);
    }

    private void empty(String contender) {
      if (contender.equals("ours")) {
        Bench.check(map.get(key(keys - 1 - bench.rank())).orElse(0) == 1, "addTo");
        map.close();
        map = GlobalLongMap.create(bench.world(), keys);
      } else {
        serial.clear();
      }
    }
  }
}
