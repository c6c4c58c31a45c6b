package io.mpirma.examples.cli;

import io.mpirma.Communicator;
import io.mpirma.Mpi;
import io.mpirma.examples.Sweep;
import io.mpirma.examples.bench.Bindings;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "sweep", description = "Hand out tasks of uneven length, and gather their records.")
final class SweepCommand extends MpiCommand {
  @Option(names = "--tasks", converter = Count.class, description = "Rates to try.")
  int tasks = 500;

  @Override
  boolean run(Mpi mpi, Optional<Bindings> bindings) {
    Communicator world = mpi.world();
    return Sweep.run(world, world.rank() == 0 ? new Sweep.Settings(tasks, 3, 4, 500_000) : null);
  }
}
