package io.mpirma.examples.cli;

import io.mpirma.Mpi;
import io.mpirma.Reduction;
import io.mpirma.examples.Refusal;
import io.mpirma.examples.SampleSort;
import io.mpirma.examples.bench.Bindings;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "sort", description = "Sort random longs across the ranks, by a sample sort.")
final class SortCommand extends MpiCommand {
  @Option(names = "--count", converter = Count.class, description = "Longs in all.")
  int count = 10_000_000;

  @Override
  boolean run(Mpi mpi, Optional<Bindings> bindings) {
    long most =
        mpi.world().allReduce(Runtime.getRuntime().maxMemory() / 3 / Long.BYTES, Reduction.MIN)
            * mpi.world().size();
    if (count > most) {
      throw new Refusal("--count runs from 1 to " + most + " with these ranks and heaps");
    }
    return SampleSort.run(mpi.world(), count);
  }
}
