package io.mpirma.examples.bench;

import static io.mpirma.examples.bench.Bench.repeat;

import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.async.Exchange;
import io.mpirma.async.ProgressEngine;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;

/** What the progress engine gains over blocking calls, and what it costs beside C. */
public final class Overlap {
  private static final int PUTS = 1_000;
  private static final int WARM_UP_MESSAGES = 30_000;
  private static final int WARM_UP_BYTES = 64 * 1024;

  private final Bench bench;
  private final ProgressEngine engine;
  private final int peer;
  private final List<CompletableFuture<?>> pending = new ArrayList<>();

  private Overlap(Bench bench, ProgressEngine engine) {
    this.bench = bench;
    this.engine = engine;
    this.peer = 1 - bench.rank();
  }

  public static void run(Bench bench, int size, boolean bursts) {
    bench.requireTwoRanks();
    Arena arena = Arena.ofAuto();
    try (Arena closeable = Arena.ofShared();
        ProgressEngine engine = ProgressEngine.start(bench.world())) {
      MemorySegment out = arena.allocate(size, 4096).fill((byte) 7);
      MemorySegment in = arena.allocate(size, 4096);
      Overlap overlap = new Overlap(bench, engine);
      overlap.batching();
      bench
          .report()
          .table(
              "messages from native segments",
              "C: MPI_Isend or MPI_Irecv, then MPI_Wait; segments of Arena.ofAuto(), but for the"
                  + " last row",
              "the first row is a JVM's first few hundred; the others follow "
                  + WARM_UP_MESSAGES
                  + " small messages, which let the JIT finish",
              "target: bandwidth/C of 0.9 or more");
      overlap.bandwidth("1 at a time", out, in, 1);
      overlap.letTheJitCompile(out, in);
      overlap.bandwidth("1 at a time, warm", out, in, 1);
      overlap.bandwidth("4 at a time", out, arena.allocate(4L * size, 4096), 4);
      overlap.bandwidth(
          "closeable arena",
          closeable.allocate(size, 4096).copyFrom(out),
          closeable.allocate(size, 4096),
          1);
      overlap.besideAWait(out, in.fill((byte) 0));
      overlap.manyPending();
      SmallMessages small = new SmallMessages(bench, engine);
      small.roundTrips();
      if (bursts) {
        small.bursts();
      }
      bench.report().table("idle engine");
      double load = SleepingTarget.idleLoad(bench, bench.quick() ? 100_000_000 : 3_000_000_000L);
      bench.report().row("nothing pending", 0).set("% of a core", load);
    }
  }

  private void joinPending() {
    pending.forEach(CompletableFuture::join);
    pending.clear();
  }

  private void batching() {
    Baseline c = bench.c();
    try (Window.OfLong window = Window.allocate(bench.world(), RmaElement.INT64, PUTS);
        Baseline.CWindow rival = c.allocate(PUTS * Long.BYTES, false)) {
      long[] value = new long[1];
      Runnable blocking =
          () -> {
            for (int i = 0; i < PUTS; i++) {
              window.put(1, i, -1);
            }
          };
      Runnable batched =
          () -> {
            for (int i = 0; i < PUTS; i++) {
              value[0] = i;
              pending.add(engine.put(window, 1, i, value));
            }
            joinPending();
          };
      Samples samples =
          bench
              .contest("batched puts")
              .add("blocking", bench.alone(repeat(blocking)))
              .add("engine", bench.alone(repeat(batched)))
              .add("C blocking", bench.alone(n -> c.call("small_puts", rival.handle(), PUTS, 1, n)))
              .add("C batched", bench.alone(n -> c.call("small_puts", rival.handle(), PUTS, 0, n)))
              .run();
      long[] written = new long[PUTS];
      window.get(1, 0, written);
      Bench.check(Arrays.equals(written, LongStream.range(0, PUTS).toArray()), "batched puts");
      bench
          .report()
          .table(
              "1,000 puts",
              Windows.pathOf(window) + "; batching pays on a network",
              "target over TCP: a speed-up of 2.5 or more");
      Report.Row row = bench.report().row("put", Long.BYTES);
      samples.contenders().forEach(name -> row.set(name + " us", samples.nanos(name) / 1e3));
      row.set("speed-up", samples.ratio("blocking", "engine"));
      row.set("C speed-up", samples.ratio("C blocking", "C batched"));
    }
  }

