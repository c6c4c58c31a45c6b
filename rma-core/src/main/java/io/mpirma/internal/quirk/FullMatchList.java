package io.mpirma.internal.quirk;

import io.mpirma.internal.ffi.Libc;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * On Slingshot, libfabric's {@code cxi} provider matches messages in the network card, and aborts
 * the job when the card's list is full. Each of our frames takes a place there, since it arrives
 * before its receive is posted.
 */
public final class FullMatchList {
  private static final String VARIABLE = "FI_CXI_RX_MATCH_MODE";
  private static final Path CARDS = Path.of("/sys/class/cxi");

  private FullMatchList() {}

  /** Call before MPI starts. Only that provider reads the variable, so it is set everywhere. */
  public static void spillToSoftware() {
    if (Libc.setEnvironmentDefault(VARIABLE, "hybrid") && Files.exists(CARDS)) {
      Workarounds.note(VARIABLE + "=hybrid matches messages in software when the card is full");
    }
  }
}
