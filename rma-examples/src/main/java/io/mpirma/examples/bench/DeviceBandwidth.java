package io.mpirma.examples.bench;

import static io.mpirma.examples.bench.Bench.repeat;

import io.mpirma.RmaElement;
import io.mpirma.async.ProgressEngine;
import io.mpirma.device.Device;
import io.mpirma.device.DeviceBuffer;
import io.mpirma.device.DeviceWindow;
import io.mpirma.examples.device.Devices;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.IntConsumer;
import org.checkerframework.checker.nullness.qual.Nullable;

/** Copies between host and device, single puts, and the four patterns from device to device. */
public final class DeviceBandwidth {
  private final Bench bench;
  private final Blocks blocks;
  private final Device gpu;
  private final DeviceBuffer out;
  private final DeviceWindow<byte[]> window;
  private final MemorySegment pinned;

  /** On the host: room for all of this rank's slots. */
  private final MemorySegment slots;

  private DeviceBandwidth(
      Bench bench, Blocks blocks, Device gpu, DeviceBuffer out, DeviceWindow<byte[]> window) {
    this.bench = bench;
    this.blocks = blocks;
    this.gpu = gpu;
    this.out = out;
    this.window = window;
    this.pinned = gpu.allocatePinned(blocks.bytes());
    this.slots = Arena.ofAuto().allocate(window.length(), 4096);
    out.copyFrom(blocks.contents(bench.rank()));
  }

  public static void run(Bench bench, Blocks blocks) {
    long inBytes = (long) Pattern.slots(bench.ranks()) * blocks.bytes();
    try (Device gpu = Devices.open(bench.world());
        DeviceBuffer out = gpu.allocate(blocks.bytes());
        DeviceWindow<byte[]> window = DeviceWindow.allocate(gpu, RmaElement.INT8, inBytes);
        ProgressEngine engine = ProgressEngine.start(bench.world())) {
      DeviceBandwidth bandwidth = new DeviceBandwidth(bench, blocks, gpu, out, window);
      bandwidth.copies();
      bandwidth.singlePuts();
      bandwidth.patterns("window", bandwidth::put);
      bandwidth.patterns("engine", part -> bandwidth.exchange(engine, part));
    }
  }

  private void copies() {
    bench.report().table("host and device", "rank 0 alone, on " + gpu);
    MemorySegment pageable = slots.asSlice(0, blocks.bytes());
    copies("device to host", pageable, out::copyTo);
    MemorySegment expected = blocks.contents(0);
    Bench.check(
        bench.rank() != 0 || (expected.mismatch(pageable) < 0 && expected.mismatch(pinned) < 0),
        "copies to the host");
    copies("host to device", pageable, window.local()::copyFrom);
    window.get(bench.rank(), 0, pageable.fill((byte) 0));
    Bench.check(bench.rank() != 0 || expected.mismatch(pageable) < 0, "copies to the device");
  }

  private void copies(String direction, MemorySegment pageable, Consumer<MemorySegment> copy) {
    Samples samples =
        bench
            .soloContest(direction)
            .add("pageable", repeat(() -> copy.accept(pageable)))
            .add("pinned", repeat(() -> copy.accept(pinned)))
            .run(blocks.warmUps(), blocks.timed());
    Report.Row row = bench.report().row(direction, blocks.bytes());
    blocks.report(row, samples, 1);
    row.set("pinned/pageable", samples.ratio("pageable", "pinned"));
  }

  private void singlePuts() {
    boolean direct = bench.world().allGather(window.isDirect(1) ? 1 : 0)[0] != 0;
    bench
        .report()
        .table(
            "a put from rank 0 to rank 1",
            direct
                ? "direct; baseline: the driver's bare copy and its synchronize"
                : "staged; baseline: the slower of a pinned copy and C's MPI_Isend from host"
                    + " memory");
    try (BareCuda bare = direct ? new BareCuda(bench.world(), gpu, window.local()) : null) {
      for (int bytes : new int[] {blocks.bytes(), Math.min(Long.BYTES, blocks.bytes())}) {
        singlePut(out.slice(0, bytes), bare);
      }
    }
  }

  private void singlePut(DeviceBuffer block, @Nullable BareCuda bare) {
    long bytes = block.byteSize();
    Bench.Contest contest =
        bench.contest("put").add("put", bench.alone(repeat(() -> window.put(1, 0, block))));
    if (bare != null) {
      long from = block.handle();
      contest.add("bare", bench.alone(repeat(() -> bare.put(from, bytes))));
    } else {
      List<Pattern.Hop> hop = List.of(new Pattern.Hop(0, 1, 0));
      contest
          .add("pinned", bench.alone(repeat(() -> block.copyTo(pinned))))
          .add("host", inC(new Pattern("put", List.of(hop)), bytes));
    }
    Samples samples = contest.run();
    String baseline =
        bare != null ? "bare" : samples.nanos("pinned") > samples.nanos("host") ? "pinned" : "host";
    bench
        .report()
        .row("put", bytes)
        .set("us", samples.nanos("put") / 1e3)
        .set("baseline us", samples.nanos(baseline) / 1e3)
        .set("rate/baseline", samples.ratio(baseline, "put"));
  }

  private IntConsumer inC(Pattern pattern, long bytes) {
    return Bandwidth.inC(bench, pattern, Bandwidth.MESSAGES, 0, pinned.asSlice(0, bytes), slots);
  }

  private void patterns(String way, Consumer<Pattern.Part> step) {
    bench
        .report()
        .table(
            "device to device, by " + way,
            "C: MPI_Isend and MPI_Irecv, from host memory",
            Bandwidth.COUNTING);
    for (Pattern pattern : Pattern.all(bench.ranks())) {
      List<Pattern.Part> parts = pattern.partsOf(bench.rank());
      window.local().copyFrom(slots.fill((byte) 0));
      bench.world().barrier();
      Samples samples =
          bench
              .contest(way + ", " + pattern.name())
              .add(way, repeat(() -> parts.forEach(step)))
              .add("C", inC(pattern, blocks.bytes()))
              .run(blocks.warmUps(), blocks.timed());
      window.local().copyTo(slots);
      blocks.check(parts, slots, way + ", " + pattern.name());
      Report.Row row = bench.report().row(pattern.name(), blocks.bytes());
      blocks.report(row, samples, pattern.transfers());
      row.set("rate/C", samples.ratio("C", way));
    }
  }

  private void put(Pattern.Part part) {
    part.sends().forEach(hop -> window.put(hop.to(), (long) hop.slot() * blocks.bytes(), out));
    bench.world().barrier();
  }

  private void exchange(ProgressEngine engine, Pattern.Part part) {
    List<CompletableFuture<?>> pending = new ArrayList<>();
    part.sends().forEach(hop -> pending.add(engine.send(hop.to(), hop.slot(), out)));
    for (Pattern.Hop hop : part.receives()) {
      pending.add(
          engine.receive(
              hop.from(),
              hop.slot(),
              window.local().slice((long) hop.slot() * blocks.bytes(), blocks.bytes())));
    }
    pending.forEach(CompletableFuture::join);
  }
}
