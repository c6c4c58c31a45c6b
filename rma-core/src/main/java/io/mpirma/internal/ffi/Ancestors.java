package io.mpirma.internal.ffi;

import io.mpirma.internal.base.SystemFiles;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** What the processes above this one tell of how it was started. */
final class Ancestors {
  private static final String LAUNCHERS = "(orterun|orted|prte|prted|mpirun|mpiexec|hydra_).*";

  private static final String RANK_MARK = "mpi-rma-rank";

  /** Our mark, and the files that {@code MPI_Init} opens in Open MPI, MPICH and Intel MPI. */
  private static final Pattern FILES_OF_A_RANK =
      Pattern.compile(
          "/(memfd:"
              + RANK_MARK
              + "|open_mpi\\.[0-9]|(vader|sm)_segment\\.|pmix_dstor|pmix-gds-shmem"
              + "|mpich_(shm|shar_tmp)|Intel_MPI_)");

  private Ancestors() {}

  /** Lets this process's descendants see that it has started MPI, whichever MPI that is. */
  static void markAsRank() {
    int _ = Libc.createMemoryFile(RANK_MARK); // Open for as long as the process lives.
  }

  /** The executable of the nearest launcher, or of its daemon. */
  static Optional<Path> launcher() {
    return all().filter(it -> runs(it, LAUNCHERS)).findFirst().flatMap(Ancestors::executable);
  }

  /** Whether a process between this one and the launcher has started MPI, and so is the rank. */
  static boolean includeRank() {
    return belowLauncher().anyMatch(Ancestors::hasStartedMpi);
  }

  /** Whether the user typed this command into a shell that {@code srun --pty} opened. */
  static boolean includeSlurmShell() {
    String task = System.getenv("SLURM_TASK_PID");
    return System.getenv("SLURM_PTY_PORT") != null
        && belowLauncher()
            .filter(it -> Long.toString(it.pid()).equals(task))
            .anyMatch(it -> isInteractiveShell(it) && hasOurRank(it));
  }

  /** The library alone proves nothing: a profiler or parallel HDF5 brings it into any wrapper. */
  private static boolean hasStartedMpi(ProcessHandle process) {
    return LibrarySearch.mappedIn(process).findAny().isPresent()
        && Stream.concat(openFiles(process), proc(process, "maps").stream())
            .anyMatch(FILES_OF_A_RANK.asPredicate());
  }

  private static Stream<String> openFiles(ProcessHandle process) {
    return Stream.ofNullable(new File("/proc/" + process.pid() + "/fd").listFiles())
        .flatMap(Stream::of)
        .map(Ancestors::target);
  }

  private static String target(File link) {
    try {
      return Files.readSymbolicLink(link.toPath()).toString();
    } catch (IOException _) {
      return ""; // Closed since it was listed.
    }
  }

  private static boolean isInteractiveShell(ProcessHandle process) {
    return runs(process, ".*sh[-0-9.]*")
        && process.info().arguments().stream()
            .flatMap(Stream::of)
            .allMatch(it -> it.startsWith("-"));
  }

  /** False if a launcher that we do not know by name ran in between. */
  private static boolean hasOurRank(ProcessHandle process) {
    List<String> theirs = List.of(String.join("\n", proc(process, "environ")).split("\0", -1));
    return Stream.of("PMI_SIZE", "PMI_RANK", "PMIX_NAMESPACE")
        .filter(name -> System.getenv(name) != null)
        .allMatch(name -> theirs.contains(name + "=" + System.getenv(name)));
  }

  private static Stream<ProcessHandle> belowLauncher() {
    return all().takeWhile(it -> !runs(it, LAUNCHERS));
  }

  private static Stream<ProcessHandle> all() {
    return Stream.iterate(
            ProcessHandle.current().parent(), Optional::isPresent, it -> it.orElseThrow().parent())
        .flatMap(Optional::stream);
  }

  private static boolean runs(ProcessHandle process, String programs) {
    return executable(process)
        .filter(path -> String.valueOf(path.getFileName()).matches(programs))
        .isPresent();
  }

  private static Optional<Path> executable(ProcessHandle process) {
    return process.info().command().map(Path::of);
  }

  private static List<String> proc(ProcessHandle process, String file) {
    return SystemFiles.lines(Path.of("/proc/" + process.pid(), file));
  }
}
