package io.mpirma.examples.cli;

import io.mpirma.Mpi;
import io.mpirma.examples.BreadthFirstSearch;
import io.mpirma.examples.bench.Bindings;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "bfs", description = "Search an R-MAT graph, and validate the parent tree.")
final class BfsCommand extends MpiCommand {
  private static final int BYTES_PER_VERTEX = 1024;

  @Option(
      names = "--scale",
      converter = Count.class,
      description = "The graph has 2^scale vertices.")
  int scale = 17;

  @Override
  boolean run(Mpi mpi, Optional<Bindings> bindings) {
    requireHeap(mpi, scale, BYTES_PER_VERTEX);
    return BreadthFirstSearch.run(mpi.world(), scale);
  }
}
