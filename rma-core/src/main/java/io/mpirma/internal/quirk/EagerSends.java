package io.mpirma.internal.quirk;

import io.mpirma.internal.ffi.Libc;
import io.mpirma.internal.ffi.MpiLibrary;

/**
 * Intel MPI (2021.17) hands a message of any size to a rank that has not asked for it, so a slow
 * receiver's memory has no bound. Only a synchronous send waits at its sender, and only if told to.
 */
public final class EagerSends {
  private static final String VARIABLE = "I_MPI_ENABLE_RNDV_SSEND";

  private EagerSends() {}

  /** Call before MPI starts. */
  public static void limit() {
    if (MpiLibrary.loaded().isIntel() && Libc.setEnvironmentDefault(VARIABLE, "1")) {
      Workarounds.note(VARIABLE + "=1 keeps a large message at its sender until it is received");
    }
  }
}
