package io.mpirma.examples.bench;

import io.mpirma.ring.Lane;
import io.mpirma.ring.Ring;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.IntConsumer;

/** Rings between two ranks, beside {@code MPI_Send} and {@code MPI_Recv} in C. */
public final class RingSpeed {
  private final Bench bench;
  private final int depth;
  private final boolean rewrite;

  private RingSpeed(Bench bench, int depth, boolean rewrite) {
    this.bench = bench;
    this.depth = depth;
    this.rewrite = rewrite;
  }

  public static void run(Bench bench, List<Integer> sizes, int depth, boolean rewrite) {
    bench.requireTwoRanks();
    String method;
    try (Ring ring = Ring.safe(bench.world(), List.of())) {
      method = Windows.pathOf(ring) + "; depth " + depth + "; the receiver copies each payload out";
    }
    String payload = rewrite ? "written before each send" : "the same for every send";
    RingSpeed speed = new RingSpeed(bench, depth, rewrite);
    bench
        .report()
        .table(
            "ring goodput",
            method,
            "the payload is " + payload,
            "C: the better of MPI_Send and as many MPI_Isends in flight as the ring is deep");
    sizes.forEach(speed::goodput);
    bench.report().table("ring latency", "half of a round trip on a safe ring");
    sizes.forEach(speed::latency);
  }

  private void goodput(int size) {
    List<Lane> lanes = List.of(new Lane(0, 1, depth, size));
    boolean sends = bench.rank() == 0;
    try (Ring safe = Ring.safe(bench.world(), lanes);
        Ring raw = Ring.raw(bench.world(), lanes);
        Baseline.CWindow window = bench.c().allocate(size, false);
        Arena arena = Arena.ofConfined()) {
      RingEnd safeEnd = new RingEnd(safe, 1 - bench.rank(), size, rewrite);
      RingEnd rawEnd = new RingEnd(raw, 1 - bench.rank(), size, rewrite);
      MemorySegment buffer = arena.allocate((long) depth * size, 64).fill((byte) 1);

      long[] rawSent = {0};
      IntConsumer rawStream = sends ? rawEnd::send : rawEnd::receive;
      Samples samples =
          bench
              .contest("goodput at " + size + " B")
              .add("safe", sends ? safeEnd::send : safeEnd::receive)
              .add("Send", times -> inC("stream", buffer, size, times))
              .add("Isend", times -> inC("deep_stream", buffer, size, times))
              .add(
                  "Put",
                  bench.alone(
                      times ->
                          window.repeat(
                              RivalWindow.Operation.PUT, buffer.asByteBuffer(), size, times)))
              .add("raw", rawStream.andThen(times -> rawSent[0] += times))
              .run();
      safeEnd.checkLast();
      String better = samples.nanos("Send") <= samples.nanos("Isend") ? "Send" : "Isend";
      long lost = bench.world().allGather(raw.stats().lost())[1];
      bench
          .report()
          .row("stream", size)
          .set("safe GiB/s", samples.gibPerSecond("safe", size))
          .set("Send GiB/s", samples.gibPerSecond("Send", size))
          .set("Isend GiB/s", samples.gibPerSecond("Isend", size))
          .set("C GiB/s", samples.gibPerSecond(better, size))
          .set("goodput/C", samples.ratio(better, "safe"))
          .set("time/put and flush", samples.ratio("safe", "Put"))
          .set("raw sent GiB/s", samples.gibPerSecond("raw", size))
          .set("raw lost %", 100.0 * (double) lost / (double) rawSent[0]);
    }
  }

  private void inC(String function, MemorySegment buffers, int size, int times) {
    Baseline c = bench.c();
    c.call(function, c.comm(), buffers.address(), size, times, rewrite ? 1 : 0, depth);
  }

  private void latency(int size) {
    List<Lane> lanes = List.of(new Lane(0, 1, depth, size), new Lane(1, 0, depth, size));
    try (Ring ring = Ring.safe(bench.world(), lanes)) {
      RingEnd end = new RingEnd(ring, 1 - bench.rank(), size, rewrite);
      RoundTrips trips =
          new RoundTrips(bench, "latency at " + size + " B")
              .add("ring", () -> end.send(1), () -> end.receive(1))
              .addC(size, rewrite)
              .run(0);
      end.checkLast();
      bench
          .report()
          .row("one way", size)
          .set("median ns", trips.medians().nanos("ring"))
          .set("99% ns", trips.tails().nanos("ring"))
          .set("C median ns", trips.medians().nanos("C"))
          .set("C 99% ns", trips.tails().nanos("C"))
          .set("median/C", trips.medians().ratio("ring", "C"));
    }
  }
}
