package io.mpirma.internal.job;

import io.mpirma.MpiException;
import io.mpirma.internal.base.Log;
import io.mpirma.internal.ffi.Comms;
import io.mpirma.internal.ffi.Environment;
import io.mpirma.internal.ffi.Handles;
import io.mpirma.internal.ffi.Launcher;
import io.mpirma.internal.ffi.MpiLibrary;
import io.mpirma.internal.ffi.RankVariables;
import io.mpirma.internal.quirk.DisabledUcx;
import io.mpirma.internal.quirk.FullMatchList;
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
      prepareLaunch(Launcher.current(), library);
      signals.notePrevention();
      SiblingWindows.preferSharedMemory();
      DisabledUcx.enable();
      FullMatchList.spillToSoftware();
      init.run();
      return true;
    } finally {
      signals.restore();
    }
  }

  /** Deals with each launch in which {@code MPI_Init} would abort or hang. */
  private static void prepareLaunch(Launcher launcher, MpiLibrary library) {
    if (launcher == Launcher.RANK) {
      Log.warn("a rank of an MPI job started this JVM, so it runs as a separate job of one rank");
      RankVariables.unset();
    } else if (launcher == Launcher.SLURM_SHELL
        || (launcher == Launcher.SLURM && launcher.ranks() == 1 && !launcher.canStart(library))) {
      RankVariables.unset();
    } else if (!launcher.canStart(library)) {
      throw wrongLibrary(launcher, "cannot start");
    } else if (!library.isOpenMpi() && RankVariables.nameClosedSocket()) {
      throw new MpiException(
          "the program that started this JVM closed PMI_FD, its connection to "
              + launcher
              + ". Launch java directly or from a shell script, or remove the variables PMI_* and"
              + " MPI_LOCAL* to run as one rank");
    }
  }

  /** Call once MPI is running, whoever started it. */
  static void requireAllRanks() {
    Launcher launcher = Launcher.current();
    boolean alone = Comms.size(Handles.WORLD) == 1;
    if (alone && launcher.ranks() > 1) {
      throw wrongLibrary(
          launcher, "started " + launcher.ranks() + " processes, but each is rank 0 of 1 under");
    } else if (alone && launcher.rank() > 0) {
      throw wrongLibrary(
          launcher,
          "started this process as rank " + launcher.rank() + ", but it is rank 0 of 1 under");
    }
    Launcher.takeRank();
  }

  private static MpiException wrongLibrary(Launcher launcher, String verb) {
    MpiLibrary library = MpiLibrary.loaded();
    String cure =
        launcher == Launcher.SLURM
            ? ". Launch with srun --mpi="
                + (library.speaksPmix() ? "pmix" : "pmi2")
                + ". If you meant another MPI, load its module or name its library"
            : ", which does not belong to it. Use that library's own launcher, or name the"
                + " launcher's library";
    return new MpiException(
        "%s %s %s%s with -Dio.mpirma.library=PATH".formatted(launcher, verb, library.path(), cure));
  }
}
