package io.mpirma.examples.cli;

import io.mpirma.Mpi;
import io.mpirma.examples.bench.Bench;
import io.mpirma.examples.bench.Bindings;
import java.nio.file.Path;
import java.util.Optional;
import org.checkerframework.checker.nullness.qual.Nullable;
import picocli.CommandLine.Option;

/** The options that every benchmark has. */
abstract class BenchmarkCommand extends MpiCommand {
  @Option(
      names = "--rounds",
      converter = Count.class,
      order = 50,
      description = "Alternating rounds; each figure is their median.")
  int rounds = 15;

  @Option(
      names = "--quick",
      order = 51,
      description = "Only show that it works: the figures mean nothing.")
  boolean quick;

  @Option(
      names = "--csv",
      paramLabel = "FILE",
      order = 52,
      description = "Also write the figures to this file.")
  @Nullable Path csv;

  abstract void measure(Bench bench, Optional<Bindings> bindings);

  @Override
  final boolean run(Mpi mpi, Optional<Bindings> bindings) {
    Bench bench = new Bench(mpi, rounds, quick, csv);
    measure(bench, bindings);
    bench.report().finish();
    return true;
  }
}
