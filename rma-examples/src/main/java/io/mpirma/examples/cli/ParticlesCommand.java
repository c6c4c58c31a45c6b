package io.mpirma.examples.cli;

import io.mpirma.Mpi;
import io.mpirma.examples.Particles;
import io.mpirma.examples.Refusal;
import io.mpirma.examples.bench.Bindings;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "particles", description = "Move particles that deposit charge on a grid.")
final class ParticlesCommand extends MpiCommand {
  @Option(names = "--size", converter = Count.class, description = "Cells along each side.")
  int size = 128;

  @Option(names = "--count", converter = Count.class, description = "Particles.")
  int count = 100_000;

  @Option(names = "--steps", converter = Count.class, description = "Time steps.")
  int steps = 50;

  @Override
  boolean run(Mpi mpi, Optional<Bindings> bindings) {
    if (size > 2048 || count > 2_000_000) {
      throw new Refusal(
          "--size runs to 2048 and --count to 2000000, as rank 0 checks the whole result");
    }
    return Particles.run(mpi.world(), size, count, steps);
  }
}
