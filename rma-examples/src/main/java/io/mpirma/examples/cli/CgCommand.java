package io.mpirma.examples.cli;

import io.mpirma.Communicator;
import io.mpirma.Mpi;
import io.mpirma.examples.ConjugateGradients;
import io.mpirma.examples.Refusal;
import io.mpirma.examples.bench.Bindings;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "cg", description = "Solve a 2-D Laplacian by conjugate gradients.")
final class CgCommand extends MpiCommand {
  @Option(names = "--size", converter = Count.class, description = "Unknowns along each side.")
  int size = 300;

  @Override
  boolean run(Mpi mpi, Optional<Bindings> bindings) {
    Communicator world = mpi.world();
    if (size < world.size() || size > 16_384) {
      throw new Refusal("--size runs from " + world.size() + ", a row for each rank, to 16384");
    }
    return ConjugateGradients.run(world, size);
  }
}
