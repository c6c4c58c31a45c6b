package io.mpirma.examples.cli;

import io.mpirma.examples.bench.Bench;
import io.mpirma.examples.bench.Bindings;
import io.mpirma.examples.bench.Overlap;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "overlap", description = "Measure the engine's batching, bandwidth and overlap.")
final class OverlapCommand extends BenchmarkCommand {
  @Option(
      names = "--size",
      converter = Size.class,
      defaultValue = "12M",
      description = "Message size.")
  int size;

  @Option(names = "--no-bursts", description = "Leave out the bursts, which take longest.")
  boolean noBursts;

  @Override
  void measure(Bench bench, Optional<Bindings> bindings) {
    Overlap.run(bench, size, !noBursts);
  }
}