  /** Rank 0 sends {@code out} so many times at once, and rank 1 receives them side by side. */
  private void stream(MemorySegment out, MemorySegment in, int atOnce) {
    long size = out.byteSize();
    for (int i = 0; i < atOnce; i++) {
      pending.add(
          bench.rank() == 0
              ? engine.send(peer, 0, out)
              : engine.receive(peer, 0, in.asSlice(i * size, size)));
    }
    joinPending();
  }

  /** The JIT counts calls, and a contest's own warm-up makes only about 100 of large messages. */
  private void letTheJitCompile(MemorySegment out, MemorySegment in) {
    MemorySegment small = out.asSlice(0, Math.min(out.byteSize(), WARM_UP_BYTES));
    bench.report().progress("warming up with small messages");
    repeat(() -> stream(small, in, 1)).accept(bench.quick() ? 1 : WARM_UP_MESSAGES);
  }

  private void bandwidth(String name, MemorySegment out, MemorySegment in, int atOnce) {
    Baseline c = bench.c();
    long size = out.byteSize();
    boolean sends = bench.rank() == 0;
    Runnable messages = () -> stream(out, in, atOnce);
    in.fill((byte) 0);
    messages.run();
    Bench.check(sends || in.asSlice((atOnce - 1) * size).mismatch(out) < 0, "message");
    long buffer = (sends ? out : in).address();
    Samples samples =
        bench
            .contest("bandwidth")
            .add("engine", repeat(messages))
            .add("C", times -> c.call("nonblocking_stream", c.comm(), buffer, size, times, atOnce))
            .runWarm(bench.quick() ? 1 : 240 / atOnce);
    bench
        .report()
        .row(name, size)
        .set("engine GiB/s", samples.gibPerSecond("engine", atOnce * size))
        .set("C GiB/s", samples.gibPerSecond("C", atOnce * size))
        .set("bandwidth/C", samples.ratio("C", "engine"));
  }

  private void besideAWait(MemorySegment out, MemorySegment in) {
    try (Exchange exchange =
        Exchange.builder(engine).send(peer, 1, out).receive(peer, 1, in).build()) {
      Runnable alone =
          () -> {
            exchange.start();
            exchange.await();
          };
      long nanos =
          (long) bench.contest("exchange").add("alone", repeat(alone)).run().nanos("alone");
      Runnable sequence =
          () -> {
            alone.run();
            SleepingTarget.sleep(nanos);
          };
      Runnable together =
          () -> {
            exchange.start();
            SleepingTarget.sleep(nanos);
            exchange.await();
          };
      Samples samples =
          bench
              .contest("overlap")
              .add("sequence", repeat(sequence))
              .add("together", repeat(together))
              .run();
      Bench.check(in.mismatch(out) < 0, "exchange");
      bench
          .report()
          .table(
              "an exchange beside an equally long sleep",
              "target: together/sequence of 0.65 or less");
      bench
          .report()
          .row("each way", out.byteSize())
          .set("exchange us", (double) nanos / 1e3)
          .set("in sequence us", samples.nanos("sequence") / 1e3)
          .set("together us", samples.nanos("together") / 1e3)
          .set("together/sequence", samples.ratio("together", "sequence"));
    }
  }

  private void manyPending() {
    Samples samples =
        bench
            .contest("pending requests")
            .add("100", repeat(() -> requests(100)))
            .add("10000", repeat(() -> requests(10_000)))
            .run();
    bench
        .report()
        .table(
            "cost of a request",
            "each rank posts receives of distinct tags, then sends in reverse",
            "target: 10,000/100 of 2 or less");
    bench
        .report()
        .row("send or receive", Long.BYTES)
        .set("100 pending ns", samples.nanos("100") / 200)
        .set("10,000 pending ns", samples.nanos("10000") / 20_000)
        .set("10,000/100", samples.ratio("10000", "100") / 100);
  }

  private void requests(int count) {
    byte[] data = new byte[Long.BYTES];
    for (int tag = 0; tag < count; tag++) {
      pending.add(engine.receive(peer, tag));
    }
    for (int tag = count - 1; tag >= 0; tag--) {
      pending.add(engine.send(peer, tag, data));
    }
    joinPending();
  }
}
