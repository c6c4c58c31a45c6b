package io.mpirma.examples.cli;

import io.mpirma.Communicator;
import io.mpirma.Mpi;
import io.mpirma.Reduction;
import io.mpirma.examples.Refusal;
import io.mpirma.examples.bench.Bindings;
import java.util.Optional;
import picocli.CommandLine.Option;

/** A command that runs on every rank, between MPI's start and end. */
abstract class MpiCommand implements Subcommand {
  @Option(
      names = "--no-bindings",
      order = 99,
      description = "Start MPI with Mpi.init(), even where the Open MPI Java bindings exist.")
  boolean noBindings;

  /** Returns whether this rank's checks passed. */
  abstract boolean run(Mpi mpi, Optional<Bindings> bindings);

  @Override
  public int execute() {
    Optional<Bindings> bindings = noBindings ? Optional.empty() : Bindings.find();
    try (Mpi mpi = bindings.isPresent() ? bindings.get().init() : Mpi.init()) {
      try {
        return run(mpi, bindings) ? 0 : 1;
      } catch (Refusal refusal) {
        if (mpi.world().rank() == 0) {
          System.err.println(refusal.getMessage());
        }
        return 2;
      }
    }
  }

  /** Collective. Refuses a {@code --scale} whose 2^scale items would crowd some rank's heap. */
  static void requireHeap(Mpi mpi, int scale, int bytesEach) {
    Communicator world = mpi.world();
    long room =
        Math.min(world.allReduce(Runtime.getRuntime().maxMemory() / 2, Reduction.MIN), 8L << 30);
    int most = Math.min(30, Math.getExponent((double) room * world.size() / bytesEach));
    if (scale > most) {
      throw new Refusal("--scale runs from 1 to " + most + " with these ranks and heaps");
    }
  }
}
