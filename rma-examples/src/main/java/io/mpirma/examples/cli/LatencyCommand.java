package io.mpirma.examples.cli;

import io.mpirma.examples.bench.Bench;
import io.mpirma.examples.bench.Bindings;
import io.mpirma.examples.bench.Latency;
import io.mpirma.examples.bench.SleepingTarget;
import java.util.List;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "latency", description = "Time put, get and fetchAdd beside C and mpi.Win.")
final class LatencyCommand extends BenchmarkCommand {
  @Option(
      names = "--sizes",
      paramLabel = "SIZE",
      split = ",",
      converter = Size.class,
      defaultValue = "4k,4M",
      description = "Sizes of the bulk transfers.")
  List<Integer> sizes = List.of();

  @Override
  void measure(Bench bench, Optional<Bindings> bindings) {
    if (bench.ranks() > 2) {
      Latency.runOnNeighbour(bench);
      return;
    }
    Latency.run(bench, bindings, sizes);
    SleepingTarget.run(bench);
  }
}
