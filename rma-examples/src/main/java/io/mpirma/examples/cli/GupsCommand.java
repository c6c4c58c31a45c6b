package io.mpirma.examples.cli;

import io.mpirma.Mpi;
import io.mpirma.examples.RandomAccess;
import io.mpirma.examples.bench.Bindings;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "gups", description = "Run HPCC RandomAccess on a global array.")
final class GupsCommand extends MpiCommand {
  @Option(names = "--scale", converter = Count.class, description = "The table has 2^scale words.")
  int scale = 23;

  @Override
  boolean run(Mpi mpi, Optional<Bindings> bindings) {
    requireHeap(mpi, scale, Long.BYTES);
    return RandomAccess.run(mpi.world(), scale);
  }
}
