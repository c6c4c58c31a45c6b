package io.mpirma.internal.quirk;

import io.mpirma.internal.ffi.Launcher;
import io.mpirma.internal.ffi.MpiLibrary;

/**
 * Debian configures Open MPI 4 without {@code osc ucx}, its only one-sided component that works
 * over TCP with threads, so that no window can span hosts.
 */
public final class DisabledUcx {
  private static final String DEBIANS_CHOICE = "^ucx,pt2pt";

  private DisabledUcx() {}

  /** Call before MPI starts. {@code osc rdma} stays first where the network suits it. */
  public static void enable() {
    if (MpiLibrary.loaded().isOpenMpi4()
        && Launcher.current().maySpanHosts()
        && McaDefaults.valueIn(McaDefaults.DEBIAN_FILE, "osc").orElse("").equals(DEBIANS_CHOICE)) {
      McaDefaults.replaceDebians("osc", "^pt2pt", "lets windows span hosts");
    }
  }

  /** What to add to the message of an allocation across hosts that MPI refused. */
  public static String cure() {
    return MpiLibrary.loaded().isOpenMpi4()
        ? "; across hosts Open MPI 4 needs its UCX component: launch with --mca osc sm,ucx"
        : "";
  }
}
