package io.mpirma.internal.ffi;

import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.Stream;

/** What started this process, as its environment and its ancestors tell. */
public enum Launcher {
  OPEN_MPI("Open MPI's mpirun", "OMPI_COMM_WORLD_SIZE"),
  HYDRA("MPICH's mpiexec", "MPI_LOCALNRANKS"),
  /** Slurm's srun and others, which start any MPI. */
  OTHER("the launcher", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"),
  NONE("no launcher");

  private static final String PROGRAMS = "(orterun|orted|prte|prted|mpirun|mpiexec|hydra_).*";

  private final String label;
  private final String variables;

  Launcher(String label, String... variables) {
    this.label = label;
    this.variables = String.join(" ", variables);
  }

  public static Launcher current() {
    return Stream.of(values())
        .filter(launcher -> number(launcher.variables.split(" ")).isPresent())
        .findFirst()
        .orElse(NONE);
  }

  /** The number of processes that the launcher says it started. */
  public int ranks() {
    return number((this == HYDRA ? OTHER : this).variables.split(" ")).orElse(1);
  }

  /** False only where it is certain that every rank runs on this host. */
  public boolean maySpanHosts() {
    return number("OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS").orElse(1) < ranks();
  }

  /** Whether a library of this ABI can be the launcher's own. */
  boolean prefers(Abi abi) {
    return this == OPEN_MPI ? abi != Abi.MPICH : this != HYDRA || abi != Abi.OPEN_MPI;
  }

  /** False for pairs that abort in {@code MPI_Init}, or start as single ranks. */
  public boolean canStart(MpiLibrary library) {
    // An MPICH built for PMIx does run under Open MPI's launcher.
    return this == HYDRA
        ? !library.isOpenMpi()
        : this != OPEN_MPI || library.isOpenMpi() || library.find("PMIx_Get_version").isPresent();
  }

  /** The launcher's executable, or its daemon's, among this process's ancestors. */
  static Optional<Path> executable() {
    return Stream.iterate(
            ProcessHandle.current().parent(), Optional::isPresent, p -> p.orElseThrow().parent())
        .flatMap(process -> process.orElseThrow().info().command().stream())
        .map(Path::of)
        .filter(path -> String.valueOf(path.getFileName()).matches(PROGRAMS))
        .findFirst();
  }

  private static OptionalInt number(String... variables) {
    for (String variable : List.of(variables)) {
      String value = System.getenv(variable);
      if (value != null && value.matches("[0-9]{1,9}")) {
        return OptionalInt.of(Integer.parseInt(value));
      }
    }
    return OptionalInt.empty();
  }

  @Override
  public String toString() {
    return label;
  }
}
