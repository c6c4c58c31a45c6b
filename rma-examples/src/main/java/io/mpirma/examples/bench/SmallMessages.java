package io.mpirma.examples.bench;

import io.mpirma.async.Exchange;
import io.mpirma.async.ProgressEngine;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.function.IntConsumer;

/** The engine's cost for small messages: one at a time beside C, and in bursts. */
final class SmallMessages {
  private static final int HALO_BYTES = 2048;
  private static final int SHORT_BURST = 10_000;

  private final Bench bench;
  private final ProgressEngine engine;
  private final int peer;

  SmallMessages(Bench bench, ProgressEngine engine) {
    this.bench = bench;
    this.engine = engine;
    this.peer = 1 - bench.rank();
  }

  void roundTrips() {
    byte[] ball = new byte[64];
    RoundTrips trips =
        new RoundTrips(bench, "join")
            .add(
                "engine",
                () -> engine.send(peer, 0, ball).join(),
                () -> Bench.check(engine.receive(peer, 0).join().data().length == 64, "ball"))
            .addC(ball.length, false)
            .run(0);
    bench
        .report()
        .table("small messages", "C: MPI_Send and MPI_Recv; MPI_Isend, MPI_Irecv and MPI_Waitall");
    report("one way, with join", ball.length, trips.medians());

    try (Arena arena = Arena.ofShared()) {
      MemorySegment out = arena.allocate(HALO_BYTES, 64).fill((byte) 3);
      MemorySegment in = arena.allocate(HALO_BYTES, 64);
      try (Exchange halo =
          Exchange.builder(engine).send(peer, 1, out).receive(peer, 1, in).build()) {
        Runnable round =
            () -> {
              halo.start();
              halo.await();
            };
        round.run();
        Bench.check(in.mismatch(out) < 0, "halo");
        Baseline c = bench.c();
        IntConsumer inC = n -> c.call("halo", c.comm(), out.address(), in.address(), HALO_BYTES, n);
        report(
            "Exchange",
            HALO_BYTES,
            bench
                .contest("halo")
                .slowToCompile()
                .add("engine", Bench.repeat(round))
                .add("C", inC)
                .run());
      }
    }
  }

  private void report(String name, int bytes, Samples samples) {
    bench
        .report()
        .row(name, bytes)
        .set("engine ns", samples.nanos("engine"))
        .set("C ns", samples.nanos("C"))
        .set("time/C", samples.ratio("engine", "C"));
  }

  void bursts() {
    bench
        .report()
        .table(
            "bursts",
            "a late receiver begins once all are submitted, and waits in a barrier until then",
            "target: long/short of 0.5 or more");
    for (boolean late : new boolean[] {false, true}) {
      bursts(Long.BYTES, 1_000_000, late);
      bursts(1024, 200_000, late);
    }
  }

  private void bursts(int bytes, int full, boolean late) {
    int count = bench.quick() ? 1_000 : full;
    int few = bench.quick() ? 100 : SHORT_BURST;
    Samples samples = new Samples();
    burst(bytes, count / 10, late);
    for (int round = 0; round < (bench.quick() ? 1 : 3); round++) {
      samples.add("short", burst(bytes, few, late));
      samples.add("long", burst(bytes, count, late));
    }
    bench
        .report()
        .row(count + (late ? ", receiver late" : ", receiver early"), bytes)
        .set("short M/s", 1e3 / samples.nanos("short"))
        .set("long M/s", 1e3 / samples.nanos("long"))
        .set("long/short", samples.ratio("short", "long"));
  }

  /** Returns the nanoseconds for each message. */
  private double burst(int bytes, int count, boolean late) {
    bench.world().barrier();
    long start = System.nanoTime();
    ByteBuffer message = ByteBuffer.allocate(bytes);
    for (int i = 0; bench.rank() == 0 && i < count; i++) {
      var _ = engine.send(peer, 2, message.putInt(0, i).array());
    }
    if (late) {
      bench.world().barrier();
    }
    for (int i = 0; bench.rank() == 1 && i < count; i++) {
      Bench.check(ByteBuffer.wrap(engine.receive(peer, 2).join().data()).getInt() == i, "order");
    }
    engine.quiesce();
    return (double) (System.nanoTime() - start) / count;
  }
}
