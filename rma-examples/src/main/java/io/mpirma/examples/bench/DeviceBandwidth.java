package io.mpirma.examples.bench;

import static io.mpirma.examples.bench.Bench.repeat;

import io.mpirma.async.ProgressEngine;
import io.mpirma.examples.device.Device;
import io.mpirma.examples.device.Queue;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Copies between host and device, and the four patterns from device to device. */
public final class DeviceBandwidth {
  private static final int PIECE_BYTES = 2 << 20;

  private final Bench bench;
  private final Blocks blocks;
  private final Queue down;
  private final Queue up;
  private final long deviceOut;
  private final long deviceIn;
  private final MemorySegment pinnedOut;
  private final MemorySegment pinnedIn;

  private DeviceBandwidth(Bench bench, Blocks blocks, Device device) {
    long inBytes = (long) Pattern.slots(bench.world().size()) * blocks.bytes();
    this.bench = bench;
    this.blocks = blocks;
    this.down = device.down();
    this.up = device.up();
    this.deviceOut = device.buffer(blocks.bytes());
    this.deviceIn = device.buffer(inBytes);
    this.pinnedOut = device.pinned(blocks.bytes()).copyFrom(blocks.contents(bench.rank()));
    this.pinnedIn = device.pinned(inBytes);
    up.write(deviceOut, 0, pinnedOut).finish();
  }

  public static void run(Bench bench, Blocks blocks) {
    try (Device device = Device.open(bench.world());
        ProgressEngine engine = ProgressEngine.start(bench.world())) {
      DeviceBandwidth bandwidth = new DeviceBandwidth(bench, blocks, device);
      bench.report().table("host and device", "rank 0 alone, on " + device);
      bandwidth.copies();
      bench
          .report()
          .table(
              "device to device",
              "by engine, through pinned memory, on " + device,
              "pipelined: copies of 2 MiB run beside the transfers; whole: one after the other",
              Bandwidth.COUNTING);
      Pattern.all(bench.world().size()).forEach(pattern -> bandwidth.pattern(engine, pattern));
    }
  }

  private void copies() {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment[] pageable = {
        arena.allocate(blocks.bytes(), 64), arena.allocate(blocks.bytes(), 64)
      };
      MemorySegment[] pinned = {pinnedOut.fill((byte) 0), pinnedIn.asSlice(0, blocks.bytes())};
      for (String direction : List.of("device to host", "host to device", "both at once")) {
        boolean reads = !direction.startsWith("host");
        boolean writes = !direction.startsWith("device");
        Samples samples =
            bench
                .soloContest(direction)
                .add("pageable", repeat(() -> copy(reads, writes, pageable)))
                .add("pinned", repeat(() -> copy(reads, writes, pinned)))
                .run(blocks.warmUps(), blocks.timed());
        Report.Row row = bench.report().row(direction, blocks.bytes());
        blocks.report(row, samples, reads && writes ? 2 : 1);
        row.set("pinned/pageable", samples.ratio("pageable", "pinned"));
      }
      MemorySegment expected = blocks.contents(0);
      Bench.check(
          bench.rank() != 0
              || (expected.mismatch(pageable[0]) < 0 && expected.mismatch(pinned[0]) < 0),
          "copies");
    }
  }

  private void copy(boolean reads, boolean writes, MemorySegment[] host) {
    if (reads) {
      down.read(deviceOut, 0, host[0]);
    }
    if (writes) {
      up.write(deviceIn, 0, host[1]);
    }
    down.finish();
    up.finish();
  }

  private void pattern(ProgressEngine engine, Pattern pattern) {
    List<Pattern.Part> parts = pattern.partsOf(bench.rank());
    Runnable pipelined = () -> parts.forEach(part -> step(engine, part, PIECE_BYTES));
    up.write(deviceIn, 0, pinnedIn.fill((byte) 0)).finish();
    pinnedOut.fill((byte) 0);
    pipelined.run();
    down.read(deviceIn, 0, pinnedIn.fill((byte) 0)).finish();
    blocks.check(parts, pinnedIn, "device, " + pattern.name());

    Samples samples =
        bench
            .contest("device, " + pattern.name())
            .add("pipelined", repeat(pipelined))
            .add("whole", repeat(() -> parts.forEach(part -> step(engine, part, blocks.bytes()))))
            .run(blocks.warmUps(), blocks.timed());
    Report.Row row = bench.report().row(pattern.name(), blocks.bytes());
    blocks.report(row, samples, pattern.transfers());
    row.set("pipelined/whole", samples.ratio("whole", "pipelined"));
  }

  /** A piece travels while the next is copied down, and goes up as soon as it has arrived. */
  private void step(ProgressEngine engine, Pattern.Part part, int piece) {
    List<CompletableFuture<?>> pending = new ArrayList<>();
    for (Pattern.Hop hop : part.receives()) {
      for (long done = 0; done < blocks.bytes(); done += piece) {
        long at = (long) hop.slot() * blocks.bytes() + done;
        MemorySegment staged = pinnedIn.asSlice(at, Math.min(piece, blocks.bytes() - done));
        pending.add(
            engine
                .receive(hop.from(), hop.slot(), staged)
                .thenRun(() -> up.write(deviceIn, at, staged)));
      }
    }
    for (long at = 0; at < blocks.bytes() && !part.sends().isEmpty(); at += piece) {
      MemorySegment staged = pinnedOut.asSlice(at, Math.min(piece, blocks.bytes() - at));
      down.read(deviceOut, at, staged).finish();
      part.sends().forEach(hop -> pending.add(engine.send(hop.to(), hop.slot(), staged)));
    }
    pending.forEach(CompletableFuture::join);
    up.finish();
  }
}
