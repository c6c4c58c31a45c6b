package io.mpirma.internal.ffi;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.OptionalInt;
import java.util.stream.Stream;

/** What started this process, as its environment and its ancestors tell. */
public enum Launcher {
  OPEN_MPI("Open MPI's mpirun"),
  HYDRA("Hydra's mpiexec"),
  SLURM("Slurm's srun"),
  OTHER("the launcher"),
  /** The launcher's variables are inherited from a process that has taken the rank. */
  RANK("a rank of another job"),
  /** They are inherited from an interactive shell. */
  SLURM_SHELL("a shell under srun --pty"),
  NONE("no launcher");

  private static final Launcher CURRENT = detect();

  private final String label;

  Launcher(String label) {
    this.label = label;
  }

  public static Launcher current() {
    return CURRENT;
  }

  /** Call once MPI is running, so that a JVM which this one starts finds {@link #RANK}. */
  public static void takeRank() {
    Ancestors.markAsRank();
  }

  private static Launcher detect() {
    if (RankVariables.present().isEmpty()) {
      return NONE;
    } else if (Ancestors.includeRank()) {
      return RANK;
    } else if (number("OMPI_COMM_WORLD_SIZE").isPresent()) {
      return OPEN_MPI;
    } else if (number("MPI_LOCALNRANKS").isPresent()) {
      return HYDRA;
    } else if (Ancestors.includeSlurmShell()) {
      return SLURM_SHELL;
    } else if (number("SLURM_STEP_NUM_TASKS").isPresent()) {
      return SLURM;
    }
    return number("PMI_SIZE").isPresent() || statedRank().isPresent() ? OTHER : NONE;
  }

  /** The number of processes that the launcher says it started; 1 if it does not say. */
  public int ranks() {
    return switch (this) {
      case OPEN_MPI -> number("OMPI_COMM_WORLD_SIZE").orElse(1);
      case HYDRA, SLURM, OTHER -> number("PMI_SIZE", "SLURM_STEP_NUM_TASKS").orElse(1);
      case RANK, SLURM_SHELL, NONE -> 1;
    };
  }

  /**
   * The rank that a launcher gave this process where it may state no size, else 0. A launcher that
   * we know may run inside another, whose variables it passes on.
   */
  public int rank() {
    return this == SLURM || this == OTHER ? statedRank().orElse(0) : 0;
  }

  /** This process's place among those of the job on its host, if the launcher says. */
  public OptionalInt placeOnHost() {
    return switch (this) {
      case OPEN_MPI -> number("OMPI_COMM_WORLD_LOCAL_RANK");
      case HYDRA -> number("MPI_LOCALRANKID");
      case SLURM -> number("SLURM_LOCALID");
      case OTHER -> number("PALS_LOCAL_RANKID");
      case RANK, SLURM_SHELL, NONE -> OptionalInt.empty();
    };
  }

  private static OptionalInt statedRank() {
    return number("PMI_RANK", "PMIX_RANK", "PALS_RANKID");
  }

  /** False only where it is certain that every rank runs on this host. */
  public boolean maySpanHosts() {
    return (this == OTHER && number("PMI_SIZE").isEmpty())
        || number("OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS").orElse(1) < ranks();
  }

  /** Whether a library of this ABI can be the launcher's own. */
  boolean prefers(Abi abi) {
    return this == OPEN_MPI ? abi != Abi.MPICH : this != HYDRA || abi != Abi.OPEN_MPI;
  }

  /** False for pairs that are known to abort in {@code MPI_Init}, or to start as single ranks. */
  public boolean canStart(MpiLibrary library) {
    return switch (this) {
      case OPEN_MPI -> library.speaksPmix();
      case HYDRA -> !library.isOpenMpi();
      case SLURM -> srunCanStart(library);
      case OTHER, RANK, SLURM_SHELL, NONE -> true;
    };
  }

  private static boolean srunCanStart(MpiLibrary library) {
    if (library.isOpenMpi()) {
      return RankVariables.offerPmix() || hasSlurmComponent(library);
    }
    // MPICH's relatives load a client at run time, so only starting them tells.
    return !library.version().startsWith("MPICH")
        || library.speaksPmix()
        || RankVariables.offerPmi()
        || !RankVariables.offerPmix();
  }

  /**
   * Open MPI before version 5 can be built for Slurm's or Cray's own PMI, and then needs no PMIx.
   */
  private static boolean hasSlurmComponent(MpiLibrary library) {
    Path folder = Path.of(library.path()).resolveSibling("openmpi");
    return Stream.of("mca_pmix_s1", "mca_pmix_s2", "mca_pmix_cray")
        .anyMatch(
            name ->
                Files.exists(folder.resolve(name + ".so"))
                    || library.find(name + "_component").isPresent());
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
