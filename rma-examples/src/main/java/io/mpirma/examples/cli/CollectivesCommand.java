package io.mpirma.examples.cli;

import io.mpirma.examples.bench.Bench;
import io.mpirma.examples.bench.Bindings;
import io.mpirma.examples.bench.CollectiveSpeed;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.checkerframework.checker.nullness.qual.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "collectives", description = "Time the collectives beside C's blocking calls.")
final class CollectivesCommand extends BenchmarkCommand {
  @Option(
      names = "--sizes",
      paramLabel = "SIZE",
      split = ",",
      converter = Size.class,
      defaultValue = "8k,256k,8M",
      description = "Bytes that each rank passes.")
  List<Integer> sizes = List.of();

  @Option(
      names = "--rival",
      paramLabel = "FILE",
      description = "The --csv file of a run on another MPI, to compare with the faster C.")
  @Nullable Path rival;

  @Override
  void measure(Bench bench, Optional<Bindings> bindings) {
    CollectiveSpeed.run(bench, sizes, rival);
  }
}
