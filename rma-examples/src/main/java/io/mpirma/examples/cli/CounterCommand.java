package io.mpirma.examples.cli;

import io.mpirma.Mpi;
import io.mpirma.examples.Counter;
import io.mpirma.examples.Refusal;
import io.mpirma.examples.bench.Bindings;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "counter", description = "Draw tickets from a distributed counter, and check them.")
final class CounterCommand extends MpiCommand {
  @Option(names = "--increments", converter = Count.class, description = "Tickets for each rank.")
  int increments = 10_000;

  @Override
  boolean run(Mpi mpi, Optional<Bindings> bindings) {
    if ((long) increments * mpi.world().size() > Integer.MAX_VALUE) {
      throw new Refusal("ranks times --increments must be at most " + Integer.MAX_VALUE);
    }
    if (mpi.world().rank() == 0) {
      System.out.println(
          "MPI started through "
              + (bindings.isPresent() ? "the Open MPI Java bindings" : "Mpi.init()"));
    }
    return Counter.run(mpi.world(), increments);
  }
}
