package io.mpirma.examples.cli;

import io.mpirma.examples.bench.Bench;
import io.mpirma.examples.bench.Bindings;
import io.mpirma.examples.bench.LatePeer;
import java.util.Optional;
import picocli.CommandLine.Command;

@Command(name = "late", description = "Time the lag of a wait behind a peer that comes late.")
final class LateCommand extends BenchmarkCommand {
  @Override
  void measure(Bench bench, Optional<Bindings> bindings) {
    LatePeer.run(bench);
  }
}
