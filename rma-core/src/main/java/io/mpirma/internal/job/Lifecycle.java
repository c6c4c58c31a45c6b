package io.mpirma.internal.job;

import io.mpirma.internal.base.Failure;
import io.mpirma.internal.base.Settings;
import io.mpirma.internal.ffi.Comms;
import io.mpirma.internal.ffi.Environment;
import io.mpirma.internal.ffi.Handles;
import io.mpirma.internal.ffi.Launcher;
import io.mpirma.internal.ffi.MpiLibrary;
import io.mpirma.internal.quirk.DisabledUcx;
import io.mpirma.internal.quirk.SiblingWindows;
import io.mpirma.internal.quirk.StolenSignals;

/** Whether MPI runs in this process, and how it comes to. */
public final class Lifecycle {
  private static boolean attached;
  private static volatile boolean broken;
  private static volatile boolean finalized;

  private Lifecycle() {}

  /** Starts MPI with {@code init} unless it is running. Returns whether it did. */
  static synchronized boolean start(Runnable init) {
    Settings.validate();
    if (attached) {
      requireRunning();
      return false;
    }
    MpiLibrary.requirePlatform();
    StolenSignals signals = StolenSignals.prevent();
    try {
      MpiLibrary library = MpiLibrary.load();
      if (!Environment.isInitialized()) {
        Launcher launcher = Launcher.current();
        if (!launcher.canStart(library)) {
          throw wrongLibrary(launcher, "cannot start");
        }
        signals.notePrevention();
        SiblingWindows.preferSharedMemory();
        DisabledUcx.enable();
        init.run();
        attach(true);
        return true;
      }
    } finally {
      signals.restore();
    }
    requireRunning();
    return false;
  }

  /** Adopts an MPI that others started. */
  static synchronized void requireRunning() {
    MpiLibrary.load();
    if (!Environment.isInitialized()) {
      throw new IllegalStateException("MPI is not running; call Mpi.init() first");
    }
    if (Environment.isFinalized()) {
      throw new IllegalStateException("MPI was finalized, and a process can start it only once");
    }
    if (!attached) {
      Settings.validate();
      StolenSignals.reclaim();
      attach(false);
    }
  }

  private static void attach(boolean owner) {
    Launcher launcher = Launcher.current();
    if (launcher.ranks() > 1 && Comms.size(Handles.WORLD) == 1) {
      throw wrongLibrary(
          launcher, "started " + launcher.ranks() + " processes, but each is rank 0 of 1 under");
    }
    Environment.onFinalize(
        () -> {
          Resource.stillOpen().forEach(Resource::abandon);
          finalized = true;
        });
    ExitWatch.install(owner);
    attached = true;
  }

  private static RuntimeException wrongLibrary(Launcher launcher, String verb) {
    return Failure.MPI.of(
        "%s %s %s, which does not belong to it. Use that library's own launcher, or name the"
                .formatted(launcher, verb, MpiLibrary.loaded().path())
            + " launcher's library with -Dio.mpirma.library=PATH (under srun, also check --mpi)");
  }

  /**
   * From now on no close waits, on any communicator: this rank is probably unwinding, while its
   * peers may be anywhere.
   */
  static void markBroken() {
    broken = true;
  }

  static boolean isBroken() {
    return broken;
  }

  static boolean isFinalized() {
    return finalized;
  }
}
