package io.mpirma.tests.rig;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The {@code mpicc} of the set-up under test. */
public final class CCompiler {
  private CCompiler() {}

  public static Path compile(Path source, String... flags) {
    Path output = Scratch.file("bin");
    String compiler =
        switch (Setup.NAME) {
          case "openmpi5", "openmpi5-hosts" -> Setup.CACHE + "/openmpi5/bin/mpicc";
          case "mpich", "mpich-tcp", "mpich-hosts" -> Setup.CACHE + "/mpich/bin/mpicc";
          case "abi" -> Setup.CACHE + "/mpich/bin/mpicc_abi";
          default -> "mpicc";
        };
    List<String> command = new ArrayList<>(List.of("env", "OMPI_CC=cc", "MPICH_CC=cc", compiler));
    command.addAll(List.of(flags));
    command.addAll(List.of("-o", output.toString(), source.toString()));
    Run.of(command.toArray(String[]::new)).assertSuccess();
    return output;
  }

  /** A job whose MPI is {@code fake-mpi.c} in front of the real one. */
  public static Job fakeMpi(int ranks, String mode) {
    Path source = Setup.ROOT.resolve("rma-tests/src/test/resources/fake-mpi.c");
    return Job.of(ranks)
        .property("io.mpirma.library", compile(source, "-shared", "-fPIC"))
        .environment("FAKE", mode);
  }
}
