package io.mpirma.examples.cli;

import io.mpirma.Mpi;
import io.mpirma.examples.Kmers;
import io.mpirma.examples.bench.Bindings;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "kmers", description = "Count the k-mers of generated reads in a global map.")
final class KmersCommand extends MpiCommand {
  @Option(names = "--reads", converter = Count.class, description = "Reads for each rank.")
  int reads = 100_000;

  @Override
  boolean run(Mpi mpi, Optional<Bindings> bindings) {
    return Kmers.run(mpi.world(), reads);
  }
}
