package io.mpirma.examples.cli;

import io.mpirma.examples.bench.BatchSpeed;
import io.mpirma.examples.bench.Bench;
import io.mpirma.examples.bench.Bindings;
import io.mpirma.examples.bench.GlobalScalars;
import java.util.Optional;
import picocli.CommandLine.Command;

@Command(name = "global", description = "Time the global array, map and lock beside their rivals.")
final class GlobalCommand extends BenchmarkCommand {
  @Override
  void measure(Bench bench, Optional<Bindings> bindings) {
    BatchSpeed.run(bench);
    GlobalScalars.run(bench);
  }
}
