package io.mpirma.examples.cli;

import io.mpirma.examples.bench.Bench;
import io.mpirma.examples.bench.Bindings;
import io.mpirma.examples.bench.RingSpeed;
import java.util.List;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "ring", description = "Measure a ring's goodput, latency and loss beside MPI_Send.")
final class RingCommand extends BenchmarkCommand {
  @Option(
      names = "--sizes",
      paramLabel = "SIZE",
      split = ",",
      converter = Size.class,
      defaultValue = "64,512,4k,32k,256k",
      description = "Payload sizes.")
  List<Integer> sizes = List.of();

  @Option(names = "--depth", converter = Count.class, description = "Slots in a lane.")
  int depth = 32;

  @Option(
      names = "--rewrite",
      description = "Both senders write their payload before each send, so no cache holds it yet.")
  boolean rewrite;

  @Override
  void measure(Bench bench, Optional<Bindings> bindings) {
    RingSpeed.run(bench, sizes, depth, rewrite);
  }
}
