package io.mpirma.examples.bench;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * {@code global-arrays.c}, as a job of its own that sleeps between its turns. Debian's archives of
 * Global Arrays cannot be linked into a shared library, so it cannot run in these processes.
 */
@SuppressWarnings("required.method.not.called") // A process's pipes end with it.
final class GlobalArraysJob implements AutoCloseable {
  private static final String LIBRARIES =
      "-lga-openmpi -larmci-openmpi -lscalapack-openmpi -llapack -lblas -lgfortran -lm";
  private static final String LAUNCHER =
      "mpirun --allow-run-as-root --oversubscribe --bind-to none -n 2";

  /** Of this job's variables, it gets only those that choose the transport. */
  private static final String VARIABLES =
      "PATH|HOME|LD_LIBRARY_PATH|UCX_.*|ARMCI_.*|OMPI_MCA_(osc|btl|pml).*";

  private final Path program;
  private final @Nullable Process job;

  /** Only the rank that {@code runs} it builds it. */
  GlobalArraysJob(boolean runs, boolean sharedMemory) {
    try {
      this.program = Files.createTempFile("mpi-rma-ga", "");
      this.job = runs && build(program) ? start(program, sharedMemory) : null;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  boolean started() {
    return job != null;
  }

  /** The time of one repetition of the case, whose data it checks; 0 if it was not started. */
  double nanos(String name) {
    Process process = job;
    if (process == null) {
      return 0;
    }
    try {
      process.outputWriter().append(name.charAt(0)).append('\n').flush();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return process
        .inputReader()
        .lines()
        .filter(line -> line.startsWith("ns "))
        .mapToDouble(line -> Double.parseDouble(line.substring(3)))
        .findFirst()
        .orElseThrow(() -> new IllegalStateException("Global Arrays' job failed in " + name));
  }

  private static boolean build(Path program) {
    try (InputStream text = GlobalArraysJob.class.getResourceAsStream("global-arrays.c")) {
      if (text == null) {
        throw new IllegalStateException("global-arrays.c is not in the jar");
      }
      Process compiler =
          command("mpicc -O3 -x c - " + LIBRARIES + " -o", program)
              .redirectError(Redirect.DISCARD)
              .start();
      try (OutputStream in = compiler.getOutputStream()) {
        text.transferTo(in);
      }
      return compiler.onExit().join().exitValue() == 0;
    } catch (IOException _) {
      return false;
    }
  }

  private static Process start(Path program, boolean sharedMemory) throws IOException {
    return command(LAUNCHER + (sharedMemory ? " --mca osc sm" : ""), program)
        .redirectError(Redirect.INHERIT)
        .start();
  }

  private static ProcessBuilder command(String start, Path program) {
    List<String> words = new ArrayList<>(List.of(start.split(" ")));
    words.add(program.toString());
    ProcessBuilder builder = new ProcessBuilder(words);
    builder.environment().keySet().removeIf(name -> !name.matches(VARIABLES));
    return builder;
  }

  @Override
  public void close() {
    Process process = job;
    try {
      if (process != null) {
        process.outputWriter().close();
        process.onExit().join();
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } finally {
      boolean _ = program.toFile().delete();
    }
  }
}
