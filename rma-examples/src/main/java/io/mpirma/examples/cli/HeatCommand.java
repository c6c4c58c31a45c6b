package io.mpirma.examples.cli;

import io.mpirma.Communicator;
import io.mpirma.Mpi;
import io.mpirma.device.Device;
import io.mpirma.examples.Heat;
import io.mpirma.examples.Refusal;
import io.mpirma.examples.bench.Bindings;
import io.mpirma.examples.device.DeviceHeat;
import io.mpirma.examples.device.Devices;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.checkerframework.checker.nullness.qual.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "heat", description = "Run a 2-D stencil whose halo exchange overlaps its work.")
final class HeatCommand extends MpiCommand {
  @Option(names = "--size", converter = Count.class, description = "Cells along each side.")
  int size = 1000;

  @Option(names = "--steps", converter = Count.class, description = "Time steps.")
  int steps = 200;

  @Option(names = "--device", description = "Keep the grid on an OpenCL device.")
  boolean device;

  @Option(
      names = "--checkpoint",
      paramLabel = "FILE",
      description =
          "Go on from this .npy file if it exists, and save there: at the end, or at SIGTERM.")
  @Nullable Path checkpoint;

  private volatile boolean stop;

  /** At a signal, a hook keeps the JVM alive until the ranks have saved and closed MPI. */
  @Override
  public int execute() {
    CompletableFuture<Boolean> closed = new CompletableFuture<>();
    if (checkpoint != null) {
      Runtime.getRuntime()
          .addShutdownHook(
              new Thread(
                  () -> {
                    stop = true;
                    closed.join();
                  }));
    }
    try {
      return super.execute();
    } finally {
      closed.complete(true);
    }
  }

  @Override
  boolean run(Mpi mpi, Optional<Bindings> bindings) {
    Communicator world = mpi.world();
    if (size < world.size() || size > 16_384) {
      throw new Refusal("--size runs from " + world.size() + ", a row for each rank, to 16384");
    }
    if (!device) {
      try {
        return Heat.run(world, size, steps, checkpoint, () -> stop);
      } catch (UncheckedIOException e) {
        throw new Refusal(String.valueOf(e.getMessage()));
      }
    } else if (checkpoint != null) {
      throw new Refusal("--checkpoint is for the CPU; leave out --device");
    }
    System.getProperties().putIfAbsent("io.mpirma.device", "opencl"); // Its kernel's language.
    try (Device gpu = Devices.open(world)) {
      return DeviceHeat.run(world, gpu, size, steps);
    }
  }
}
