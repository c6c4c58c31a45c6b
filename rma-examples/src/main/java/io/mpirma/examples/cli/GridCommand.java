package io.mpirma.examples.cli;

import io.mpirma.examples.bench.Bench;
import io.mpirma.examples.bench.Bindings;
import io.mpirma.examples.bench.GridSpeed;
import java.util.Optional;
import picocli.CommandLine.Command;

@Command(name = "grid", description = "Time patches and ghosts beside C and Global Arrays.")
final class GridCommand extends BenchmarkCommand {
  @Override
  void measure(Bench bench, Optional<Bindings> bindings) {
    GridSpeed.run(bench);
  }
}
