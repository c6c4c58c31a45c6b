package io.mpirma.examples.cli;

import io.mpirma.Mpi;
import io.mpirma.examples.Histogram;
import io.mpirma.examples.bench.Bindings;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "histogram", description = "Fill a table that is spread over all ranks.")
final class HistogramCommand extends MpiCommand {
  @Option(names = "--bins", converter = Count.class, description = "Bins in all.")
  int bins = 1000;

  @Option(names = "--samples", converter = Count.class, description = "Samples for each rank.")
  int samples = 1_000_000;

  @Override
  boolean run(Mpi mpi, Optional<Bindings> bindings) {
    return Histogram.run(mpi.world(), bins, samples);
  }
}
