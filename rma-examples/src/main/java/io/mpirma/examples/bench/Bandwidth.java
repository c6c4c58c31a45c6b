package io.mpirma.examples.bench;

import static io.mpirma.examples.bench.Bench.repeat;

import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.async.ProgressEngine;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntConsumer;
import java.util.stream.LongStream;

/** Four patterns of large transfers, one-sided and two-sided, beside C and memcpy. */
public final class Bandwidth {
  static final String COUNTING =
      "GiB/s counts each block once, summed over all ranks; us is the time over the number of"
          + " blocks";

  private static final String COLD =
      "cold JVM: the first transfers, round the ring; the other rows follow 3 s of warming up";

  // As baseline.c numbers them.
  static final int MESSAGES = 0;
  private static final int PUTS = 1;
  private static final int COPIES = 2;

  private final Bench bench;
  private final Blocks blocks;
  private final List<Pattern> patterns;
  private final MemorySegment out;
  private final MemorySegment in;

  private Bandwidth(Bench bench, Blocks blocks, Arena arena) {
    int ranks = bench.world().size();
    this.bench = bench;
    this.blocks = blocks;
    this.patterns = Pattern.all(ranks);
    this.out = arena.allocate(blocks.bytes(), 4096).copyFrom(blocks.contents(bench.rank()));
    this.in = arena.allocate((long) Pattern.slots(ranks) * blocks.bytes(), 4096);
  }

  public static void run(Bench bench, Blocks blocks) {
    Bandwidth bandwidth = new Bandwidth(bench, blocks, Arena.ofAuto());
    bandwidth.oneSided();
    bandwidth.twoSided();
  }

  private void oneSided() {
    try (Window<byte[]> window = Window.allocate(bench.world(), RmaElement.INT8, in.byteSize());
        Baseline.CWindow rival =
            bench.c().allocate(in.byteSize(), Windows.canShare(bench.world()))) {
      bench
          .report()
          .table(
              "one-sided", Windows.pathOf(window) + "; a barrier ends each step", COUNTING, COLD);
      Consumer<Pattern.Part> step = part -> put(window, part);
      measure("window", step, pattern -> inC(pattern, PUTS, rival.handle()));
      for (Pattern pattern : patterns) {
        List<Pattern.Part> parts = pattern.partsOf(bench.rank());
        window.put(bench.rank(), 0, in.fill((byte) 0));
        bench.world().barrier();
        parts.forEach(step);
        window.get(bench.rank(), 0, in);
        blocks.check(parts, in, "window, " + pattern.name());
      }
    }
  }

  private void put(Window<byte[]> window, Pattern.Part part) {
    part.sends().forEach(hop -> window.put(hop.to(), (long) hop.slot() * blocks.bytes(), out));
    bench.world().barrier();
  }

  private void twoSided() {
    try (ProgressEngine engine = ProgressEngine.start(bench.world())) {
      bench.report().table("two-sided", "C: MPI_Isend and MPI_Irecv");
      Consumer<Pattern.Part> step = part -> exchange(engine, part);
      measure("engine", step, pattern -> inC(pattern, MESSAGES, 0));
      for (Pattern pattern : patterns) {
        List<Pattern.Part> parts = pattern.partsOf(bench.rank());
        in.fill((byte) 0);
        parts.forEach(step);
        blocks.check(parts, in, "engine, " + pattern.name());
      }
    }
  }

  private void exchange(ProgressEngine engine, Pattern.Part part) {
    List<CompletableFuture<?>> pending = new ArrayList<>();
    part.sends().forEach(hop -> pending.add(engine.send(hop.to(), hop.slot(), out)));
    part.receives()
        .forEach(hop -> pending.add(engine.receive(hop.from(), hop.slot(), blocks.slot(in, hop))));
    pending.forEach(CompletableFuture::join);
  }

  private IntConsumer inC(Pattern pattern, int how, long window) {
    return inC(bench, pattern, how, window, out, in);
  }

  static IntConsumer inC(
      Bench bench, Pattern pattern, int how, long window, MemorySegment out, MemorySegment in) {
    long[] steps = pattern.encode(bench.rank()).toArray();
    return times -> {
      LongStream head =
          LongStream.of(
              how, bench.c().comm(), window, out.address(), in.address(), out.byteSize(), times);
      bench.c().call("pattern", LongStream.concat(head, LongStream.of(steps)).toArray());
    };
  }

  private void measure(String name, Consumer<Pattern.Part> step, Function<Pattern, IntConsumer> c) {
    Pattern first = patterns.getFirst();
    compare("cold JVM", first, name, step, c.apply(first));
    IntConsumer all =
        patterns.stream().map(it -> ours(it, step)).reduce(IntConsumer::andThen).orElseThrow();
    bench.contest(name).add(name, all).slowToCompile().runWarm(1);
    patterns.forEach(pattern -> compare(pattern.name(), pattern, name, step, c.apply(pattern)));
  }

  private IntConsumer ours(Pattern pattern, Consumer<Pattern.Part> step) {
    List<Pattern.Part> parts = pattern.partsOf(bench.rank());
    return repeat(() -> parts.forEach(step));
  }

  private void compare(
      String label, Pattern pattern, String name, Consumer<Pattern.Part> step, IntConsumer c) {
    Samples samples =
        bench
            .contest(name + ", " + label)
            .add(name, ours(pattern, step))
            .add("C", c)
            .add("memcpy", inC(pattern, COPIES, 0))
            .run(blocks.warmUps(), blocks.timed());
    Report.Row row = bench.report().row(label, blocks.bytes());
    blocks.report(row, samples, pattern.transfers());
    row.set("rate/C", samples.ratio("C", name)).set("rate/memcpy", samples.ratio("memcpy", name));
  }
}
