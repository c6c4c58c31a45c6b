package io.mpirma.examples.cli;

import io.mpirma.examples.bench.Bench;
import io.mpirma.examples.bench.Bindings;
import io.mpirma.examples.bench.GridSpeed;
import io.mpirma.examples.bench.TransposeSpeed;
import java.util.Optional;
import picocli.CommandLine.Command;

@Command(name = "grid", description = "Time patches, ghosts and a transpose beside C.")
final class GridCommand extends BenchmarkCommand {
  @Override
  void measure(Bench bench, Optional<Bindings> bindings) {
    GridSpeed.run(bench);
    TransposeSpeed.run(bench);
  }
}
