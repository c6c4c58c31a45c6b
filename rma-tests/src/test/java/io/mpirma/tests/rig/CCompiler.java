package io.mpirma.tests.rig;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The {@code mpicc} of the set-up under test. */
public final class CCompiler {
  private CCompiler() {}

  public static Path compile(Path source, String... flags) {
    Path output = Scratch.file("bin");
    List<String> command = new ArrayList<>(List.of("env", "OMPI_CC=cc", "MPICH_CC=cc"));
    command.addAll(
        switch (Setup.NAME) {
          case "openmpi5", "openmpi5-hosts" -> fromConda("openmpi5", "mpicc");
          case "mpich", "mpich-tcp", "mpich-hosts" -> fromConda("mpich", "mpicc");
          case "impi" -> forIntel();
          case "abi" -> fromConda("mpich", "mpicc_abi");
          default -> List.of("mpicc");
        });
    command.addAll(List.of(flags));
    command.addAll(List.of("-o", output.toString(), source.toString()));
    Run.of(command.toArray(String[]::new)).assertSuccess();
    return output;
  }

  /** MPICH's wrappers do not record where their library is. */
  private static List<String> fromConda(String environment, String compiler) {
    String prefix = Setup.CACHE + "/" + environment;
    return List.of(prefix + "/bin/" + compiler, "-Wl,-rpath," + prefix + "/lib");
  }

  /** Intel's run-time package has no header, and MPICH's describes the same ABI. */
  private static List<String> forIntel() {
    String library = Setup.CACHE + "/impi/lib";
    return List.of(
        "cc",
        "-I" + Setup.CACHE + "/mpich/include",
        "-Wl,--no-as-needed,-rpath," + library,
        library + "/libmpi.so.12");
  }

  /** A job whose MPI is {@code fake-mpi.c} in front of the real one. */
  public static Job fakeMpi(int ranks, String mode) {
    Path source = Setup.ROOT.resolve("rma-tests/src/test/resources/fake-mpi.c");
    return Job.of(ranks)
        .property("io.mpirma.library", compile(source, "-shared", "-fPIC"))
        .environment("FAKE", mode);
  }
}
