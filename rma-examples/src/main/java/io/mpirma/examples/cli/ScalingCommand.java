package io.mpirma.examples.cli;

import io.mpirma.examples.bench.Bench;
import io.mpirma.examples.bench.Bindings;
import io.mpirma.examples.bench.Scaling;
import java.util.Optional;
import picocli.CommandLine.Command;

@Command(
    name = "scaling",
    description = "Measure bulk adds, two threads, and all types in one program.")
final class ScalingCommand extends BenchmarkCommand {
  @Override
  void measure(Bench bench, Optional<Bindings> bindings) {
    Scaling.run(bench);
  }
}
