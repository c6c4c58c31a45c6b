package io.mpirma.examples.bench;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.Set;

/** {@code shmem-lock.c}, built with {@code oshcc} and run as a job of its own. */
final class ShmemLock implements AutoCloseable {
  private final Path program;
  private final boolean built;

  /** Only the rank that {@code runs} it builds it. */
  ShmemLock(boolean runs) {
    try (InputStream text = ShmemLock.class.getResourceAsStream("shmem-lock.c")) {
      this.program = Files.createTempFile("mpi-rma-shmem", "");
      this.built =
          runs
              && text != null
              && run(text, "oshcc", "-O2", "-x", "c", "-o", "" + program, "-").isPresent();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The time of a lock and unlock; 0 if there is none. Open MPI 4 may crash after printing it. */
  double nanos(int ranks, int times) {
    return !built
        ? 0
        : run(
                InputStream.nullInputStream(),
                "timeout",
                "60",
                "oshrun",
                "--allow-run-as-root",
                "--oversubscribe",
                "--bind-to",
                "none",
                "--mca",
                "memory",
                "^patcher",
                "-n",
                "" + ranks,
                "" + program,
                "" + times)
            .stream()
            .flatMap(String::lines)
            .filter(line -> line.startsWith("ns "))
            .mapToDouble(line -> Double.parseDouble(line.substring(3)))
            .sum();
  }

  /** Its output, unless it cannot be started. It gets none of this job's variables. */
  private static Optional<String> run(InputStream input, String... command) {
    ProcessBuilder builder =
        new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.DISCARD);
    builder.environment().keySet().retainAll(Set.of("PATH", "HOME", "LD_LIBRARY_PATH"));
    try {
      Process process = builder.start();
      try (OutputStream in = process.getOutputStream()) {
        input.transferTo(in);
      }
      try (InputStream out = process.getInputStream()) {
        return Optional.of(new String(out.readAllBytes(), StandardCharsets.UTF_8));
      }
    } catch (IOException _) {
      return Optional.empty();
    }
  }

  @Override
  public void close() {
    boolean _ = program.toFile().delete();
  }
}
