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

  /** Call in a process that exits without finalizing. Java cannot see the status it replaces. */
  public static void makeFailure() {
    switch (Launcher.current()) {
      case HYDRA -> ProcessExit.abort(1);
      case SLURM, OTHER -> ProcessExit.forceStatus(1);
      case OPEN_MPI, RANK, SLURM_SHELL, NONE -> ProcessExit.keepStatus();
    }
  }
}
