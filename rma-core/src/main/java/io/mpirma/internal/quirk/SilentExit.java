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

  /** Ends a process that has not finalized, and with it the job. */
  public static void fail(ProcessExit exit, int status) {
    if (Launcher.current() == Launcher.HYDRA) {
      exit.abort(status);
    } else {
      exit.exit(status);
    }
  }
}
