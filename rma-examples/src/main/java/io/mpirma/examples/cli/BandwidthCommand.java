package io.mpirma.examples.cli;

import io.mpirma.examples.bench.Bandwidth;
import io.mpirma.examples.bench.Bench;
import io.mpirma.examples.bench.Bindings;
import io.mpirma.examples.bench.Blocks;
import io.mpirma.examples.bench.DeviceBandwidth;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "bandwidth",
    description = "Measure four patterns of large transfers, on 2 or more ranks.")
final class BandwidthCommand extends BenchmarkCommand {
  @Option(
      names = "--size",
      converter = Size.class,
      defaultValue = "12M",
      description = "Block size.")
  int size;

  @Option(names = "--warm-up", converter = Count.class, description = "Untimed repetitions.")
  int warmUp = 10;

  @Option(names = "--count", converter = Count.class, description = "Timed repetitions.")
  int count = 100;

  @Option(names = "--device", description = "Start and end in device memory.")
  boolean device;

  @Override
  void measure(Bench bench, Optional<Bindings> bindings) {
    Blocks blocks = quick ? new Blocks(size, 1, 1) : new Blocks(size, warmUp, count);
    if (device) {
      DeviceBandwidth.run(bench, blocks);
    } else {
      Bandwidth.run(bench, blocks);
    }
  }
}
