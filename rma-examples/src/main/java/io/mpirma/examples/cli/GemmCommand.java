package io.mpirma.examples.cli;

import io.mpirma.Mpi;
import io.mpirma.examples.Gemm;
import io.mpirma.examples.Refusal;
import io.mpirma.examples.bench.Bindings;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "gemm", description = "Multiply two matrices by patches of grids.")
final class GemmCommand extends MpiCommand {
  @Option(names = "--size", converter = Count.class, description = "Rows and columns.")
  int size = 512;

  @Option(names = "--tile", converter = Count.class, description = "Rows and columns of a tile.")
  int tile = 64;

  @Override
  boolean run(Mpi mpi, Optional<Bindings> bindings) {
    if (size > 8192) {
      throw new Refusal("--size runs to 8192, as rank 0 checks the whole result");
    }
    return Gemm.run(mpi.world(), size, Math.min(tile, size));
  }
}
