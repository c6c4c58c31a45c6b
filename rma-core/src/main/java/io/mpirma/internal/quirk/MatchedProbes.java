package io.mpirma.internal.quirk;

import io.mpirma.internal.ffi.MpiLibrary;

/**
 * Intel MPI (2021.17) can free a request that is in use, so that a later call fails or crashes.
 * That happens when {@code MPI_Improbe} takes a message that waits at its sender, some time after
 * any receive has matched a message that was still arriving. Synchronous messages wait so if the
 * user sets {@code I_MPI_ENABLE_RNDV_SSEND=1}. {@code MPI_Iprobe} with {@code MPI_Irecv} is safe.
 */
public final class MatchedProbes {
  private MatchedProbes() {}

  public static boolean areSafe() {
    if (MpiLibrary.loaded().isIntel()) {
      Workarounds.note("messages are found with MPI_Iprobe, since MPI_Improbe can crash");
      return false;
    }
    return true;
  }
}
