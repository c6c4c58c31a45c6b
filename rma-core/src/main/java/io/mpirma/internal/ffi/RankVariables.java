package io.mpirma.internal.ffi;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.invoke.MethodHandle;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;

/**
 * The environment variables by which a launcher tells MPI that this process is one of its ranks.
 */
public final class RankVariables {
  private static final Pattern NAMES =
      Pattern.compile(
          """
          PMI_.* | PMIX_(RANK|NAMESPACE|VERSION|SERVER_|DSTORE_|GDS_).* | SLURM_STEP_(ID|NUM_TASKS)
          | OMPI_(COMM_WORLD_|WORLD_|UNIVERSE_|APP_CTX_|NUM_APP_|FIRST_|FILE_).*
          | OMPI_MCA_(orte_.*|ess.*|pmix) | ORTE_SCHIZO_DETECTION | PRTE_LAUNCHED
          | PALS_RANKID | MPI_LOCAL.* | I_MPI_(HYDRA_UUID|PIN_INFO|PIN_MAPPING)
          """,
          Pattern.COMMENTS);

  private RankVariables() {}

  static List<String> present() {
    return List.<String>copyOf(System.getenv().keySet()).stream()
        .filter(NAMES.asMatchPredicate())
        .toList();
  }

  /** Hides them from native code, so that MPI starts as a job of one rank. */
  public static void unset() {
    MethodHandle unsetenv = Libc.link("unsetenv", JAVA_INT, 1);
    try (Arena arena = Arena.ofConfined()) {
      for (String name : present()) {
        Downcall.invoke(unsetenv, arena.allocateFrom(name).address());
      }
    }
  }

  static boolean offerPmix() {
    return System.getenv("PMIX_RANK") != null;
  }

  static boolean offerPmi() {
    return System.getenv("PMI_RANK") != null;
  }

  /** Whether they name a socket to the launcher that did not reach this process. */
  public static boolean nameClosedSocket() {
    String descriptor = System.getenv("PMI_FD");
    try {
      return descriptor != null
          && !Files.readSymbolicLink(Path.of("/proc/self/fd", descriptor))
              .toString()
              .startsWith("socket:");
    } catch (IOException _) {
      return true;
    }
  }
}
