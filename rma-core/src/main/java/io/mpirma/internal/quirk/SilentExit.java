package io.mpirma.internal.quirk;

import io.mpirma.internal.ffi.Launcher;
import io.mpirma.internal.ffi.ProcessExit;

/**
 * MPICH's launcher ends the job with status 0 and no message when a rank exits with 0 and has not
 * finalized. If that rank is alone on its host, it may not end the others at all, whatever the
 * status. Open MPI's fails such a job by itself.
 */
public final class SilentExit {
  private SilentExit() {}

  /**
   * Call in a process that exits without having finalized. Java cannot see the status it replaces.
   * While a thread is {@code finalizing}, MPICH has freed the world and refuses {@code MPI_Abort}.
   */
  public static void makeFailure(boolean finalizing) {
    switch (Launcher.current()) {
      case HYDRA -> {
        if (finalizing) {
          ProcessExit.abortThroughPmi();
        } else {
          ProcessExit.abort(1);
        }
      }
      case SLURM, OTHER -> ProcessExit.forceStatus(1);
      case OPEN_MPI, RANK, SLURM_SHELL, NONE -> ProcessExit.keepStatus();
    }
  }
}
