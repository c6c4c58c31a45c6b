package io.mpirma.internal.job;

import io.mpirma.MpiException;
import io.mpirma.internal.ffi.Comms;
import io.mpirma.internal.ffi.Environment;
import io.mpirma.internal.ffi.Handles;
import io.mpirma.internal.ffi.Launcher;
import io.mpirma.internal.ffi.MpiLibrary;
import io.mpirma.internal.quirk.DisabledUcx;
import io.mpirma.internal.quirk.SiblingWindows;
import io.mpirma.internal.quirk.StolenSignals;

/** Loads and starts MPI, with the checks and workarounds that must come before and after. */
final class Startup {
  private Startup() {}

  /** Returns false if MPI was running already. */
  static boolean run(Runnable init) {
    MpiLibrary.requirePlatform();
    StolenSignals signals = StolenSignals.prevent();
    try {
      MpiLibrary library = MpiLibrary.load();
      if (Environment.isInitialized()) {
        return false;
      }
      Launcher launcher = Launcher.current();
      if (!launcher.canStart(library)) {
        throw wrongLibrary(launcher, "cannot start");
      }
      signals.notePrevention();
      SiblingWindows.preferSharedMemory();
      DisabledUcx.enable();
      init.run();
      return true;
    } finally {
      signals.restore();
    }
  }

  static void requireAllRanks() {
    Launcher launcher = Launcher.current();
    if (launcher.ranks() > 1 && Comms.size(Handles.WORLD) == 1) {
      throw wrongLibrary(
          launcher, "started " + launcher.ranks() + " processes, but each is rank 0 of 1 under");
    }
  }

  private static RuntimeException wrongLibrary(Launcher launcher, String verb) {
    return new MpiException(
        "%s %s %s, which does not belong to it. Use that library's own launcher, or name the"
                .formatted(launcher, verb, MpiLibrary.loaded().path())
            + " launcher's library with -Dio.mpirma.library=PATH (under srun, also check --mpi)");
  }
}
