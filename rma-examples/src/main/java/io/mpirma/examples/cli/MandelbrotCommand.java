package io.mpirma.examples.cli;

import io.mpirma.Mpi;
import io.mpirma.examples.Mandelbrot;
import io.mpirma.examples.Refusal;
import io.mpirma.examples.bench.Bindings;
import io.mpirma.examples.bench.Outputs;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "mandelbrot", description = "Draw a fractal with dynamic load balancing.")
final class MandelbrotCommand extends MpiCommand {
  @Option(names = "--size", converter = Count.class, description = "Pixels along each side.")
  int size = 1200;

  @Option(names = "--output", paramLabel = "FILE", description = "The PNG file to write.")
  Path output = Path.of("mandelbrot.png");

  @Override
  boolean run(Mpi mpi, Optional<Bindings> bindings) {
    if (size > 16_384) {
      throw new Refusal("--size is at most 16384");
    }
    Outputs.requireWritable(mpi.world(), output);
    try {
      return Mandelbrot.run(mpi.world(), size, output);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
