package io.mpirma.examples.cli;

import io.mpirma.Mpi;
import io.mpirma.examples.Multigrid;
import io.mpirma.examples.Refusal;
import io.mpirma.examples.bench.Bindings;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "multigrid", description = "Solve a 3-D Poisson problem by V-cycles.")
final class MultigridCommand extends MpiCommand {
  @Option(names = "--size", converter = Count.class, description = "Cells along each side.")
  int size = 64;

  @Override
  boolean run(Mpi mpi, Optional<Bindings> bindings) {
    if (size < 4 || size > 1024 || Integer.bitCount(size) != 1) {
      throw new Refusal("--size is a power of two from 4 to 1024");
    }
    return Multigrid.run(mpi.world(), size);
  }
}
